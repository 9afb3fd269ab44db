// The folder in which runners keep things, and its size limit.
//
//   blobs/<hash>        uploaded files
//   failures/<key>      the results of builds that failed
//   builds/<key>-<n>/   workspaces; see workspace.h
//   caches/<key>/       each holds a $TUNER_CACHE
//   scratch/<id>/       what one call needs while it runs, and folders on their way out
//   usage               a running total of the bytes above
//
// Whoever uses one of the folders holds the file `lock` in it. So any number of processes can share
// all of this, and any of them can clear away what a killed one left.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/process/file_lock.h"

namespace tuner {

class WorkFolder;

// A subfolder of the work folder, locked while this object lives.
class Claim {
 public:
  // What becomes of the folder afterwards.
  enum class Fate {
    kRemoved,
    // It stays until it is the least recently used.
    kCached,
    // It leaves the cache, and stays until the user removes what it holds.
    kKept,
  };

  Claim(const WorkFolder& folder, fs::path path, Descriptor lock)
      : folder_(folder), path_(std::move(path)), lock_(std::move(lock)) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  const fs::path& path() const { return path_; }
  // For commands to inherit.
  int lock() const { return lock_.get(); }
  void set_fate(Fate fate) { fate_ = fate; }

 private:
  const WorkFolder& folder_;
  fs::path path_;
  Descriptor lock_;
  Fate fate_ = Fate::kCached;
};

// Thread-safe. It must outlive its claims.
class WorkFolder {
 public:
  // Where a claimed folder holds the files that commands see.
  static constexpr const char* kContentName = "work";
  // A blob or failure used this recently counts as in use.
  static constexpr std::chrono::seconds kFileGrace{60};

  // Makes the folder if need be, and removes the scratch folders of dead runners.
  static absl::StatusOr<std::unique_ptr<WorkFolder>> Open(const fs::path& root, uint64_t max_bytes);

  fs::path blobs() const { return root_ / "blobs"; }
  fs::path failures() const { return root_ / "failures"; }
  fs::path builds() const { return root_ / "builds"; }

  // An empty folder that goes with its claim.
  absl::StatusOr<std::unique_ptr<Claim>> ClaimScratch() const;
  // The folder that all who give this name share.
  absl::StatusOr<std::unique_ptr<Claim>> ClaimCache(const std::string& name) const;
  // Both make the folder if it is absent. Null means that it was kept or removed meanwhile, or,
  // for TryClaim, that it is in use.
  absl::StatusOr<std::unique_ptr<Claim>> TryClaim(const fs::path& path, LockMode mode) const;
  absl::StatusOr<std::unique_ptr<Claim>> WaitAndClaim(const fs::path& path, std::string_view what,
                                                      const Waiter& waiter) const;
  static bool IsKept(const fs::path& path);

  // Moves a finished file into blobs() or failures(), and counts it.
  absl::Status Adopt(const fs::path& file, const fs::path& destination) const;

  // If the total is past the limit, removes the least recently used of what is not in use.
  // Otherwise it costs one read.
  void Trim() const;

  // If the total is near the limit, evicts in the same order until it comes to a workspace, and
  // hands that over, to be removed with its claim. Null if there is room, or no such workspace.
  std::unique_ptr<Claim> EvictForReuse() const;

  int64_t TotalBytes() const;

  // Something that can be evicted.
  struct Item {
    fs::path path;
    bool is_folder;
    int64_t bytes;
    int64_t used_ns;
  };

 private:
  friend class Claim;

  WorkFolder(fs::path root, uint64_t max_bytes) : root_(std::move(root)), max_bytes_(max_bytes) {}

  std::unique_ptr<Claim> ClaimIfCurrent(const fs::path& path, Descriptor lock) const;
  void Count(int64_t bytes) const;
  void Measure(const fs::path& claimed) const;
  void Remove(const fs::path& claimed) const;
  std::unique_ptr<Claim> ClaimToRemove(const fs::path& path) const;
  void SweepScratch() const;
  void Survey() const;
  std::unique_ptr<Claim> EvictNext() const;

  fs::path root_;
  uint64_t max_bytes_;
  mutable std::mutex eviction_mutex_;
  // What the last survey found and is yet to be evicted, the least recently used last.
  mutable std::vector<Item> eviction_order_;
};

}  // namespace tuner
