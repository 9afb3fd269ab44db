// The shared secret that a daemon asks of every call.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "common/status/status.h"

namespace grpc {
class ClientContext;
class ServerContextBase;
}  // namespace grpc

namespace tuner {

// The file's one word of printable ASCII. No error shows the file's content.
absl::StatusOr<std::string> ReadTokenFile(const std::filesystem::path& path);

void AttachToken(const std::string& token, grpc::ClientContext& context);

// kUnauthenticated unless the call carries `token`. Compares in constant time.
absl::Status RequireToken(const std::string& token, const grpc::ServerContextBase& context);
// The same for the value of an `authorization` header.
absl::Status RequireToken(const std::string& token, const std::optional<std::string>& given);
std::optional<std::string> AuthorizationOf(const grpc::ServerContextBase& context);

}  // namespace tuner
