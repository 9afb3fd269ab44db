#include "runners/workspace/source.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <climits>

#include "common/process/output.h"
#include "common/records/stamps.h"
#include "common/text/text.h"

namespace tuner {
namespace {

constexpr int64_t kMaxTreeBytes = 256 << 20;
constexpr size_t kMaxDepth = 200;
// Linux gives up after as many.
constexpr int kMaxLinksFollowed = 40;
constexpr uint32_t kFolderMode = S_IFDIR | 0755;
// Enough for a file system that rounds times to even seconds.
constexpr int64_t kUneditedAgeNs = 2'000'000'000;

std::vector<std::string> NamesOf(const std::string& path) {
  return absl::StrSplit(path, '/', absl::SkipEmpty());
}

absl::StatusOr<FileNode> NodeOf(const v1::FileEntry& entry) {
  switch (entry.kind_case()) {
    case v1::FileEntry::kHash:
      if (!IsHash(entry.hash())) return BadInput("its hash is not a SHA-256 in lower-case hex");
      return FileNode{.mode = S_IFREG | (entry.executable() ? 0755U : 0644U),
                      .origin = entry.hash()};
    case v1::FileEntry::kLinkTarget:
      if (entry.link_target().empty() || entry.link_target().size() >= PATH_MAX ||
          entry.link_target().find('\0') != std::string::npos) {
        return BadInput("the link's target is not a path");
      }
      return FileNode{.mode = S_IFLNK | 0777, .origin = entry.link_target()};
    case v1::FileEntry::kFolder:
      return FileNode{.mode = kFolderMode};
    default:
      return BadInput("it is neither a file, a link nor a folder");
  }
}

absl::Status Insert(const v1::FileEntry& entry, bool is_edit, FileNode& root) {
  if (!IsPlainRelativePath(entry.path())) {
    return BadInput("a path must be relative, with no '.' or '..' in it");
  }
  if (is_edit && !entry.has_hash()) return BadInput("an edited file must be a regular file");
  ASSIGN_OR_RETURN(FileNode node, NodeOf(entry));
  const std::vector<std::string> names = NamesOf(entry.path());
  if (names.size() > kMaxDepth) return BadInput("it is over {} folders deep", kMaxDepth);
  FileNode* place = &root;
  for (const std::string& name : names) {
    if (name.size() > NAME_MAX) return BadInput("a name is over {} bytes", NAME_MAX);
    if (place->mode == 0) place->mode = kFolderMode;
    if (!S_ISDIR(place->mode)) return BadInput("it lies below a file or a link");
    place = &place->children[name];
  }
  if (S_ISDIR(place->mode) && S_ISDIR(node.mode)) return absl::OkStatus();
  if (S_ISDIR(place->mode)) return BadInput("it is a folder too");
  if (place->mode != 0 && !is_edit) return BadInput("it is listed twice");
  *place = std::move(node);
  return absl::OkStatus();
}

// Follows `path` as the kernel would, from the last of `folders`, which lead down from the root.
// Null stands for a name that the tree lacks, which a build could still make.
bool StaysInside(const std::string& path, std::vector<const FileNode*>& folders, int& links_left) {
  if (path.starts_with('/')) return false;
  for (const std::string& name : NamesOf(path)) {
    if (links_left < 0) return true;  // A loop leads nowhere.
    if (name == ".") continue;
    if (name == "..") {
      folders.pop_back();
      if (folders.empty()) return false;
      continue;
    }
    const FileNode* here = folders.back();
    const FileNode* next =
        here != nullptr && here->children.contains(name) ? &here->children.at(name) : nullptr;
    if (next == nullptr || !S_ISLNK(next->mode)) {
      folders.push_back(next);
    } else if (!StaysInside(next->origin, folders, --links_left)) {
      return false;
    }
  }
  return true;
}

void AddToHash(const FileNode& node, std::string& text) {
  text.append(std::to_string(node.mode)).append(1, '\0').append(node.origin).append(1, '\0');
  for (const auto& [name, child] : node.children) {
    text.append(name).append(1, '\0');
    AddToHash(child, text);
  }
  text += '/';
}

void SetTimes(FileNode& node, int64_t mtime_ns) {
  node.mtime_ns = mtime_ns;
  for (auto& [name, child] : node.children) SetTimes(child, mtime_ns);
}

void AdoptIdentities(FileNode& node, const FileNode& present) {
  if (node.origin == present.origin) node.identity = present.identity;
  for (auto& [name, child] : node.children) {
    const auto found = present.children.find(name);
    if (found != present.children.end()) AdoptIdentities(child, found->second);
  }
}

}  // namespace

absl::StatusOr<JobSource> JobSource::Load(const v1::Job& job, Blobs& blobs) {
  if (!IsHash(job.tree_hash())) return BadInput("tree_hash: not a SHA-256 in lower-case hex");
  ASSIGN_OR_RETURN(const std::string bytes, blobs.Read(job.tree_hash(), kMaxTreeBytes));
  v1::Tree tree;
  if (!tree.ParseFromString(bytes)) return BadInput("tree_hash: that blob is not a Tree");

  JobSource source;
  source.root_.mode = kFolderMode;
  for (const bool is_edit : {false, true}) {
    for (const v1::FileEntry& entry : is_edit ? job.edited_files() : tree.entries()) {
      if (const absl::Status status = Insert(entry, is_edit, source.root_); !status.ok()) {
        return WithContext(status, fmt::format("'{}'", OneLine(entry.path())));
      }
      if (is_edit) source.edited_paths_.push_back(entry.path());
    }
  }
  for (const v1::FileEntry& entry : tree.entries()) {
    if (!entry.has_link_target()) continue;
    std::vector<const FileNode*> folders = {&source.root_};
    int links_left = kMaxLinksFollowed;
    if (!StaysInside(entry.path(), folders, links_left)) {
      return BadInput("'{}': the link to '{}' leaves the tree", OneLine(entry.path()),
                      OneLine(entry.link_target()));
    }
  }
  return source;
}

std::string JobSource::Fingerprint() const {
  std::string text;
  AddToHash(root_, text);
  return HashOf(text);
}

Snapshot JobSource::Plan(const Snapshot* present) const {
  const int64_t now_ns = NowUnixUs() * 1000;
  // A whole, even second, which every file system stores as it is.
  const int64_t earlier_ns = (now_ns / kUneditedAgeNs - 1) * kUneditedAgeNs;
  Snapshot plan{.root = root_,
                .source_mtime_ns = present == nullptr ? earlier_ns : present->source_mtime_ns};
  SetTimes(plan.root, plan.source_mtime_ns);
  for (const std::string& path : edited_paths_) {
    FileNode* node = &plan.root;
    for (const std::string& name : NamesOf(path)) node = &node->children.at(name);
    node->mtime_ns = now_ns;
  }
  if (present != nullptr) {
    AdoptIdentities(plan.root, present->root);
    plan.taken_ns = present->taken_ns;
  }
  return plan;
}

}  // namespace tuner
