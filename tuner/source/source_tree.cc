#include "tuner/source/source_tree.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "common/files/hash.h"
#include "common/status/suggest.h"
#include "tuner/source/exclusions.h"

namespace tuner {
namespace {

constexpr int kMaxFiles = 200'000;
constexpr uint64_t kMaxBytes = uint64_t{4} << 30;
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 30;
constexpr uint64_t kMaxTextBytes = 64 << 20;

// Lists the tree without reading any file, so that one past the limits is refused quickly.
class Walk {
 public:
  Walk(const fs::path& root, Exclusions& exclusions) : root_(root), exclusions_(exclusions) {}

  // Inside a folder that is left out by default, only what the study includes is kept.
  absl::Status Folder(const std::string& folder, bool included_only) {
    RETURN_IF_ERROR(exclusions_.Enter(folder));
    std::error_code error;
    for (fs::directory_iterator entry(root_ / folder, error), end; !error && entry != end;
         entry.increment(error)) {
      RETURN_IF_ERROR(Visit(fs::path(folder) / entry->path().filename(), included_only));
    }
    return error ? SystemError(error.value(), (root_ / folder).native()) : absl::OkStatus();
  }

  v1::Tree tree;
  std::vector<SourceTree::LeftOut> left_out;

 private:
  absl::Status Visit(const std::string& path, bool included_only) {
    struct stat status{};
    if (lstat((root_ / path).c_str(), &status) != 0) {
      return errno == ENOENT ? absl::OkStatus() : SystemError(errno, (root_ / path).native());
    }
    const bool is_folder = S_ISDIR(status.st_mode);
    std::optional<std::string> reason = exclusions_.Always(path, is_folder);
    if (!is_folder && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) reason = "not a file";
    if (!reason) {
      if (exclusions_.IsIncluded(path)) return Add(path, status);
      if (!included_only) reason = exclusions_.ByDefault(path, is_folder);
      if (!included_only && !reason) return Add(path, status);
      if (is_folder && exclusions_.has_includes()) RETURN_IF_ERROR(Folder(path, true));
    }
    if (!included_only) left_out.push_back({is_folder ? path + "/" : path, *reason});
    return absl::OkStatus();
  }

  absl::Status Add(const std::string& path, const struct stat& status) {
    v1::FileEntry entry;
    entry.set_path(path);
    if (S_ISDIR(status.st_mode)) {
      const int before = tree.entries_size();
      RETURN_IF_ERROR(Folder(path, false));
      if (tree.entries_size() > before) return absl::OkStatus();
      entry.set_folder(true);
    } else if (S_ISLNK(status.st_mode)) {
      ASSIGN_OR_RETURN(*entry.mutable_link_target(), LinkTarget(path));
    } else {
      entry.set_hash("");
      entry.set_executable((status.st_mode & S_IXUSR) != 0);
      entry.set_size_bytes(status.st_size);
    }
    bytes_ += entry.size_bytes();
    if (tree.entries_size() == kMaxFiles || bytes_ > kMaxBytes ||
        entry.size_bytes() > kMaxFileBytes) {
      return BadInput(
          "at {} the source passes the limit of {} files, {} GiB in all or {} GiB a file; narrow "
          "source_dir, or leave things out with source {{ exclude: \"...\" }}",
          (root_ / path).native(), kMaxFiles, kMaxBytes >> 30, kMaxFileBytes >> 30);
    }
    *tree.add_entries() = std::move(entry);
    return absl::OkStatus();
  }

  // In a workspace, a link that left the tree would read unhashed files or write to the user's.
  absl::StatusOr<std::string> LinkTarget(const std::string& path) const {
    const fs::path link = root_ / path;
    std::error_code error;
    const fs::path target = fs::read_symlink(link, error);
    const fs::path resolved = fs::weakly_canonical(link.parent_path() / target, error);
    if (error) return SystemError(error.value(), link.native());
    if (Leaves(resolved.lexically_relative(root_))) {
      return BadInput(
          "the link {} leaves source_dir for {}; widen source_dir, or leave the link out with "
          "source {{ exclude: \"{}\" }}",
          link.native(), target.native(), path);
    }
    const bool travels =
        target.is_relative() && !Leaves((fs::path(path).parent_path() / target).lexically_normal());
    return (travels ? target : resolved.lexically_relative(link.parent_path())).native();
  }

  static bool Leaves(const fs::path& relative) { return *relative.begin() == ".."; }

