// One long-lived process that answers requests. docs/workers.md has the protocol.
#pragma once

#include <memory>
#include <string>

#include "common/process/command.h"
#include "common/process/output.h"

namespace tuner {

// Not thread-safe. Destroying it ends its processes.
class Worker {
 public:
  static absl::StatusOr<std::unique_ptr<Worker>> Spawn(Process::Program program);
  // A copy of this one, which OffersForks. The copy also gets `variables`, and holds `locks`.
  absl::StatusOr<std::unique_ptr<Worker>> Fork(const Environment& variables,
                                               const std::vector<int>& locks);
  // It has said that it takes no requests, but makes copies of itself that do.
  bool OffersForks() const;

  // Asks for `step` in place of `command`, of which it uses all but the arguments. The first lock
  // is the device's. The start, which may take `start_timeout`, does not count against the
  // command's. Nothing if the worker turns out to offer forks.
  absl::StatusOr<std::optional<Ending>> Ask(const std::string& step, const Command& command,
                                            std::chrono::duration<double> start_timeout);

  // Tells it to end. Its destructor then gives it a moment to do so.
  void Dismiss();
  ~Worker();

  bool exists() const { return process_->exists(); }
  bool started() const { return started_; }
  double start_seconds() const { return start_seconds_; }
  // Also takes in what it has printed while it was idle.
  bool IsAlive();
  // Whether it has grown far past its size after its first requests.
  bool HasLeaked();
  std::string IdleOutput() const { return idle_output_.Text(); }

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<Process> process_;
  // Ours of the socket over which a spawned worker may offer forks.
  Descriptor fork_socket_;
  CappedLog idle_output_;
  bool started_ = false;
  double start_seconds_ = 0;
  uint64_t usual_bytes_ = 0;
  std::optional<Clock::time_point> dismissed_at_;
};

}  // namespace tuner
