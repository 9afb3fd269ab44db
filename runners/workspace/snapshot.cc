#include "runners/workspace/snapshot.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "runners/workspace/folders.h"

namespace tuner {
namespace {

constexpr std::string_view kFormat = "tuner snapshot 2\n";

FileNode::Identity IdentityOf(const struct stat& status) {
  return {status.st_ino, status.st_size, Nanoseconds(status.st_ctim)};
}

bool LooksUntouched(const FileNode& node, const struct stat& status) {
  return node.identity == IdentityOf(status) && node.mode == status.st_mode &&
         node.mtime_ns == Nanoseconds(status.st_mtim);
}

std::array<timespec, 2> TimesOf(const FileNode& node) {
  const std::chrono::nanoseconds time(node.mtime_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return {{{0, UTIME_OMIT}, {seconds.count(), (time - seconds).count()}}};
}

absl::Status Checked(int result, const std::string& name) {
  return result == 0 ? absl::OkStatus() : SystemError(errno, name);
}

// The system's clock can be ahead of the one that stamps files.
absl::StatusOr<int64_t> FileSystemNowNs(const fs::path& folder) {
  RETURN_IF_ERROR(Checked(utimensat(AT_FDCWD, folder.c_str(), nullptr, 0), folder));
  ASSIGN_OR_RETURN(const struct stat status, StatAt(AT_FDCWD, folder));
  return Nanoseconds(status.st_ctim);
}

absl::StatusOr<std::string> LinkTarget(int parent, const std::string& name) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlinkat(parent, name.c_str(), target.data(), target.size());
  if (length < 0) return SystemError(errno, name);
  return std::string(target.data(), length);
}

absl::StatusOr<Blobs::Blob> OpenOrigin(const SnapshotSite& site, const FileNode& node) {
  if (IsHash(node.origin)) return site.blobs.Open(node.origin);
  ASSIGN_OR_RETURN(Descriptor spare, OpenFile(site.spares / node.origin, O_RDONLY));
  return Blobs::Blob{std::move(spare), node.identity.size};
}

bool HasContentOf(const SnapshotSite& site, const FileNode& node, int parent,
                  const std::string& name) {
  const absl::StatusOr<Blobs::Blob> origin = OpenOrigin(site, node);
  const absl::StatusOr<Descriptor> file = OpenAt(parent, name, O_RDONLY);
  return origin.ok() && file.ok() && SameContent(origin->file, *file);
}

class Restorer {
 public:
  Restorer(const SnapshotSite& site, int64_t taken_ns) : site_(site), taken_ns_(taken_ns) {}

  absl::Status Restore(int parent, const std::string& name, FileNode& node) {
    const absl::StatusOr<struct stat> status = StatAt(parent, name);
    if (status.ok() && S_ISDIR(status->st_mode) && S_ISDIR(node.mode)) {
      return RestoreFolder(parent, name, status->st_mode, node);
    }
    if (status.ok() && IsIntact(parent, name, *status, node)) return absl::OkStatus();
    RETURN_IF_ERROR(RemoveTree(parent, name));
    return Make(parent, name, node);
  }

  bool learned() const { return learned_; }

 private:
  bool IsIntact(int parent, const std::string& name, const struct stat& status,
                const FileNode& node) {
    if (!LooksUntouched(node, status)) return false;
    if (node.identity.ctime_ns < taken_ns_) return true;
    learned_ = true;
    if (S_ISLNK(node.mode)) return LinkTarget(parent, name).value_or("") == node.origin;
    return !S_ISREG(node.mode) || HasContentOf(site_, node, parent, name);
  }

  absl::Status RestoreFolder(int parent, const std::string& name, mode_t mode, FileNode& node) {
    ASSIGN_OR_RETURN(const Descriptor folder, EnterFolder(parent, name, mode));
    ASSIGN_OR_RETURN(const std::vector<std::string> present, NamesIn(folder));
    for (const std::string& child : present) {
      if (!node.children.contains(child)) RETURN_IF_ERROR(RemoveTree(folder.get(), child));
    }
    for (auto& [child_name, child] : node.children) {
      RETURN_IF_ERROR(Restore(folder.get(), child_name, child));
    }
    return SetAttributes(folder, name, node);
  }

