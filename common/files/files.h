// Whole-file reads, atomic writes and an owning descriptor.
#pragma once

#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include "common/status/status.h"

namespace tuner {

namespace fs = std::filesystem;

// Closes its descriptor, which is -1 if there is none.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// open(2) with O_CLOEXEC. Errors here and below name the path.
absl::StatusOr<Descriptor> OpenFile(const fs::path& path, int flags, mode_t mode = 0666);

// kOutOfRange as soon as the file proves longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const fs::path& path,
                                     size_t max_bytes = std::numeric_limits<size_t>::max());

absl::Status WriteAll(const Descriptor& file, std::string_view content, const fs::path& path);

// Writes and syncs "<path>.tmp-<thread id>", then renames it, so that readers see all of it or
// none.
absl::Status WriteFileAtomically(const fs::path& path, std::string_view content);

absl::Status MakeFolders(const fs::path& path);

// `text` without the UTF-8 byte order mark that some editors put first.
std::string_view WithoutBom(std::string_view text);

// Whether `path` is relative, with no empty name, "." or ".." in it.
bool IsPlainRelativePath(std::string_view path);

}  // namespace tuner
