// File operations on folders that commands have had their way with. None follows a link.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/files/files.h"

namespace tuner {

inline int64_t Nanoseconds(const timespec& time) {
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline int64_t DiskBytes(const struct stat& status) { return status.st_blocks * S_BLKSIZE; }

// Here and below `parent` is an open folder, or AT_FDCWD with a path for `name`.
absl::StatusOr<Descriptor> OpenAt(int parent, const std::string& name, int flags, mode_t mode = 0);
absl::StatusOr<struct stat> StatAt(int parent, const std::string& name);

// Opens a folder whose mode is `mode`, first giving its owner every right that it lacks.
absl::StatusOr<Descriptor> EnterFolder(int parent, const std::string& name, mode_t mode);

// The names in a folder that has just been opened, in no order.
absl::StatusOr<std::vector<std::string>> NamesIn(const Descriptor& folder);

// Removes anything, read-only folders too. What is absent counts as removed.
absl::Status RemoveTree(int parent, const std::string& name);

// Visits `path` and all that can be read below it.
void VisitTree(const fs::path& path,
               const std::function<void(const std::string& path, const struct stat&)>& visit);

// Copies `size` bytes from the start of `from`; kDataLoss if it has fewer.
absl::Status CopyContent(const Descriptor& from, const Descriptor& to, int64_t size);

// False too if either cannot be read.
bool SameContent(const Descriptor& one, const Descriptor& other);

// Makes or replaces the file. It is not synced: all that the work folder holds can be made again.
absl::Status WriteNewFile(const fs::path& path, std::string_view content);

}  // namespace tuner
