#include "tuner/study/application.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/files/hash.h"
#include "common/records/stamps.h"
#include "common/values/wire.h"
#include "tuner/source/apply_marks.h"
#include "tuner/source/diff.h"
#include "tuner/source/exclusions.h"

namespace tuner {
namespace {

absl::Status Checked(const std::error_code& error, const fs::path& path) {
  return error ? SystemError(error.value(), path.native()) : absl::OkStatus();
}

// `like` gives the permissions, if it exists.
absl::Status WriteLike(const fs::path& path, const std::string& content, const fs::path& like) {
  std::error_code error;
  const fs::file_status before = fs::status(like, error);
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  RETURN_IF_ERROR(WriteFileAtomically(path, content));
  if (!fs::exists(before)) return absl::OkStatus();
  fs::permissions(path, before.permissions(), error);
  return Checked(error, path);
}

absl::Status CopyEntry(const v1::FileEntry& entry, const fs::path& from, const fs::path& to) {
  RETURN_IF_ERROR(MakeFolders(entry.folder() ? to : to.parent_path()));
  std::error_code error;
  if (entry.has_link_target()) fs::create_symlink(entry.link_target(), to, error);
  if (entry.has_hash()) fs::copy_file(from, to, fs::copy_options::skip_existing, error);
  return Checked(error, to);
}

bool IsInside(const fs::path& path, const fs::path& root) {
  return *path.lexically_relative(root).begin() != "..";
}

int CountCoreQueries(const std::string& text) {
  static const RE2 query(
      R"(GetCoreNum|_CORE_NUM\s*,\s*&|num_(?:vector|ai)core|get_(?:vector|ai)_?core_num|)"
      R"((?:vector|cube)_core_num|multi_?[pP]rocessor_?[cC]ount)");
  int count = 0;
  for (re2::StringPiece rest(text); RE2::FindAndConsume(&rest, query);) ++count;
  return count;
}

// A number that suits this chip would be shipped to every other.
absl::Status RequireCoreQueriesKept(const Study& study, const FileTexts& edited) {
  for (const v1::Edit& edit : study.settings.edits()) {
    const std::string path = fs::path(edit.file()).lexically_normal();
    if (edit.tuning_only() ||
        CountCoreQueries(edited.at(path)) >= CountCoreQueries(study.edits.originals().at(path))) {
      continue;
    }
    return BadInput(
        "{} asks the platform for its cores, and an edit would put a number in place of the "
        "question. Write the edit as a limit, such as `min(\\0, ${{cores}})`, or mark it "
        "tuning_only",
        path);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SourceChange> SourceChange::Prepare(const CasePlan& plan,
                                                   const Values& configuration) {
  const Study& study = plan.study();
  SourceChange change;
  change.study_ = &study;
  change.configuration_ = configuration;
  change.on_disk_ = change.shipped_ = study.edits.originals();
  for (const std::string& path : study.source.applied_paths()) {
    ASSIGN_OR_RETURN(change.on_disk_[path], ReadFile(study.source.root() / path));
    if (study.source.Find(path) == nullptr) continue;
    ASSIGN_OR_RETURN(change.shipped_[path], study.source.ReadText(path));
  }
  const bool is_baseline = configuration == plan.baseline();
  if (is_baseline && study.settings.baseline_as_is()) return change;
  ASSIGN_OR_RETURN(const Values scope, plan.space()->Scope(configuration));
  const absl::StatusOr<FileTexts> edited = study.edits.Apply(scope, Edits::Which::kShipped);
  RETURN_IF_ERROR(study.file.Locate(WithContext(edited.status(), "without the tuning-only edits")));
  change.source_lacks_baseline_ = is_baseline && *edited != study.edits.originals();
  if (is_baseline) return change;
  RETURN_IF_ERROR(RequireCoreQueriesKept(study, *edited));
  for (const auto& [path, text] : *edited) change.shipped_[path] = text;
  return change;
}

std::vector<std::string> SourceChange::ChangedPaths() const {
  std::set<std::string> changed;
  for (const auto& [one, other] :
       {std::pair(&on_disk_, &shipped_), std::pair(&shipped_, &on_disk_)}) {
    for (const auto& [path, text] : *one) {
      if (!other->contains(path) || other->at(path) != text) changed.insert(path);
    }
  }
  return {changed.begin(), changed.end()};
}

absl::Status SourceChange::Record(const StoreClient& store) const {
  v1::AppendRequest request;
  v1::Application& record = *request.add_applications();
  record.set_id(NewId());
  record.set_study(study_->settings.name());
  record.set_finished_unix_us(NowUnixUs());
  *record.mutable_configuration() = ToWire(configuration_);
  for (const auto& [path, text] : shipped_) {
    const v1::FileEntry* original = study_->source.Find(path);
    if (original != nullptr && original->hash() == HashOf(text)) continue;
    v1::Application::File& file = *record.add_files();
    file.set_path(path);
    file.set_written_hash(HashOf(text));
    RETURN_IF_ERROR(store.PutBlob(text));
    if (original != nullptr) file.set_original_hash(original->hash());
  }
  return record.files().empty() ? absl::OkStatus() : store.Append(request);
}

absl::StatusOr<std::string> SourceChange::Diff() const {
  ASSIGN_OR_RETURN(const std::string diff, UnifiedDiff(on_disk_, shipped_));
  return diff.empty() ? diff : fmt::format("{} {}\n{}", kDiffMark, study_->settings.name(), diff);
}

absl::Status SourceChange::WriteInPlace() const {
  const fs::path& root = study_->source.root();
  const std::vector<std::string> paths = ChangedPaths();
  // Checks may have run for a long time since the files were read.
  for (const std::string& path : paths) {
    const absl::StatusOr<std::string> now = ReadFile(root / path);
    if (on_disk_.contains(path) ? now.value_or("") != on_disk_.at(path) : now.ok()) {
      return BadInput("{} is not as the search saw it, so nothing was written",
                      (root / path).native());
    }
  }
  for (const std::string& path : paths) {
    std::error_code error;
    if (!shipped_.contains(path)) fs::remove(root / path, error);
    RETURN_IF_ERROR(shipped_.contains(path) ? WriteLike(root / path, shipped_.at(path), root / path)
                                            : Checked(error, root / path));
  }
  return absl::OkStatus();
}

absl::Status SourceChange::FillCopy(const fs::path& folder) const {
  const fs::path& root = study_->source.root();
  RETURN_IF_ERROR(MakeFolders(folder));
  for (const auto& [path, text] : shipped_)
    RETURN_IF_ERROR(WriteLike(folder / path, text, root / path));
  v1::Tree tree = study_->source.tree();
  for (const auto& [path, reason] : study_->source.left_out()) {
    if (reason != kOwnFileReason) continue;
    v1::FileEntry& own = *tree.add_entries();
    own.set_path(path);
    own.set_hash("");
  }
  for (const v1::FileEntry& entry : tree.entries()) {
    RETURN_IF_ERROR(CopyEntry(entry, root / entry.path(), folder / entry.path()));
  }
  return IsInside(folder, root) ? WriteFileAtomically(folder / kCopyMarkFile, "")
                                : absl::OkStatus();
}

absl::Status SourceChange::WriteCopy(const fs::path& folder) const {
  RETURN_IF_ERROR(RequireFreeFolder(folder));
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(folder), error);
  if (!target.has_filename()) target = target.parent_path();
  const fs::path partial = target.native() + ".tmp-" + NewId();
  absl::Status status = FillCopy(partial);
  if (status.ok()) fs::rename(partial, target, error);
  status.Update(Checked(error, folder));
  if (!status.ok()) fs::remove_all(partial, error);
  return status;
}

absl::StatusOr<std::optional<Values>> AppliedConfiguration(const StoreClient& store,
                                                           const Study& study) {
  ASSIGN_OR_RETURN(const auto applications, store.ListApplications(study.settings.name()));
  const auto is_on_disk = [&](const v1::Application::File& file) {
    return HashOfFile(study.source.root() / file.path()).value_or("") == file.written_hash();
  };
  for (const v1::Application& one : applications) {
    if (std::cmp_equal(one.files_size(), study.source.applied_paths().size()) &&
        std::ranges::all_of(one.files(), is_on_disk)) {
      return FromWire(one.configuration());
    }
  }
  return std::nullopt;
}

absl::Status RequireFreeFolder(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::exists(folder, ignored) ||
      (fs::is_directory(folder, ignored) && fs::is_empty(folder, ignored)))
    return absl::OkStatus();
  return BadInput("{} exists already; the copy needs a new or empty folder", folder.native());
}

}  // namespace tuner
