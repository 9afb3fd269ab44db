// A client's way to a daemon.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "common/status/status.h"

namespace grpc {
class Channel;
}

namespace tuner {

// A certificate for this name is good for a daemon on any host: `tuner keys` makes such a one, and
// only its owners have the key.
inline constexpr const char* kAnyHostName = "tuner";

struct ChannelOptions {
  // The certificates to trust. Empty is no TLS.
  std::filesystem::path tls_ca;
  // Allows no TLS beyond loopback.
  bool insecure = false;
};

// Reaches nothing before the first call. A daemon that falls silent fails its calls in seconds.
absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& address,
                                                           const ChannelOptions& options);

// Whether a call failed because the daemon could not be reached, or went away.
bool MeansPeerLost(const absl::Status& status);

// Such a failure as kUnavailable, in plain words.
absl::Status ExplainPeerLost(const absl::Status& status);

}  // namespace tuner
