#include "common/process/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "common/process/output.h"
#include "common/text/text.h"

namespace tuner {
namespace {

// A blocking flock could be cancelled only by a signal, and the process is not ours to signal.
constexpr auto kRetryInterval = std::chrono::milliseconds(4);
constexpr auto kNoticeDelay = std::chrono::milliseconds(200);
constexpr size_t kNoteBytes = 512;

int OperationOf(LockMode mode) { return (mode == LockMode::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB; }

// The note has a fixed size, so that one write replaces it. Without it the lock works all the same.
void Sign(const Descriptor& file, const Waiter& waiter) {
  std::string note =
      fmt::format("{} (process {} of user {})",
                  waiter.owner.empty() ? "a job" : OneLine(waiter.owner), getpid(), getuid());
  note.resize(kNoteBytes);
  std::ignore = pwrite(file.get(), note.data(), note.size(), 0);
}

std::string SignerOf(const Descriptor& file) {
  std::string note(kNoteBytes, '\0');
  std::ignore = pread(file.get(), note.data(), note.size(), 0);
  note = OneLine(note.substr(0, note.find('\0')));
  return note.empty() ? "another process" : note;
}

absl::Status WaitFor(const Descriptor& file, LockMode mode, const fs::path& path,
                     const std::function<absl::Status()>& on_busy) {
  while (flock(file.get(), OperationOf(mode)) != 0) {
    if (errno != EWOULDBLOCK) return SystemError(errno, "cannot lock " + path.native());
    RETURN_IF_ERROR(on_busy());
    std::this_thread::sleep_for(kRetryInterval);
  }
  return absl::OkStatus();
}

}  // namespace

WaitNotice::WaitNotice(fs::path path, std::string_view what, const Waiter& waiter)
    : path_(std::move(path)),
      what_(what),
      waiter_(waiter),
      due_(std::chrono::steady_clock::now() + kNoticeDelay) {}

void WaitNotice::GiveIfDue(const Descriptor* turnstile) {
  if (std::chrono::steady_clock::now() < due_) return;
  due_ += kNoticeDelay;
  const absl::StatusOr<Descriptor> lock = OpenLockFile(path_);
  if (!lock.ok()) return;
  const std::string holder = SignerOf(*lock);
  // With builds running ahead, a search waits for its own jobs all the time.
  if (!waiter_.owner.empty() && holder.starts_with(OneLine(waiter_.owner) + " (process")) return;
  due_ = std::chrono::steady_clock::time_point::max();
  waiter_.notify(fmt::format("waiting for {}, held by {}{}; the lock is {}", what_, holder,
                             turnstile == nullptr ? "" : ", then by " + SignerOf(*turnstile),
                             OneLine(path_.native())));
}

absl::StatusOr<Descriptor> OpenLockFile(const fs::path& path) {
  // In a folder like /tmp, plain O_CREAT is refused on a file that another user owns.
  absl::StatusOr<Descriptor> file = OpenFile(path, O_RDWR | O_CREAT | O_EXCL);
  if (file.ok()) fchmod(file->get(), DEFFILEMODE);
  if (!absl::IsAlreadyExists(file.status())) return file;
  file = OpenFile(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
  if (!absl::IsPermissionDenied(file.status())) return file;
  return OpenFile(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
}

bool TryLock(const Descriptor& file, LockMode mode) {
  return flock(file.get(), OperationOf(mode)) == 0;
}

absl::StatusOr<Descriptor> TakeLock(const fs::path& path, LockMode mode, std::string_view what,
                                    const Waiter& waiter) {
  // Everyone passes through a turnstile, and stays in it until the lock itself is theirs.
  ASSIGN_OR_RETURN(const Descriptor turnstile, OpenLockFile(path.native() + ".next"));
  ASSIGN_OR_RETURN(Descriptor lock, OpenLockFile(path));
  WaitNotice notice(path, what, waiter);
  bool is_next = false;
  const auto on_busy = [&] {
    if (waiter.cancelled()) return absl::CancelledError("cancelled");
    notice.GiveIfDue(is_next ? nullptr : &turnstile);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(WaitFor(turnstile, LockMode::kExclusive, path, on_busy));
  if (!TryLock(lock, mode)) {
    is_next = true;
    Sign(turnstile, waiter);
    RETURN_IF_ERROR(WaitFor(lock, mode, path, on_busy));
  }
  Sign(lock, waiter);
  return lock;
}

}  // namespace tuner