  const fs::path& root_;
  Exclusions& exclusions_;
  uint64_t bytes_ = 0;
};

}  // namespace

absl::StatusOr<SourceTree> SourceTree::Scan(const fs::path& root, const v1::SourceRules& rules,
                                            const std::vector<fs::path>& own_files) {
  SourceTree source;
  std::error_code error;
  source.root_ = fs::canonical(root, error);
  if (error) return SystemError(error.value(), root.native());
  Exclusions exclusions(source.root_, rules, own_files);
  Walk walk(source.root_, exclusions);
  RETURN_IF_ERROR(walk.Folder("", false));
  source.tree_ = std::move(walk.tree);
  source.left_out_ = std::move(walk.left_out);

  auto& entries = *source.tree_.mutable_entries();
  std::sort(entries.pointer_begin(), entries.pointer_end(),
            [](const auto* a, const auto* b) { return a->path() < b->path(); });
  std::ranges::sort(source.left_out_, {}, &LeftOut::path);
  for (v1::FileEntry& entry : entries) {
    if (!entry.has_hash()) continue;
    ASSIGN_OR_RETURN(*entry.mutable_hash(), HashOfFile(source.root_ / entry.path()));
  }
  source.Index();
  return source;
}

SourceTree SourceTree::Stored(v1::Tree tree,
                              std::function<absl::StatusOr<std::string>(const std::string&)> read) {
  SourceTree source;
  source.tree_ = std::move(tree);
  source.read_stored_ = std::move(read);
  source.Index();
  return source;
}

void SourceTree::Unapply(const std::vector<std::string>& written, const FileTexts& originals) {
  applied_paths_ = written;
  v1::Tree restored;
  for (v1::FileEntry& entry : *tree_.mutable_entries()) {
    if (const auto original = originals.find(entry.path()); original != originals.end()) {
      entry.set_hash(HashOf(original->second));
      entry.set_size_bytes(original->second.size());
      originals_by_hash_[entry.hash()] = original->second;
    } else if (std::ranges::count(written, entry.path()) > 0) {
      continue;
    }
    *restored.add_entries() = std::move(entry);
  }
  tree_ = std::move(restored);
  Index();
}

void SourceTree::Index() {
  path_by_hash_.clear();
  for (const v1::FileEntry& entry : tree_.entries()) {
    if (entry.has_hash()) path_by_hash_.emplace(entry.hash(), entry.path());
  }
  tree_hash_ = HashOf(tree_.SerializeAsString());
}

const v1::FileEntry* SourceTree::Find(const std::string& path) const {
  const auto found = std::lower_bound(
      tree_.entries().begin(), tree_.entries().end(), path,
      [](const v1::FileEntry& entry, const std::string& wanted) { return entry.path() < wanted; });
  return found != tree_.entries().end() && found->path() == path ? &*found : nullptr;
}

std::vector<std::string> SourceTree::Hashes() const {
  std::vector<std::string> hashes;
  if (!path_by_hash_.contains(tree_hash_)) hashes.push_back(tree_hash_);
  for (const auto& [hash, path] : path_by_hash_) hashes.push_back(hash);
  return hashes;
}

absl::StatusOr<std::string> SourceTree::ReadBlob(const std::string& hash) const {
  if (hash == tree_hash_) return tree_.SerializeAsString();
  if (read_stored_) return read_stored_(hash);
  if (originals_by_hash_.contains(hash)) return originals_by_hash_.at(hash);
  const auto found = path_by_hash_.find(hash);
  if (found == path_by_hash_.end()) return NotFound("the source has no blob {}", hash);
  const fs::path file = root_ / found->second;
  absl::StatusOr<std::string> content = ReadFile(file);
  if (content.ok() && HashOf(*content) == hash) return content;
  return BadInput("{} changed while the search needed it; run the same command again",
                  file.native());
}

absl::StatusOr<std::string> SourceTree::ReadText(const std::string& path) const {
  if (!IsPlainRelativePath(path)) {
    return BadInput("'{}' is not a file inside source_dir; paths may not leave it", path);
  }
  if (const v1::FileEntry* entry = Find(path)) {
    if (entry->has_link_target()) {
      return BadInput("'{}' is a link; edit its target, {}", path, entry->link_target());
    }
    if (entry->folder()) return BadInput("'{}' is a folder", path);
    if (entry->size_bytes() > kMaxTextBytes) {
      return BadInput("'{}' passes the limit of {} MiB for edits and patches", path,
                      kMaxTextBytes >> 20);
    }
    return ReadBlob(entry->hash());
  }
  for (const auto& [left_out, reason] : left_out_) {
    if (path == left_out || (left_out.ends_with('/') && path.starts_with(left_out))) {
      return BadInput("'{}' is left out of the source ({}); see source {{ include: \"...\" }}",
                      path, reason);
    }
  }
  std::vector<std::string> paths;
  for (const v1::FileEntry& entry : tree().entries()) paths.push_back(entry.path());
  return BadInput("there is no file '{}' in {}{}", path, root().native(), DidYouMean(path, paths));
}

std::vector<std::string> ChangesBetween(const v1::Tree& before, const v1::Tree& after) {
  std::map<std::string, std::pair<std::string, std::string>> states;
  for (const v1::FileEntry& entry : before.entries()) {
    if (!entry.folder()) states[entry.path()].first = entry.SerializeAsString();
  }
  for (const v1::FileEntry& entry : after.entries()) {
    if (!entry.folder()) states[entry.path()].second = entry.SerializeAsString();
  }
  std::vector<std::string> changes;
  for (const auto& [path, state] : states) {
    const auto& [was, is] = state;
    if (was == is) continue;
    changes.push_back((was.empty() ? "added " : is.empty() ? "removed " : "changed ") + path);
  }
  return changes;
}

}  // namespace tuner
