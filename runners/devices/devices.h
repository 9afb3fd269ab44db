// The devices that a runner offers, and their locks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runners/process/file_lock.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// Thread-safe.
class Device {
 public:
  enum class Use {
    // A build or a prepare step.
    kCompile,
    // A check or a measurement, which has the device to itself.
    kRun,
  };

  // `orphan_locks` must have come free before the device is used.
  Device(v1::Device description, fs::path lock, std::vector<fs::path> orphan_locks = {})
      : description_(std::move(description)),
        lock_(std::move(lock)),
        orphan_locks_(std::move(orphan_locks)) {}

  const v1::Device& description() const { return description_; }

  // Waits until the device can be used so. Pass the lock on to the commands.
  absl::StatusOr<Descriptor> Lock(Use use, const Waiter& waiter) const;

 private:
  v1::Device description_;
  fs::path lock_;
  std::vector<fs::path> orphan_locks_;
};

class Devices {
 public:
  // With no `slots`, the host's CPU as one device, which every process that names `lock_dir`
  // shares. Otherwise those CPU slots, private to this object.
  static absl::StatusOr<std::unique_ptr<Devices>> Open(const fs::path& lock_dir,
                                                       const std::vector<std::string>& slots);
  ~Devices();

  const std::vector<Device>& all() const { return devices_; }
  // kInvalidArgument lists the ids.
  absl::StatusOr<const Device*> Find(const std::string& id) const;
  // Whether trials can run at the same time, so that a second copy of a build is worth making.
  bool side_by_side() const { return !slot_folder_.empty(); }

 private:
  Devices() = default;
  absl::Status AddSlots(const fs::path& lock_dir, const std::vector<std::string>& slots);

  std::vector<Device> devices_;
  fs::path slot_folder_;
  // Locked while this runner lives. No command inherits it.
  Descriptor slot_folder_lock_;
};

}  // namespace tuner
