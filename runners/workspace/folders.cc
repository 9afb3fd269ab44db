#include "runners/workspace/folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace tuner {
namespace {

using Visitor = std::function<void(const std::string&, const struct stat&)>;

void VisitAt(int parent, const std::string& name, const std::string& path, const Visitor& visit) {
  const absl::StatusOr<struct stat> status = StatAt(parent, name);
  if (!status.ok()) return;
  visit(path, *status);
  if (!S_ISDIR(status->st_mode)) return;
  const absl::StatusOr<Descriptor> folder = OpenAt(parent, name, O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) return;
  for (const std::string& child : NamesIn(*folder).value_or(std::vector<std::string>())) {
    VisitAt(folder->get(), child, fmt::format("{}/{}", path, child), visit);
  }
}

}  // namespace

absl::StatusOr<Descriptor> OpenAt(int parent, const std::string& name, int flags, mode_t mode) {
  const int fd = openat(parent, name.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, mode);
  if (fd < 0) return SystemError(errno, name);
  return Descriptor(fd);
}

absl::StatusOr<struct stat> StatAt(int parent, const std::string& name) {
  struct stat status{};
  if (fstatat(parent, name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) != 0) {
    return SystemError(errno, name);
  }
  return status;
}

absl::StatusOr<Descriptor> EnterFolder(int parent, const std::string& name, mode_t mode) {
  if ((mode & S_IRWXU) != S_IRWXU) fchmodat(parent, name.c_str(), (mode & ALLPERMS) | S_IRWXU, 0);
  return OpenAt(parent, name, O_RDONLY | O_DIRECTORY);
}

absl::StatusOr<std::vector<std::string>> NamesIn(const Descriptor& folder) {
  std::vector<std::string> names;
  alignas(dirent64) std::array<char, 1 << 15> buffer;
  while (true) {
    const ssize_t length = getdents64(folder.get(), buffer.data(), buffer.size());
    if (length < 0) return SystemError(errno, "cannot list a folder");
    if (length == 0) return names;
    for (ssize_t at = 0; at < length;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      at += entry->d_reclen;
    }
  }
}

absl::Status RemoveTree(int parent, const std::string& name) {
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) return absl::OkStatus();
  if (errno != EISDIR) return SystemError(errno, "cannot remove " + name);
  ASSIGN_OR_RETURN(const struct stat status, StatAt(parent, name));
  ASSIGN_OR_RETURN(const Descriptor folder, EnterFolder(parent, name, status.st_mode));
  ASSIGN_OR_RETURN(const std::vector<std::string> children, NamesIn(folder));
  for (const std::string& child : children) RETURN_IF_ERROR(RemoveTree(folder.get(), child));
  if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT) return absl::OkStatus();
  return SystemError(errno, "cannot remove " + name);
}

void VisitTree(const fs::path& path, const Visitor& visit) { VisitAt(AT_FDCWD, path, path, visit); }

absl::Status CopyContent(const Descriptor& from, const Descriptor& to, int64_t size) {
  for (off_t offset = 0; offset < size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(sendfile(to.get(), from.get(), &offset, size - offset));
    if (count < 0) return SystemError(errno, "cannot copy a file");
    if (count == 0) return absl::DataLossError("a stored file is cut short");
  }
  return absl::OkStatus();
}

bool SameContent(const Descriptor& one, const Descriptor& other) {
  std::array<char, 1 << 16> ours;
  std::array<char, 1 << 16> theirs;
  for (off_t offset = 0;;) {
    const ssize_t count = pread(one.get(), ours.data(), ours.size(), offset);
    if (count < 0 || pread(other.get(), theirs.data(), theirs.size(), offset) != count)
      return false;
    if (count == 0) return true;
    if (std::memcmp(ours.data(), theirs.data(), count) != 0) return false;
    offset += count;
  }
}

absl::Status WriteNewFile(const fs::path& path, std::string_view content) {
  // ext4 flushes a file that is truncated or renamed over, which takes milliseconds.
  RETURN_IF_ERROR(RemoveTree(AT_FDCWD, path));
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
  return WriteAll(file, content, path);
}

}  // namespace tuner
