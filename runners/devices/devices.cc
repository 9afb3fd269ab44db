#include "runners/devices/devices.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "common/process/output.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "runners/devices/host_cpu.h"

namespace tuner {
namespace {

constexpr std::string_view kSlotFolderPrefix = "cpu-slots-";
constexpr size_t kMaxSlotIdBytes = 32;
constexpr const char* kCpuLockName = "cpu.lock";
// Each job in flight was chosen without the others' results, so more of them cost the strategy.
constexpr int64_t kMostBuildsAhead = 3;
constexpr auto kTurnRetryInterval = std::chrono::milliseconds(4);

absl::Status ValidateSlots(const std::vector<std::string>& slots) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  std::set<std::string> seen;
  for (const std::string& slot : slots) {
    if (slot.empty() || slot.size() > kMaxSlotIdBytes || !std::ranges::all_of(slot, allowed)) {
      return BadInput("the device id '{}' is not 1 to {} letters, digits, '-' or '_'",
                      OneLine(slot), kMaxSlotIdBytes);
    }
    if (!seen.insert(slot).second) return BadInput("the device id '{}' is given twice", slot);
  }
  return absl::OkStatus();
}

// Like /tmp, a new one takes files from every user.
absl::Status MakeLockFolder(const fs::path& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) chmod(path.c_str(), S_ISVTX | ACCESSPERMS);
  return error ? SystemError(error.value(), path.native()) : absl::OkStatus();
}

std::vector<fs::path> PathsIn(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    paths.push_back(at->path());
  }
  return paths;
}

bool IsLocked(const fs::path& path, LockMode against) {
  const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return file.ok() && !TryLock(*file, against);
}

// The locks in a dead runner's folder that its commands still hold. Removes a folder with none.
std::vector<fs::path> SweepSlotFolder(const fs::path& folder) {
  std::vector<fs::path> locks = PathsIn(folder);
  std::erase_if(locks, [](const fs::path& lock) { return !IsLocked(lock, LockMode::kExclusive); });
  std::error_code ignored;
  if (locks.empty()) fs::remove_all(folder, ignored);
  return locks;
}

std::vector<fs::path> FindOrphanLocks(const fs::path& lock_dir) {
  std::vector<fs::path> locks;
  for (const fs::path& folder : PathsIn(lock_dir)) {
    if (!folder.filename().native().starts_with(kSlotFolderPrefix)) continue;
    if (IsLocked(folder, LockMode::kShared)) continue;
    std::ranges::move(SweepSlotFolder(folder), std::back_inserter(locks));
  }
  return locks;
}

// One job to measure, and others to build on the cores that measuring leaves.
uint32_t JobsPerAccelerator(int64_t accelerators) {
  return 1 + std::clamp<int64_t>(UsableCores() / accelerators - 1, 1, kMostBuildsAhead);
}

}  // namespace

std::string Device::RuntimeId() const {
  return description_.id().substr(description_.id().find(':') + 1);
}

absl::StatusOr<Device::Turn> Device::TakeTurn(const std::string& key, const Waiter& waiter) const {
  const auto try_take = [&] {
    const std::scoped_lock guard(turns_mutex_);
    return turns_.insert(key).second;
  };
  while (!try_take()) {
    if (waiter.cancelled()) return absl::CancelledError("cancelled");
    std::this_thread::sleep_for(kTurnRetryInterval);
  }
  return Turn(nullptr, [this, key](void*) {
    const std::scoped_lock guard(turns_mutex_);
    turns_.erase(key);
  });
}

absl::StatusOr<Descriptor> Device::Lock(Use use, const Waiter& waiter) const {
  const fs::path& path = use == Use::kRun ? locks_.run : locks_.compile;
  const std::string what = path == locks_.run ? "device " + description_.id() : "the CPU";
  for (const fs::path& orphan_lock : locks_.orphans) {
    // Any other failure means that the lock has been swept away.
    absl::Status status = TakeLock(orphan_lock, LockMode::kExclusive, what, waiter).status();
    if (absl::IsCancelled(status)) return status;
  }
  const LockMode mode = use == Use::kRun ? LockMode::kExclusive : LockMode::kShared;
  absl::StatusOr<Descriptor> lock = TakeLock(path, mode, what, waiter);
  if (!absl::IsNotFound(lock.status())) return lock;
  // Cleaners of /tmp remove the folder under a daemon that has long been idle.
  RETURN_IF_ERROR(MakeLockFolder(path.parent_path()));
  return TakeLock(path, mode, what, waiter);
}

absl::StatusOr<std::unique_ptr<Devices>> Devices::Open(const DeviceOptions& options) {
  RETURN_IF_ERROR(WithContext(MakeLockFolder(options.lock_dir), "cannot make the lock folder"));
  ASSIGN_OR_RETURN(Accelerators accelerators, FindAccelerators(options.kind));
  std::unique_ptr<Devices> devices(new Devices(options));
  devices->failures_ = std::move(accelerators.failures);
  v1::Device cpu = DescribeHostCpu();
  if (!accelerators.found.empty()) {
    RETURN_IF_ERROR(devices->AddAccelerators(std::move(accelerators.found)));
    cpu.set_id("cpu:0");
  } else if (!options.ids.empty()) {
    RETURN_IF_ERROR(ValidateSlots(options.ids));
    RETURN_IF_ERROR(devices->AddSlots(options.lock_dir, options.ids));
    return devices;
  }
  const fs::path lock = options.lock_dir / kCpuLockName;
  devices->devices_.push_back(std::make_unique<Device>(cpu, Device::Locks{lock, lock}));
  return devices;
}

