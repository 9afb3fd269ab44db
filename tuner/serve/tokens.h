// Who may do what at a server, over gRPC and HTTP alike.
#pragma once

#include <optional>
#include <string>

#include "common/rpc/daemon.h"
#include "common/rpc/token.h"
#include "store/service/store_client.h"

namespace tuner {

struct ServerTokens {
  // `given` is the call's `authorization` header. A stranger's call is logged.
  absl::Status Admit(const std::optional<std::string>& given, const std::string& peer,
                     Access access) const {
    absl::Status status = RequireToken(read_write, given);
    if (status.ok()) return status;
    if (read_only.empty() || !RequireToken(read_only, given).ok()) {
      LogLine(fmt::format("refused {}: {}", peer, MessageOf(status)));
      return status;
    }
    return access == Access::kRead ? absl::OkStatus()
                                   : absl::PermissionDeniedError("this token is read-only");
  }

  // Required.
  std::string read_write;
  // Empty is none.
  std::string read_only;
};

}  // namespace tuner
