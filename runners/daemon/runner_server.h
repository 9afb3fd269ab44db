// The runner's gRPC service, on a port or inside the calling process.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/status/status.h"

namespace grpc {
class Channel;
}

namespace tuner {

struct RunnerOptions {
  // HOST:PORT. Empty serves this process alone, with no port and no token.
  std::string listen;
  // Required with `listen`.
  std::string token;
  // Holds blobs, builds and caches; several runners may share it. Empty is $TUNER_WORK_DIR, then
  // "tuner" in the user's cache folder.
  std::filesystem::path work_dir;
  // Holds the devices' host-wide locks. Empty is $TUNER_LOCK_DIR, then /tmp/tuner-locks.
  std::filesystem::path lock_dir;
  // CPU slots, private to this runner, that run side by side. Empty is the host's CPU as one device.
  std::vector<std::string> devices;
};

// Destroying it ends every job, and waits until their processes are gone.
class RunnerServer {
 public:
  static absl::StatusOr<std::unique_ptr<RunnerServer>> Start(const RunnerOptions& options);
  virtual ~RunnerServer() = default;

  virtual std::shared_ptr<grpc::Channel> InProcessChannel() = 0;
  // The port that it listens on, which the system chose if 0 was asked for.
  virtual int port() const = 0;
};

}  // namespace tuner
