#include "runners/devices/devices.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "common/records/stamps.h"
#include "runners/devices/host_cpu.h"
#include "runners/process/output.h"

namespace tuner {
namespace {

constexpr std::string_view kSlotFolderPrefix = "cpu-slots-";
constexpr size_t kMaxSlotIdBytes = 32;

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

}  // namespace

absl::StatusOr<Descriptor> Device::Lock(Use use, const Waiter& waiter) const {
  const std::string what = "device " + description_.id();
  for (const fs::path& orphan_lock : orphan_locks_) {
    // Any other failure means that the lock has been swept away.
    absl::Status status = TakeLock(orphan_lock, LockMode::kExclusive, what, waiter).status();
    if (absl::IsCancelled(status)) return status;
  }
  const LockMode mode = use == Use::kRun ? LockMode::kExclusive : LockMode::kShared;
  absl::StatusOr<Descriptor> lock = TakeLock(lock_, mode, what, waiter);
  if (!absl::IsNotFound(lock.status())) return lock;
  // Cleaners of /tmp remove the folder under a daemon that has long been idle.
  RETURN_IF_ERROR(MakeLockFolder(lock_.parent_path()));
  return TakeLock(lock_, mode, what, waiter);
}

absl::StatusOr<std::unique_ptr<Devices>> Devices::Open(const fs::path& lock_dir,
                                                       const std::vector<std::string>& slots) {
  RETURN_IF_ERROR(ValidateSlots(slots));
  RETURN_IF_ERROR(WithContext(MakeLockFolder(lock_dir), "cannot make the lock folder"));
  std::unique_ptr<Devices> devices(new Devices);
  if (slots.empty()) {
    devices->devices_.emplace_back(DescribeHostCpu(), lock_dir / "cpu.lock");
  } else {
    RETURN_IF_ERROR(devices->AddSlots(lock_dir, slots));
  }
  return devices;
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
    devices_.emplace_back(description, folder / name, std::move(its_orphans));
  }
  return absl::OkStatus();
}

Devices::~Devices() {
  if (!slot_folder_.empty()) SweepSlotFolder(slot_folder_);
}

absl::StatusOr<const Device*> Devices::Find(const std::string& id) const {
  std::string ids;
  for (const Device& device : devices_) {
    if (device.description().id() == id) return &device;
    ids += (ids.empty() ? "" : ", ") + device.description().id();
  }
  return BadInput("device_id: no device '{}'; this runner has {}", OneLine(id), ids);
}

}  // namespace tuner
