// A runner's workers: who shares them, and when they start and end.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "runners/devices/devices.h"
#include "runners/worker/worker.h"
#include "runners/workspace/workspace.h"

namespace tuner {

// The workers of one search on one device model. Thread-safe.
class WorkerGroup {
 public:
  // A device's own worker checks and measures. Other copies take `prepare`.
  enum class Role { kDevice, kPrepare };

  // One job's use of a worker. The worker goes back with the lease, unless it is discarded.
  class Lease {
   public:
    Lease(WorkerGroup& group, const Device& device, Role role)
        : group_(group), device_(device), role_(role) {}
    Lease(const Lease&) = delete;
    ~Lease();

    // As Worker::Ask.
    absl::StatusOr<Ending> Ask(const std::string& step, const Command& command);
    // Whether the worker had run nothing before this lease. True also if none was asked.
    bool fresh() const { return fresh_; }
    // Ends the worker. The next request goes to a fresh one.
    void Discard();
    // The same, but only for a worker that is not fresh.
    void RequireFresh();
    double start_seconds() const { return start_seconds_; }

   private:
    WorkerGroup& group_;
    const Device& device_;
    Role role_;
    std::unique_ptr<Worker> worker_;
    bool fresh_ = true;
    double start_seconds_ = 0;
  };

  // Workers run in `home`. `cache` may be null.
  WorkerGroup(Process::Program program, std::chrono::duration<double> start_timeout,
              std::unique_ptr<Workspace> home, std::unique_ptr<Claim> cache);
  ~WorkerGroup();

  // Starts an accelerator's worker while its first job is still being built.
  void WarmUp(const Device& device);

 private:
  // Idle workers, the one to be used next at the back.
  using Shelf = std::deque<std::unique_ptr<Worker>>;

  Shelf& ShelfOf(const Device& device, Role role);
  std::unique_ptr<Worker> TakeIdle(const Device& device, Role role);
  absl::StatusOr<std::unique_ptr<Worker>> Start(const Device& device, Role role);
  // Makes it the parent of all later workers, unless there is one.
  void AcceptOffer(std::unique_ptr<Worker> worker);
  void KeepSpare(const Device& device);

  Process::Program program_;
  const std::chrono::duration<double> start_timeout_;
  const std::unique_ptr<Workspace> home_;
  const std::unique_ptr<Claim> cache_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Worker> parent_;
  std::map<const Device*, Shelf> on_device_;
  Shelf preparing_;
};

// Thread-safe. A group ends when no job has held it for a while, or with this.
class Workers {
 public:
  using MakeGroup = std::function<absl::StatusOr<std::shared_ptr<WorkerGroup>>()>;

  Workers();

  absl::StatusOr<std::shared_ptr<WorkerGroup>> Find(const std::string& key, const MakeGroup& make);

 private:
  struct Entry {
    std::shared_ptr<WorkerGroup> group;
    std::chrono::steady_clock::time_point last_held;
  };

  void EndIdleGroups();

  std::mutex mutex_;
  std::map<std::string, Entry> groups_;
  std::jthread reaper_;
};

}  // namespace tuner