absl::Status Devices::AddAccelerators(std::vector<Accelerator> accelerators) {
  std::vector<std::string> ids;
  for (auto& [description, chip] : accelerators) {
    if (description.kind() != accelerators.front().description.kind()) {
      description.set_id(description.kind() + ":" + description.id());
    }
    ids.push_back(description.id());
  }
  for (const std::string& id : options_.ids) {
    if (std::ranges::count(ids, id) > 0) continue;
    return BadInput("--devices: no accelerator has the runtime id '{}'; there are {}", OneLine(id),
                    absl::StrJoin(ids, ", "));
  }
  std::erase_if(accelerators, [&](const Accelerator& one) {
    return !options_.ids.empty() && std::ranges::count(options_.ids, one.description.id()) == 0;
  });
  for (auto& [description, chip] : accelerators) {
    description.set_jobs_at_once(options_.jobs_per_device > 0
                                     ? options_.jobs_per_device
                                     : JobsPerAccelerator(std::ssize(accelerators)));
    const Device::Locks locks{.run = options_.lock_dir / (chip.place + ".lock"),
                              .compile = options_.lock_dir / kCpuLockName};
    devices_.push_back(std::make_unique<Device>(description, locks, chip));
  }
  return absl::OkStatus();
}

absl::Status Devices::AddSlots(const fs::path& lock_dir, const std::vector<std::string>& slots) {
  const std::vector<fs::path> orphan_locks = FindOrphanLocks(lock_dir);

  // The folder gets its name only once locked, so that nobody takes it for a dead runner's.
  const std::string id = NewId();
  const fs::path unnamed = lock_dir / ("new-" + id);
  const fs::path folder = lock_dir / (std::string(kSlotFolderPrefix) + id);
  RETURN_IF_ERROR(MakeFolders(unnamed));
  ASSIGN_OR_RETURN(slot_folder_lock_, OpenFile(unnamed, O_RDONLY | O_DIRECTORY));
  if (!TryLock(slot_folder_lock_, LockMode::kExclusive) ||
      rename(unnamed.c_str(), folder.c_str()) != 0) {
    return SystemError(errno, folder.native());
  }
  slot_folder_ = folder;

  v1::Device description = DescribeHostCpu();
  for (const std::string& slot : slots) {
    description.set_id(slot);
    const fs::path name = slot + ".lock";
    std::vector<fs::path> its_orphans = orphan_locks;
    std::erase_if(its_orphans, [&](const fs::path& lock) { return lock.filename() != name; });
    devices_.push_back(std::make_unique<Device>(
        description, Device::Locks{folder / name, folder / name, std::move(its_orphans)}));
  }
  return absl::OkStatus();
}

Devices::~Devices() {
  if (!slot_folder_.empty()) SweepSlotFolder(slot_folder_);
}

std::vector<v1::Device> Devices::Describe() const {
  // No job of any tuner starts on a free accelerator while we look, so its processes are others'.
  std::vector<Descriptor> locks;
  std::set<const Device*> held;
  for (const auto& device : devices_) {
    if (!device->is_accelerator()) continue;
    absl::StatusOr<Descriptor> lock = OpenLockFile(device->run_lock());
    if (!lock.ok()) continue;
    if (!TryLock(*lock, LockMode::kShared)) held.insert(device.get());
    locks.push_back(*std::move(lock));
  }
  std::map<std::string, absl::StatusOr<std::vector<Chip>>> listings;
  std::vector<v1::Device> descriptions;
  for (const auto& device : devices_) {
    v1::Device& description = descriptions.emplace_back(device->description());
    if (!device->is_accelerator()) continue;
    const std::string& kind = description.kind();
    if (!listings.contains(kind)) listings[kind] = kind == "npu" ? GlanceAtNpus() : ListGpus();
    SetCondition(listings[kind], device->chip().place, held.contains(device.get()),
                 options_.tolerance, description);
  }
  descriptions.insert(descriptions.end(), failures_.begin(), failures_.end());
  return descriptions;
}

bool Devices::SideBySide(const Device& device) const {
  const auto is_alike = [&](const auto& other) {
    return other->description().model() == device.description().model();
  };
  return !slot_folder_.empty() || std::ranges::count_if(devices_, is_alike) > 1;
}

absl::StatusOr<const Device*> Devices::Find(const std::string& id) const {
  std::string ids;
  for (const auto& device : devices_) {
    if (device->description().id() == id) return device.get();
    ids += (ids.empty() ? "" : ", ") + device->description().id();
  }
  return BadInput("device_id: no device '{}'; this runner has {}", OneLine(id), ids);
}

}  // namespace tuner
