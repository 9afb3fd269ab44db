// The devices that a runner offers, and their locks.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "common/process/file_lock.h"
#include "runners/devices/accelerators.h"
#include "runners/devices/queue.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// Thread-safe.
class Device {
 public:
  enum class Use {
    // A build or a prepare step, which needs only the CPU.
    kCompile,
    // The same, with no other build of this runner beside it.
    kCompileAlone,
    // A check or a measurement, which has the device to itself.
    kRun,
  };

  struct Locks {
    fs::path run;
    // Shared by those who compile. For a CPU it is `run`.
    fs::path compile;
    // These must have come free before the device is used.
    std::vector<fs::path> orphans;
    // This runner's own jobs line up in these first. For a CPU they are one queue.
    std::shared_ptr<JobQueue> run_queue;
    std::shared_ptr<JobQueue> compile_queue;
  };

  // The right to use the device, for as long as this lives.
  struct Lease {
    JobQueue::Turn turn;
    // Pass it on to the commands.
    Descriptor lock;
  };

  // Ends a turn when it is destroyed.
  using Turn = std::shared_ptr<void>;

  Device(v1::Device description, Locks locks, Chip chip = {})
      : description_(std::move(description)), locks_(std::move(locks)), chip_(std::move(chip)) {}

  const v1::Device& description() const { return description_; }
  bool is_accelerator() const { return description_.kind() != "cpu"; }
  const Chip& chip() const { return chip_; }
  const fs::path& run_lock() const { return locks_.run; }
  // What $TUNER_DEVICE holds: the id, less the "kind:" that tells it from another kind's.
  std::string RuntimeId() const;

  // Waits until the device can be used so. An urgent job goes ahead of others that wait for the
  // same.
  absl::StatusOr<Lease> Lock(Use use, bool urgent, const Waiter& waiter) const;
  // Grows whenever a build starts beside another.
  uint64_t build_overlaps() const { return locks_.compile_queue->overlaps(); }
  // For a worker to hold while it lives, so that no runner takes it for someone else's process.
  absl::StatusOr<Descriptor> MarkWorker() const;
  // Waits until no other job for this device has a turn with the build `key`.
  absl::StatusOr<Turn> TakeTurn(const std::string& key, const Waiter& waiter) const;

 private:
  v1::Device description_;
  Locks locks_;
  Chip chip_;
  mutable std::mutex turns_mutex_;
  mutable std::set<std::string> turns_;
};

struct DeviceOptions {
  // Every process that names this folder shares the accelerators and the whole CPU.
  fs::path lock_dir;
  // Look only for this kind of accelerator, or for "cpu" none. Empty is every kind.
  std::string kind;
  // The accelerators to offer; where there is none, CPU slots that are private to this process.
  // Empty is all accelerators, and the CPU as one device.
  std::vector<std::string> ids;
  Tolerance tolerance;
  // For each accelerator. 0 goes by `build_jobs`.
  uint32_t jobs_per_device = 0;
  // Builds and prepare steps in flight. 0 goes by the host's cores and memory.
  uint32_t build_jobs = 0;
};

class Devices {
 public:
  static absl::StatusOr<std::unique_ptr<Devices>> Open(const DeviceOptions& options);
  ~Devices();

  // Asks the drivers' tools how the accelerators are now. A tool that failed has an entry too, with
  // its kind, the reason and no id.
  std::vector<v1::Device> Describe() const;
  // kInvalidArgument lists the ids.
  absl::StatusOr<const Device*> Find(const std::string& id) const;
  // How many like it measure at the same time, and so how many copies of a build are worth making.
  size_t SideBySide(const Device& device) const;

 private:
  explicit Devices(DeviceOptions options) : options_(std::move(options)) {}
  absl::Status AddAccelerators(std::vector<Accelerator> accelerators);
  void AddCpu(v1::Device description, const fs::path& lock, std::vector<fs::path> orphans,
              uint32_t builds);
  absl::Status AddSlots(const fs::path& lock_dir, const std::vector<std::string>& slots);

  const DeviceOptions options_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<v1::Device> failures_;
  fs::path slot_folder_;
  // Locked while this runner lives. No command inherits it.
  Descriptor slot_folder_lock_;
};

}  // namespace tuner
