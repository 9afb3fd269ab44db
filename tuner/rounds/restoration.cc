#include "tuner/rounds/restoration.h"

#include <algorithm>

#include "common/files/hash.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

bool Holds(const SourceTree& source, const v1::FileEntry& entry) {
  const v1::FileEntry* own = source.Find(entry.path());
  return own != nullptr && own->SerializeAsString() == entry.SerializeAsString();
}

absl::Status StatusOf(const std::error_code& error, const fs::path& path) {
  return error ? SystemError(error.value(), path.native()) : absl::OkStatus();
}

// Keeps the permissions of the file that it replaces, but for `executable`.
absl::Status Replace(const fs::path& path, const std::string& content,
                     std::optional<bool> executable) {
  using fs::perms;
  std::error_code error;
  const fs::file_status before = fs::status(path, error);
  RETURN_IF_ERROR(WriteFileAtomically(path, content));
  perms mode = (fs::exists(before) ? before : fs::status(path, error)).permissions();
  if (executable && *executable != ((mode & perms::owner_exec) != perms::none)) {
    const perms bits = perms::owner_exec | perms::group_exec | perms::others_exec;
    mode = *executable ? mode | bits : mode & ~bits;
  }
  fs::permissions(path, mode, error);
  return StatusOf(error, path);
}

// And the folders that this leaves empty. A folder that still holds something stays.
absl::Status RemoveEntry(const fs::path& root, const v1::FileEntry& entry) {
  std::error_code error;
  fs::remove(root / entry.path(), error);
  if (!entry.folder()) RETURN_IF_ERROR(StatusOf(error, root / entry.path()));
  fs::path folder = fs::path(entry.path()).parent_path();
  while (!folder.empty() && fs::remove(root / folder, error)) folder = folder.parent_path();
  return absl::OkStatus();
}

bool HasSameFiles(const v1::Round& a, const v1::Round& b) {
  return a.tree_hash() == b.tree_hash() &&
         std::ranges::equal(a.study_files(), b.study_files(), {}, &v1::FileEntry::hash,
                            &v1::FileEntry::hash);
}

}  // namespace

absl::StatusOr<Restoration> Restoration::Plan(const StoreClient& store, const fs::path& study_file,
                                              const v1::Round& target) {
  Restoration plan;
  plan.store_ = &store;
  plan.folder_ = study_file.parent_path();
  plan.target_ = target;
  // The study may have been renamed, together with its list of rounds.
  if (!target.study_files().empty())
    plan.target_.mutable_study_files(0)->set_path(study_file.filename());
  std::error_code ignored;
  for (const v1::FileEntry& file : plan.target_.study_files()) {
    const fs::path path = plan.folder_ / file.path();
    if (fs::exists(path, ignored)) plan.own_files_.push_back(path);
  }
  ASSIGN_OR_RETURN(plan.wanted_, SourceOf(store, target));
  const v1::Study settings = WithDefaults(target.study());
  ASSIGN_OR_RETURN(plan.present_, SourceTree::Scan(plan.folder_ / settings.source_dir(),
                                                   settings.source(), plan.own_files_));
  for (const v1::FileEntry* entry : plan.EntriesToWrite())
    RETURN_IF_ERROR(plan.RequireClearWay(*entry));
  return plan;
}

absl::Status Restoration::RequireClearWay(const v1::FileEntry& entry) const {
  const std::string& path = entry.path();
  if (!IsPlainRelativePath(path)) return absl::DataLossError("a stored list of files is damaged");
  for (const auto& [left_out, reason] : present_.left_out()) {
    std::error_code ignored;
    const fs::path file = present_.root() / path;
    const bool covers = path == left_out || (left_out.ends_with('/') && path.starts_with(left_out));
    const bool is_lost = covers && fs::exists(fs::symlink_status(file, ignored)) &&
                         HashOfFile(file).value_or("") != entry.hash();
    const bool blocks =
        path.starts_with(left_out + "/") || (left_out.starts_with(path + "/") && !entry.folder());
    if (!is_lost && !blocks) continue;
    return BadInput(
        "{} is in the way, and is not part of the source ({}), so it cannot be stored; move it "
        "away",
        (is_lost ? file : present_.root() / left_out).native(), reason);
  }
  return absl::OkStatus();
}