  absl::Status Make(int parent, const std::string& name, FileNode& node) {
    learned_ = true;
    if (S_ISREG(node.mode)) return MakeFile(parent, name, node);
    if (S_ISDIR(node.mode)) return MakeFolder(parent, name, node);
    if (S_ISLNK(node.mode)) {
      RETURN_IF_ERROR(Checked(symlinkat(node.origin.c_str(), parent, name.c_str()), name));
    } else {  // A named pipe or a socket.
      RETURN_IF_ERROR(Checked(mknodat(parent, name.c_str(), node.mode, 0), name));
      RETURN_IF_ERROR(Checked(fchmodat(parent, name.c_str(), node.mode & ALLPERMS, 0), name));
    }
    RETURN_IF_ERROR(
        Checked(utimensat(parent, name.c_str(), TimesOf(node).data(), AT_SYMLINK_NOFOLLOW), name));
    return Remember(parent, name, node);
  }

  absl::Status MakeFolder(int parent, const std::string& name, FileNode& node) {
    RETURN_IF_ERROR(Checked(mkdirat(parent, name.c_str(), S_IRWXU), name));
    ASSIGN_OR_RETURN(const Descriptor folder, EnterFolder(parent, name, S_IRWXU));
    for (auto& [child_name, child] : node.children) {
      RETURN_IF_ERROR(Make(folder.get(), child_name, child));
    }
    return SetAttributes(folder, name, node);
  }

  absl::Status MakeFile(int parent, const std::string& name, FileNode& node) {
    ASSIGN_OR_RETURN(const Blobs::Blob origin, OpenOrigin(site_, node));
    ASSIGN_OR_RETURN(const Descriptor file,
                     OpenAt(parent, name, O_WRONLY | O_CREAT | O_EXCL, node.mode & ALLPERMS));
    RETURN_IF_ERROR(WithContext(CopyContent(origin.file, file, origin.size), name));
    RETURN_IF_ERROR(SetAttributes(file, name, node));
    return Remember(file.get(), "", node);
  }

  static absl::Status SetAttributes(const Descriptor& file, const std::string& name,
                                    const FileNode& node) {
    ASSIGN_OR_RETURN(const struct stat status, StatAt(file.get(), ""));
    if (status.st_mode != node.mode) {
      RETURN_IF_ERROR(Checked(fchmod(file.get(), node.mode & ALLPERMS), name));
    }
    if (Nanoseconds(status.st_mtim) == node.mtime_ns) return absl::OkStatus();
    return Checked(futimens(file.get(), TimesOf(node).data()), name);
  }

  // The file system may have rounded the time, or have no modes.
  static absl::Status Remember(int parent, const std::string& name, FileNode& node) {
    ASSIGN_OR_RETURN(const struct stat status, StatAt(parent, name));
    node.identity = IdentityOf(status);
    node.mode = status.st_mode;
    node.mtime_ns = Nanoseconds(status.st_mtim);
    return absl::OkStatus();
  }

  const SnapshotSite& site_;
  int64_t taken_ns_;
  bool learned_ = false;
};

class Recorder {
 public:
  Recorder(const SnapshotSite& site, int64_t before_ns) : site_(site), before_ns_(before_ns) {}

  // `before` is what the earlier snapshot has at this path, or null.
  absl::StatusOr<FileNode> Record(int parent, const std::string& name, const FileNode* before) {
    ASSIGN_OR_RETURN(const struct stat status, StatAt(parent, name));
    FileNode node{.mode = status.st_mode,
                  .mtime_ns = Nanoseconds(status.st_mtim),
                  .identity = IdentityOf(status)};
    if (S_ISDIR(node.mode)) {
      RETURN_IF_ERROR(RecordChildren(parent, name, before, node));
    } else if (S_ISLNK(node.mode)) {
      ASSIGN_OR_RETURN(node.origin, LinkTarget(parent, name));
    } else if (before != nullptr && IsStillItsBlob(parent, name, status, *before)) {
      node.origin = before->origin;
    } else if (S_ISREG(node.mode)) {
      ASSIGN_OR_RETURN(node.origin, MakeSpare(parent, name, status));
    }
    return node;
  }

 private:
  absl::Status RecordChildren(int parent, const std::string& name, const FileNode* before,
                              FileNode& node) {
    ASSIGN_OR_RETURN(const Descriptor folder, EnterFolder(parent, name, node.mode));
    ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesIn(folder));
    for (const std::string& child : names) {
      const bool known = before != nullptr && before->children.contains(child);
      ASSIGN_OR_RETURN(node.children[child],
                       Record(folder.get(), child, known ? &before->children.at(child) : nullptr));
    }
    if ((node.mode & S_IRWXU) == S_IRWXU) return absl::OkStatus();
    return Checked(fchmod(folder.get(), node.mode & ALLPERMS), name);
  }

  bool IsStillItsBlob(int parent, const std::string& name, const struct stat& status,
                      const FileNode& before) const {
    if (!S_ISREG(status.st_mode) || !S_ISREG(before.mode)) return false;
    if (LooksUntouched(before, status) && before.identity.ctime_ns < before_ns_) return true;
    return status.st_size == before.identity.size && HasContentOf(site_, before, parent, name);
  }

