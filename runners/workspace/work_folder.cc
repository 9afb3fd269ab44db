#include "runners/workspace/work_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "common/files/hash.h"
#include "common/records/stamps.h"
#include "runners/workspace/folders.h"

namespace tuner {
namespace {

constexpr const char* kLockName = "lock";
constexpr const char* kKeptName = "kept";
constexpr const char* kSizeName = "size";
constexpr size_t kShortestNameBytes = 20;
// Trimming goes this far below the limit, so that it is seldom needed.
constexpr double kTrimTarget = 0.8;
constexpr double kNearLimit = 0.9;
// Measuring a folder takes a few microseconds a file, so this keeps it to a few percent of the
// time.
constexpr int64_t kMeasureIntervalUsPerFile = 100;

// The content of the file `usage`.
struct Usage {
  int64_t bytes = 0;
  // What the last trimming had to leave, and the limit that it worked to.
  int64_t bytes_after_trim = 0;
  uint64_t limit_of_trim = 0;
};

// The content of a claimed folder's file `size`.
struct Size {
  int64_t bytes = 0;
  int64_t files = 0;
  int64_t measured_unix_us = 0;
};

// Lets `change` see and alter the record in the file, with others shut out. These records are
// estimates, which the next trimming corrects, so a failure is passed over.
template <typename Record>
void Update(const fs::path& path, const std::function<void(Record&)>& change) {
  const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDWR | O_CREAT);
  if (!file.ok() || TEMP_FAILURE_RETRY(flock(file->get(), LOCK_EX)) != 0) return;
  Record record;
  std::ignore = pread(file->get(), &record, sizeof record, 0);
  change(record);
  std::ignore = pwrite(file->get(), &record, sizeof record, 0);
}

template <typename Record>
Record Load(const fs::path& path) {
  Record record;
  if (const absl::StatusOr<Descriptor> file = OpenFile(path, O_RDONLY); file.ok()) {
    std::ignore = pread(file->get(), &record, sizeof record, 0);
  }
  return record;
}

Size RecordedSize(const fs::path& folder) { return Load<Size>(folder / kSizeName); }

Size MeasuredSize(const fs::path& folder) {
  Size size{.measured_unix_us = NowUnixUs()};
  VisitTree(folder, [&](const std::string&, const struct stat& status) {
    size.bytes += DiskBytes(status);
    ++size.files;
  });
  return size;
}

// Only names like ours: the user may have named a folder that holds other things too.
std::vector<fs::path> OurPathsIn(const fs::path& folder) {
  std::vector<fs::path> paths;
  const absl::StatusOr<Descriptor> opened = OpenFile(folder, O_RDONLY | O_DIRECTORY);
  if (!opened.ok()) return paths;
  for (const std::string& name : NamesIn(*opened).value_or(std::vector<std::string>())) {
    if (name.size() >= kShortestNameBytes &&
        name.find_first_not_of("0123456789abcdef-") == std::string::npos) {
      paths.push_back(folder / name);
    }
  }
  return paths;
}

using Item = WorkFolder::Item;

// A folder's use is stamped on its lock.
int64_t LastUseNs(const fs::path& path, bool is_folder) {
  const absl::StatusOr<struct stat> status = StatAt(AT_FDCWD, is_folder ? path / kLockName : path);
  return status.ok() ? Nanoseconds(status->st_mtim) : 0;
}

void ListFiles(const fs::path& parent, std::vector<Item>& items) {
  for (const fs::path& path : OurPathsIn(parent)) {
    const absl::StatusOr<struct stat> status = StatAt(AT_FDCWD, path);
    if (status.ok())
      items.push_back({path, false, DiskBytes(*status), Nanoseconds(status->st_mtim)});
  }
}

void ListFolders(const fs::path& parent, std::vector<Item>& items) {
  for (const fs::path& path : OurPathsIn(parent)) {
    if (WorkFolder::IsKept(path)) continue;
    // One that has no size yet is being made, or its maker was killed.
    Size size = RecordedSize(path);
    if (size.files == 0) {
      size = MeasuredSize(path);
      Update<Size>(path / kSizeName, [&](Size& recorded) { recorded.bytes = size.bytes; });
    }
    items.push_back({path, true, size.bytes, LastUseNs(path, true)});
  }
}

}  // namespace

