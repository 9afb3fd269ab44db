// The runner's gRPC service, on a port or inside the calling process.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/rpc/listen_options.h"
#include "common/status/status.h"

namespace grpc {
class Channel;
}

namespace tuner {

struct RunnerOptions {
  // With no address it serves this process alone, with no port and no token.
  ListenOptions listen;
  // Required with `listen`.
  std::string token;
  // Holds blobs, builds and caches; several runners may share it. Empty is $TUNER_WORK_DIR, then
  // "tuner" in the user's cache folder.
  std::filesystem::path work_dir;
  // Holds the devices' host-wide locks. Empty is $TUNER_LOCK_DIR, then /tmp/tuner-locks.
  std::filesystem::path lock_dir;
  // The runtime ids of the accelerators to offer; where there is none, CPU slots that are private
  // to this runner and run side by side. Empty is every accelerator, and the CPU as one device.
  std::vector<std::string> devices;
  // Look for no accelerator of another kind. Empty is every kind.
  std::string device_kind;
  // Offer chips that others use, or whose health is not OK.
  bool allow_busy = false;
  bool allow_unhealthy = false;
  // How many jobs each accelerator should have in flight. 0 goes by `build_jobs`.
  uint32_t jobs_per_device = 0;
  // How many builds and prepare steps may be in flight. 0 goes by the host's cores and memory.
  uint32_t build_jobs = 0;
  // Past this size the least recently used builds, caches and blobs leave `work_dir`.
  uint64_t max_work_bytes = uint64_t{10} << 30;
  // Gets a line for each job and each refused call, from any thread. Empty logs nothing.
  std::function<void(const std::string&)> log;
};

// Destroying it ends every job, and waits until their processes are gone.
class RunnerServer {
 public:
  static absl::StatusOr<std::unique_ptr<RunnerServer>> Start(const RunnerOptions& options);
  virtual ~RunnerServer() = default;

  virtual std::shared_ptr<grpc::Channel> InProcessChannel() = 0;
  // The port that it listens on, which the system chose if 0 was asked for.
  virtual int port() const = 0;

  // Takes no more jobs, and lets those that it has run on.
  virtual void Drain() = 0;
  // How long it has had no job and no call; zero while it has a job.
  virtual std::chrono::duration<double> IdleTime() const = 0;
};

}  // namespace tuner