std::vector<const v1::FileEntry*> Restoration::EntriesToWrite() const {
  std::vector<const v1::FileEntry*> entries;
  for (const v1::FileEntry& entry : wanted_.tree().entries()) {
    if (!Holds(present_, entry)) entries.push_back(&entry);
  }
  return entries;
}

std::vector<const v1::FileEntry*> Restoration::StudyFilesToWrite() const {
  std::vector<const v1::FileEntry*> files;
  for (const v1::FileEntry& file : target_.study_files()) {
    if (HashOfFile(folder_ / file.path()).value_or("") != file.hash()) files.push_back(&file);
  }
  return files;
}

std::vector<std::string> Restoration::Changes() const {
  std::vector<std::string> changes = ChangesBetween(present_.tree(), wanted_.tree());
  for (const v1::FileEntry* file : StudyFilesToWrite())
    changes.push_back("changed " + file->path());
  return changes;
}

absl::StatusOr<v1::Round> Restoration::StorePresent(WorkingCopy& copy) const {
  v1::Round present;
  RETURN_IF_ERROR(copy.StoreFiles(present_, own_files_, present));
  const std::vector<v1::Round>& all = copy.history().all;
  const auto known = std::find_if(all.rbegin(), all.rend(),
                                  [&](const auto& round) { return HasSameFiles(round, present); });
  if (known != all.rend()) return *known;
  // Its rules found these files, so they find them again.
  *present.mutable_study() = target_.study();
  v1::Search search;
  search.mutable_study()->set_name(target_.study().name());
  RETURN_IF_ERROR(copy.Add(present, std::move(search)));
  return present;
}

absl::Status Restoration::Write() const {
  // All is read first, so that a database that fails leaves the files alone.
  std::map<std::string, std::string> blobs;
  const std::vector<const v1::FileEntry*> entries = EntriesToWrite();
  const std::vector<const v1::FileEntry*> study_files = StudyFilesToWrite();
  for (const auto* files : {&entries, &study_files}) {
    for (const v1::FileEntry* file : *files) {
      if (!file->has_hash()) continue;
      ASSIGN_OR_RETURN(blobs[file->hash()], ReadVerifiedBlob(*store_, file->hash()));
    }
  }
  const fs::path& root = present_.root();
  for (const v1::FileEntry& entry : present_.tree().entries()) {
    const v1::FileEntry* wanted = wanted_.Find(entry.path());
    const bool is_replaced = wanted != nullptr && wanted->has_hash() && entry.has_hash();
    if (!is_replaced && !Holds(wanted_, entry)) RETURN_IF_ERROR(RemoveEntry(root, entry));
  }
  std::error_code error;
  for (const v1::FileEntry* entry : entries) {
    const fs::path path = root / entry->path();
    RETURN_IF_ERROR(MakeFolders(entry->folder() ? path : path.parent_path()));
    if (entry->has_hash())
      RETURN_IF_ERROR(Replace(path, blobs[entry->hash()], entry->executable()));
    if (!entry->has_link_target()) continue;
    fs::create_symlink(entry->link_target(), path, error);
    RETURN_IF_ERROR(StatusOf(error, path));
  }
  for (const v1::FileEntry* file : study_files) {
    const fs::path path = fs::weakly_canonical(fs::absolute(folder_ / file->path()), error);
    RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    RETURN_IF_ERROR(Replace(path, blobs[file->hash()], std::nullopt));
  }
  return absl::OkStatus();
}

}  // namespace tuner