Claim::~Claim() {
  switch (fate_) {
    case Fate::kRemoved:
      folder_.Remove(path_);
      break;
    case Fate::kCached:
      futimens(lock_.get(), nullptr);
      folder_.Measure(path_);
      break;
    case Fate::kKept:
      folder_.Count(-RecordedSize(path_).bytes);
      RemoveTree(AT_FDCWD, path_ / kSizeName).IgnoreError();
      WriteNewFile(path_ / kKeptName, "").IgnoreError();
      break;
  }
}

absl::StatusOr<std::unique_ptr<WorkFolder>> WorkFolder::Open(const fs::path& root,
                                                             uint64_t max_bytes) {
  std::error_code error;
  if (fs::create_directories(root, error)) chmod(root.c_str(), S_IRWXU);
  std::unique_ptr<WorkFolder> folder(
      new WorkFolder(error ? root : fs::canonical(root, error), max_bytes));
  if (error) return SystemError(error.value(), "cannot make the work folder " + root.native());
  RETURN_IF_ERROR(WithContext(MakeFolders(folder->blobs()), "cannot use the work folder"));
  folder->SweepScratch();
  return folder;
}

absl::StatusOr<std::unique_ptr<Claim>> WorkFolder::ClaimScratch() const {
  std::unique_ptr<Claim> claim;
  // A sweep can take the new folder before we have locked it.
  while (claim == nullptr) {
    ASSIGN_OR_RETURN(claim, TryClaim(root_ / "scratch" / NewId(), LockMode::kExclusive));
  }
  claim->set_fate(Claim::Fate::kRemoved);
  return claim;
}

absl::StatusOr<std::unique_ptr<Claim>> WorkFolder::ClaimCache(const std::string& name) const {
  const fs::path path = root_ / "caches" / HashOf(name).substr(0, 32);
  while (true) {
    ASSIGN_OR_RETURN(std::unique_ptr<Claim> claim, TryClaim(path, LockMode::kShared));
    if (claim != nullptr) return claim;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));  // It is being evicted.
  }
}

absl::StatusOr<std::unique_ptr<Claim>> WorkFolder::TryClaim(const fs::path& path,
                                                            LockMode mode) const {
  RETURN_IF_ERROR(MakeFolders(path));
  absl::StatusOr<Descriptor> lock = OpenFile(path / kLockName, O_RDWR | O_CREAT);
  if (absl::IsNotFound(lock.status())) return nullptr;
  RETURN_IF_ERROR(lock.status());
  if (TryLock(*lock, mode)) return ClaimIfCurrent(path, *std::move(lock));
  if (errno == EWOULDBLOCK) return nullptr;
  return SystemError(errno, "cannot lock " + path.native());
}

absl::StatusOr<std::unique_ptr<Claim>> WorkFolder::WaitAndClaim(const fs::path& path,
                                                                std::string_view what,
                                                                const Waiter& waiter) const {
  RETURN_IF_ERROR(MakeFolders(path));
  absl::StatusOr<Descriptor> lock = TakeLock(path / kLockName, LockMode::kExclusive, what, waiter);
  if (absl::IsNotFound(lock.status())) return nullptr;
  RETURN_IF_ERROR(lock.status());
  return ClaimIfCurrent(path, *std::move(lock));
}

std::unique_ptr<Claim> WorkFolder::ClaimIfCurrent(const fs::path& path, Descriptor lock) const {
  const absl::StatusOr<struct stat> held = StatAt(lock.get(), "");
  const absl::StatusOr<struct stat> current = StatAt(AT_FDCWD, path / kLockName);
  if (!held.ok() || !current.ok() || held->st_ino != current->st_ino || IsKept(path))
    return nullptr;
  // The mark of a kept folder that the user has emptied.
  unlink((path / kKeptName).c_str());
  return std::make_unique<Claim>(*this, path, std::move(lock));
}

bool WorkFolder::IsKept(const fs::path& path) {
  return access((path / kKeptName).c_str(), F_OK) == 0 &&
         access((path / kContentName).c_str(), F_OK) == 0;
}

absl::Status WorkFolder::Adopt(const fs::path& file, const fs::path& destination) const {
  ASSIGN_OR_RETURN(const struct stat status, StatAt(AT_FDCWD, file));
  RETURN_IF_ERROR(MakeFolders(destination.parent_path()));
  if (rename(file.c_str(), destination.c_str()) != 0) {
    return SystemError(errno, destination.native());
  }
  Count(DiskBytes(status));
  return absl::OkStatus();
}

void WorkFolder::Count(int64_t bytes) const {
  if (bytes != 0) Update<Usage>(root_ / "usage", [&](Usage& usage) { usage.bytes += bytes; });
}

