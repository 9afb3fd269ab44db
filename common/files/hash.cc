#include "common/files/hash.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "common/files/files.h"

namespace tuner {
namespace {

constexpr size_t kDigestBytes = 32;

}  // namespace

Hasher::Hasher() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr);
}

Hasher& Hasher::Add(std::string_view bytes) {
  EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size());
  return *this;
}

Hasher& Hasher::AddField(std::string_view bytes) {
  return Add(std::to_string(bytes.size())).Add(":").Add(bytes);
}

std::string Hasher::Finish() {
  std::string digest(kDigestBytes, '\0');
  EVP_DigestFinal_ex(context_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return absl::BytesToHexString(digest);
}

std::string HashOf(std::string_view bytes) { return Hasher().Add(bytes).Finish(); }

absl::StatusOr<std::string> HashOfFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_RDONLY));
  Hasher hasher;
  std::array<char, 1 << 16> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
    if (count < 0) return SystemError(errno, path.native());
    if (count == 0) return hasher.Finish();
    hasher.Add({buffer.data(), static_cast<size_t>(count)});
  }
}

bool IsHash(std::string_view text) {
  return text.size() == 2 * kDigestBytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace tuner
