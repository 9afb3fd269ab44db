#include "common/rpc/token.h"

#include <absl/strings/ascii.h>
#include <grpcpp/client_context.h>
#include <grpcpp/server_context.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "common/files/files.h"
#include "common/files/hash.h"

namespace tuner {
namespace {

constexpr const char* kHeader = "authorization";
constexpr const char* kScheme = "Bearer ";
constexpr size_t kMaxTokenBytes = 4096;

}  // namespace

absl::StatusOr<std::string> ReadTokenFile(const fs::path& path) {
  const absl::StatusOr<std::string> content = ReadFile(path, kMaxTokenBytes);
  if (!content.ok()) return BadInput("cannot read the token file {}", MessageOf(content.status()));
  std::string token(WithoutBom(*content));
  absl::StripAsciiWhitespace(&token);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return BadInput("{}: a token is one word of printable ASCII; `tuner keys` makes some",
                    path.native());
  }
  return token;
}

void AttachToken(const std::string& token, grpc::ClientContext& context) {
  context.AddMetadata(kHeader, kScheme + token);
}

std::optional<std::string> AuthorizationOf(const grpc::ServerContextBase& context) {
  const auto found = context.client_metadata().find(kHeader);
  if (found == context.client_metadata().end()) return std::nullopt;
  return std::string(found->second.data(), found->second.size());
}

absl::Status RequireToken(const std::string& token, const grpc::ServerContextBase& context) {
  return RequireToken(token, AuthorizationOf(context));
}

absl::Status RequireToken(const std::string& token, const std::optional<std::string>& given) {
  if (!given) return absl::UnauthenticatedError("no token given");
  // Comparing hashes hides the token's length too.
  const std::string hashed = HashOf(*given);
  const std::string wanted = HashOf(kScheme + token);
  if (CRYPTO_memcmp(hashed.data(), wanted.data(), wanted.size()) != 0) {
    return absl::UnauthenticatedError("wrong token");
  }
  return absl::OkStatus();
}

}  // namespace tuner