void WorkFolder::Measure(const fs::path& claimed) const {
  const Size recorded = RecordedSize(claimed);
  const int64_t age_us = std::abs(NowUnixUs() - recorded.measured_unix_us);
  if (age_us < recorded.files * kMeasureIntervalUsPerFile) return;
  const Size measured = MeasuredSize(claimed);
  int64_t growth = 0;
  Update<Size>(claimed / kSizeName, [&](Size& size) {
    growth = measured.bytes - size.bytes;
    size = measured;
  });
  Count(growth);
}

void WorkFolder::Remove(const fs::path& claimed) const {
  Count(-RecordedSize(claimed).bytes);
  // Moving it first means that nobody ever finds half a folder under its name.
  const fs::path scratch = root_ / "scratch";
  const fs::path doomed = claimed.parent_path() == scratch ? claimed : scratch / NewId();
  const bool moved = doomed == claimed || rename(claimed.c_str(), doomed.c_str()) == 0;
  // A full disk may refuse even the move.
  RemoveTree(AT_FDCWD, moved ? doomed : claimed).IgnoreError();
}

std::unique_ptr<Claim> WorkFolder::ClaimToRemove(const fs::path& path) const {
  std::unique_ptr<Claim> claim = TryClaim(path, LockMode::kExclusive).value_or(nullptr);
  if (claim != nullptr) claim->set_fate(Claim::Fate::kRemoved);
  return claim;
}

void WorkFolder::SweepScratch() const {
  for (const fs::path& path : OurPathsIn(root_ / "scratch")) ClaimToRemove(path);
}

int64_t WorkFolder::TotalBytes() const { return Load<Usage>(root_ / "usage").bytes; }

// Looks at everything, to correct the total and to put it all in order.
void WorkFolder::Survey() const {
  SweepScratch();
  eviction_order_.clear();
  ListFiles(blobs(), eviction_order_);
  ListFiles(failures(), eviction_order_);
  ListFolders(builds(), eviction_order_);
  ListFolders(root_ / "caches", eviction_order_);
  std::ranges::sort(eviction_order_, std::greater(), &Item::used_ns);
  int64_t total = 0;
  for (const Item& item : eviction_order_) total += item.bytes;
  Update<Usage>(root_ / "usage", [&](Usage& usage) { usage.bytes = total; });
}

// Passes over an item that is in use or has been used since the survey. A folder goes when the
// claim that this gives does.
std::unique_ptr<Claim> WorkFolder::EvictNext() const {
  const Item item = std::move(eviction_order_.back());
  eviction_order_.pop_back();
  if (LastUseNs(item.path, item.is_folder) != item.used_ns) return nullptr;
  if (item.is_folder) return ClaimToRemove(item.path);
  const std::chrono::nanoseconds age(NowUnixUs() * 1000 - item.used_ns);
  if (age > kFileGrace && unlink(item.path.c_str()) == 0) Count(-item.bytes);
  return nullptr;
}

std::unique_ptr<Claim> WorkFolder::EvictForReuse() const {
  const auto near_limit = [&] { return TotalBytes() > max_bytes_ * kNearLimit; };
  if (!near_limit()) return nullptr;
  const std::lock_guard guard(eviction_mutex_);
  if (eviction_order_.empty()) Survey();
  while (!eviction_order_.empty() && near_limit()) {
    std::unique_ptr<Claim> claim = EvictNext();
    if (claim != nullptr && claim->path().parent_path() == builds()) return claim;
  }
  return nullptr;
}

void WorkFolder::Trim() const {
  const auto limit = static_cast<double>(max_bytes_);
  bool due = false;
  Update<Usage>(root_ / "usage", [&](Usage& usage) {
    // If what is in use is past the limit by itself, looking again helps only after some growth.
    const bool grown = usage.bytes - usage.bytes_after_trim > limit * (1 - kTrimTarget) / 2;
    due = usage.bytes > limit && (grown || usage.limit_of_trim != max_bytes_);
    if (due) usage = {usage.bytes, usage.bytes, max_bytes_};
  });
  if (!due) return;

  const std::lock_guard guard(eviction_mutex_);
  Survey();
  while (!eviction_order_.empty() && TotalBytes() > limit * kTrimTarget) EvictNext();
  Update<Usage>(root_ / "usage", [&](Usage& usage) { usage.bytes_after_trim = usage.bytes; });
}

}  // namespace tuner
