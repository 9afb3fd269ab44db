// The devices that a runner offers, and their locks.
#pragma once

#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "common/process/file_lock.h"
#include "runners/devices/accelerators.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// Thread-safe.
class Device {
 public:
  enum class Use {
    // A build or a prepare step, which needs only the CPU.
    kCompile,
    // A check or a measurement, which has the device to itself.
    kRun,
  };

  struct Locks {
    fs::path run;
    // Shared by those who compile. For a CPU it is `run`.
    fs::path compile;
    // These must have come free before the device is used.
    std::vector<fs::path> orphans;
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

  // Waits until the device can be used so. Pass the lock on to the commands.
  absl::StatusOr<Descriptor> Lock(Use use, const Waiter& waiter) const;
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
  // For each accelerator. 0 goes by the host's cores.
  uint32_t jobs_per_device = 0;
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
  // Whether others like it measure at the same time, so that another copy of a build is worth
  // making.
  bool SideBySide(const Device& device) const;

 private:
  explicit Devices(DeviceOptions options) : options_(std::move(options)) {}
  absl::Status AddAccelerators(std::vector<Accelerator> accelerators);
  absl::Status AddSlots(const fs::path& lock_dir, const std::vector<std::string>& slots);

  const DeviceOptions options_;
  std::vector<std::unique_ptr<Device>> devices_;
  std::vector<v1::Device> failures_;
  fs::path slot_folder_;
  // Locked while this runner lives. No command inherits it.
  Descriptor slot_folder_lock_;
};

}  // namespace tuner
