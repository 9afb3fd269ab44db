// Locks by flock(2). A lock lasts until every copy of its descriptor is closed, the copies that
// commands inherit included, so a killed holder leaves nothing to clean up.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

#include "common/files/files.h"
#include "common/status/status.h"

namespace tuner {

enum class LockMode { kShared, kExclusive };

// Whoever asks for a lock. The callbacks run on the asking thread.
struct Waiter {
  // Shown to those who wait for this one.
  std::string owner;
  std::function<bool()> cancelled = [] { return false; };
  // Gets a line that says who holds the lock, once a wait is long enough to notice.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
};

// Tells a waiter once who holds the lock on `path`, which guards `what`.
class WaitNotice {
 public:
  WaitNotice(fs::path path, std::string_view what, const Waiter& waiter);
  // Call it again and again during the wait. `turnstile` holds the name of who is next.
  void GiveIfDue(const Descriptor* turnstile = nullptr);

 private:
  fs::path path_;
  std::string what_;
  const Waiter& waiter_;
  std::chrono::steady_clock::time_point due_;
};

// Opens the file, or makes it so that every user can lock it. Never follows a link.
absl::StatusOr<Descriptor> OpenLockFile(const fs::path& path);

// Whether the lock was free, and is now held.
bool TryLock(const Descriptor& file, LockMode mode);

// Waits for the lock on `path`, which guards `what`, or for kCancelled. A holder that asks again
// comes after whoever was waiting, and so do new shared holders.
absl::StatusOr<Descriptor> TakeLock(const fs::path& path, LockMode mode, std::string_view what,
                                    const Waiter& waiter);

}  // namespace tuner
