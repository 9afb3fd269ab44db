#include "runners/devices/devices.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include <re2/re2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <thread>

#include "common/records/stamps.h"
#include "common/text/text.h"
#include "runners/devices/host_cpu.h"

namespace tuner {
namespace {

constexpr std::string_view kSlotFolderPrefix = "cpu-slots-";
constexpr size_t kMaxSlotIdBytes = 32;
constexpr const char* kCpuLockName = "cpu.lock";
constexpr uint64_t kBytesPerBuild = uint64_t{1} << 30;
constexpr uint32_t kMostDefaultBuilds = 32;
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

uint32_t BuildsThatFit(int64_t cores) {
  const int64_t by_memory = sysconf(_SC_PHYS_PAGES) * getpagesize() / kBytesPerBuild;
  return std::clamp<int64_t>(std::min(cores, by_memory), 1, kMostDefaultBuilds);
}

fs::path WorkerMarkOf(const Device& device) { return device.run_lock().native() + ".workers"; }

// The command's name and the parent's id, from a line that reads "PID (NAME) STATE PARENT ...".
std::optional<std::pair<std::string, int64_t>> NameAndParentOf(int64_t process) {
  std::pair<std::string, int64_t> found;
  const std::string line = ReadFile(fmt::format("/proc/{}/stat", process)).value_or("");
  if (!RE2::PartialMatch(line, R"((?s)\((.*)\) \S (\d+))", &found.first, &found.second))
    return std::nullopt;
  return found;
}

bool RunsUnderKeeper(int64_t process) {
  const auto found = NameAndParentOf(process);
  return found && (found->first == "tuner-keeper" || RunsUnderKeeper(found->second));
}

// Leaves the processes that are someone else's. In a container the driver gives the host's process
// ids, which tell us nothing: then any process may be ours while tuner has one on the chip.
void DropOwnProcesses(Chip& chip, bool tuner_uses_it) {
  const size_t ours = std::erase_if(
      chip.processes, [](const Chip::Process& one) { return RunsUnderKeeper(one.pid); });
  if (ours > 0 || !tuner_uses_it) return;
  std::erase_if(chip.processes, [](const Chip::Process& one) { return !NameAndParentOf(one.pid); });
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

absl::StatusOr<Descriptor> Device::MarkWorker() const {
  ASSIGN_OR_RETURN(Descriptor mark, OpenLockFile(WorkerMarkOf(*this)));
  // Only a look at the mark holds it exclusively, and for a moment.
  TEMP_FAILURE_RETRY(flock(mark.get(), LOCK_SH));
  return mark;
}

absl::StatusOr<Device::Lease> Device::Lock(Use use, bool urgent, const Waiter& waiter) const {
  // On a CPU, runs go before builds. Builds then start together, instead of each holding up a run.
  JobQueue& queue = use == Use::kRun ? *locks_.run_queue : *locks_.compile_queue;
  const int rank = (use == Use::kRun ? 0 : 2) + (urgent ? 0 : 1);
  const fs::path& path = use == Use::kRun ? locks_.run : locks_.compile;
  const std::string what = path == locks_.run ? "device " + description_.id() : "the CPU";
  WaitNotice notice(path, what, waiter);
  const auto gives_up = [&] {
    notice.GiveIfDue();
    return waiter.cancelled();
  };
  Lease lease;
  ASSIGN_OR_RETURN(lease.turn,
                   queue.Take(use == Use::kCompile ? 1 : queue.places(), rank, gives_up));
  for (const fs::path& orphan_lock : locks_.orphans) {
    // Any other failure means that the lock has been swept away.
    absl::Status status = TakeLock(orphan_lock, LockMode::kExclusive, what, waiter).status();
    if (absl::IsCancelled(status)) return status;
  }
  const LockMode mode = use == Use::kRun ? LockMode::kExclusive : LockMode::kShared;
  absl::StatusOr<Descriptor> lock = TakeLock(path, mode, what, waiter);
  if (absl::IsNotFound(lock.status())) {
    // Cleaners of /tmp remove the folder under a daemon that has long been idle.
    RETURN_IF_ERROR(MakeLockFolder(path.parent_path()));
    lock = TakeLock(path, mode, what, waiter);
  }
  ASSIGN_OR_RETURN(lease.lock, std::move(lock));
  return lease;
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
  // Builds and runs alternate on a CPU, so more builds than whole cores would only delay the runs.
  devices->AddCpu(cpu, options.lock_dir / kCpuLockName, {},
                  options.build_jobs > 0 ? options.build_jobs : BuildsThatFit(UsableCores() / 2));
  return devices;
}

void Devices::AddCpu(v1::Device description, const fs::path& lock, std::vector<fs::path> orphans,
                     uint32_t builds) {
  description.set_jobs_at_once(builds);
  const auto queue = std::make_shared<JobQueue>(builds);
  devices_.push_back(std::make_unique<Device>(
      description, Device::Locks{lock, lock, std::move(orphans), queue, queue}));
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
  // Each accelerator keeps a core for its launches, so that builds do not disturb a timing.
  const auto count = static_cast<uint32_t>(accelerators.size());
  const uint32_t builds = options_.build_jobs > 0
                              ? options_.build_jobs
                              : std::max({BuildsThatFit(UsableCores() - count), count,
                                          count * (std::max(options_.jobs_per_device, 1U) - 1)});
  const auto compile_queue = std::make_shared<JobQueue>(builds);
  // Its share of the builds, one job that measures, and where there are many a few that wait.
  const uint32_t share = (builds + count - 1) / count;
  for (auto& [description, chip] : accelerators) {
    description.set_jobs_at_once(options_.jobs_per_device > 0 ? options_.jobs_per_device
                                                              : share + 1 + share / 8);
    const Device::Locks locks{.run = options_.lock_dir / (chip.place + ".lock"),
                              .compile = options_.lock_dir / kCpuLockName,
                              .run_queue = std::make_shared<JobQueue>(1),
                              .compile_queue = compile_queue};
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
    AddCpu(description, folder / name, std::move(its_orphans),
           std::max<uint32_t>(1, options_.build_jobs / slots.size()));
  }
  return absl::OkStatus();
}

Devices::~Devices() {
  if (!slot_folder_.empty()) SweepSlotFolder(slot_folder_);
}

std::vector<v1::Device> Devices::Describe() const {
  const auto tuner_uses = [](const Device& device) {
    return IsLocked(device.run_lock(), LockMode::kShared) ||
           IsLocked(WorkerMarkOf(device), LockMode::kExclusive);
  };
  std::set<const Device*> used_before;
  for (const auto& device : devices_) {
    if (tuner_uses(*device)) used_before.insert(device.get());
  }
  std::map<std::string, absl::StatusOr<std::vector<Chip>>> listings;
  std::vector<v1::Device> descriptions;
  for (const auto& device : devices_) {
    v1::Device& description = descriptions.emplace_back(device->description());
    description.set_has_workers(true);
    if (!device->is_accelerator()) continue;
    const std::string& kind = description.kind();
    if (!listings.contains(kind)) listings[kind] = kind == "npu" ? GlanceAtNpus() : ListGpus();
    auto& listing = listings[kind];
    for (Chip& chip : listing.ok() ? std::span(*listing) : std::span<Chip>()) {
      if (chip.place == device->chip().place)
        DropOwnProcesses(chip, used_before.contains(device.get()) || tuner_uses(*device));
    }
    SetCondition(listing, device->chip().place, options_.tolerance, description);
  }
  descriptions.insert(descriptions.end(), failures_.begin(), failures_.end());
  return descriptions;
}

size_t Devices::SideBySide(const Device& device) const {
  const auto is_alike = [&](const auto& other) {
    return other->description().model() == device.description().model();
  };
  // Other runners' slots may share the work folder.
  return slot_folder_.empty() ? std::ranges::count_if(devices_, is_alike) : SIZE_MAX;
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