  absl::StatusOr<std::string> MakeSpare(int parent, const std::string& name,
                                        const struct stat& status) {
    if (spare_count_ == 0) RETURN_IF_ERROR(MakeFolders(site_.spares));
    const bool unreadable = (status.st_mode & S_IRUSR) == 0;
    if (unreadable) fchmodat(parent, name.c_str(), S_IRUSR, 0);
    ASSIGN_OR_RETURN(const Descriptor file, OpenAt(parent, name, O_RDONLY));
    if (unreadable) fchmod(file.get(), status.st_mode & ALLPERMS);
    std::string spare_name = std::to_string(spare_count_++);
    ASSIGN_OR_RETURN(const Descriptor spare,
                     OpenFile(site_.spares / spare_name, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR));
    RETURN_IF_ERROR(WithContext(CopyContent(file, spare, status.st_size), name));
    return spare_name;
  }

  const SnapshotSite& site_;
  int64_t before_ns_;
  size_t spare_count_ = 0;
};

// A node is stored as this, its name, its origin, and then its children.
struct StoredNode {
  int64_t mtime_ns;
  FileNode::Identity identity;
  uint32_t mode;
  uint32_t name_bytes;
  uint32_t origin_bytes;
  uint32_t child_count;
};

template <typename Plain>
void Append(const Plain& value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <typename Plain>
bool Take(std::string_view& bytes, Plain& value) {
  if (bytes.size() < sizeof value) return false;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return true;
}

void AppendNode(const std::string& name, const FileNode& node, std::string& bytes) {
  Append(StoredNode{node.mtime_ns, node.identity, node.mode, static_cast<uint32_t>(name.size()),
                    static_cast<uint32_t>(node.origin.size()),
                    static_cast<uint32_t>(node.children.size())},
         bytes);
  bytes.append(name).append(node.origin);
  for (const auto& [child_name, child] : node.children) AppendNode(child_name, child, bytes);
}

bool TakeNode(std::string_view& bytes, std::string& name, FileNode& node) {
  StoredNode stored{};
  if (!Take(bytes, stored) || stored.mode == 0) return false;
  if (bytes.size() < size_t{stored.name_bytes} + stored.origin_bytes) return false;
  name = bytes.substr(0, stored.name_bytes);
  node = {stored.mode, stored.mtime_ns, std::string(bytes.substr(name.size(), stored.origin_bytes)),
          stored.identity};
  bytes.remove_prefix(name.size() + node.origin.size());
  for (uint32_t index = 0; index < stored.child_count; ++index) {
    std::string child_name;
    FileNode child;
    if (!TakeNode(bytes, child_name, child)) return false;
    node.children.emplace_hint(node.children.end(), std::move(child_name), std::move(child));
  }
  return true;
}

}  // namespace

std::string Serialize(const Snapshot& snapshot) {
  std::string bytes(kFormat);
  Append(snapshot.taken_ns, bytes);
  Append(snapshot.source_mtime_ns, bytes);
  AppendNode("", snapshot.root, bytes);
  return bytes;
}

absl::StatusOr<Snapshot> ParseSnapshot(std::string_view bytes) {
  if (!bytes.starts_with(kFormat)) return absl::DataLossError("not a snapshot");
  bytes.remove_prefix(kFormat.size());
  Snapshot snapshot;
  std::string no_name;
  if (!Take(bytes, snapshot.taken_ns) || !Take(bytes, snapshot.source_mtime_ns) ||
      !TakeNode(bytes, no_name, snapshot.root)) {
    return absl::DataLossError("the snapshot is cut short");
  }
  return snapshot;
}

absl::StatusOr<bool> Restore(const SnapshotSite& site, Snapshot& snapshot) {
  Restorer restorer(site, snapshot.taken_ns);
  RETURN_IF_ERROR(restorer.Restore(AT_FDCWD, site.folder, snapshot.root));
  if (!restorer.learned()) return false;
  ASSIGN_OR_RETURN(snapshot.taken_ns, FileSystemNowNs(site.folder.parent_path()));
  return true;
}

absl::StatusOr<Snapshot> TakeSnapshot(const SnapshotSite& site, const Snapshot& before) {
  Snapshot snapshot{.source_mtime_ns = before.source_mtime_ns};
  ASSIGN_OR_RETURN(snapshot.root,
                   Recorder(site, before.taken_ns).Record(AT_FDCWD, site.folder, &before.root));
  ASSIGN_OR_RETURN(snapshot.taken_ns, FileSystemNowNs(site.folder.parent_path()));
  return snapshot;
}

}  // namespace tuner
