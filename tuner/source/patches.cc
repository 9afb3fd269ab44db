#include "tuner/source/patches.h"

#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/process/capture.h"
#include "tuner/source/saved_text.h"
#include "tuner/source/scratch_folder.h"

namespace tuner {
namespace {

constexpr auto kPatchTimeout = std::chrono::seconds(60);

fs::path InFiles(const std::string& path) { return fs::path("files") / path; }

// Runs `git apply` on what the folder holds under InFiles.
absl::StatusOr<std::string> GitApply(ScratchFolder& folder, const std::string& diff,
                                     const std::string& option) {
  RETURN_IF_ERROR(folder.Put("diff", diff));
  const fs::path files = folder.path() / InFiles("");
  RETURN_IF_ERROR(MakeFolders(files));
  // Inside some repository, git would take the paths to start at that one's top.
  return CaptureOutput({"env", "GIT_CEILING_DIRECTORIES=" + folder.path().native(), "git", "-C",
                        files, "apply", "-z", option, "../diff"},
                       kPatchTimeout);
}

}  // namespace

std::string PatchName(const v1::Patch& patch) {
  return patch.name().empty() ? fs::path(patch.file()).stem().native() : patch.name();
}

absl::StatusOr<std::shared_ptr<const Patches>> Patches::Create(const v1::Study& study,
                                                               const SourceTree& source) {
  std::vector<Patch> wanted;
  for (int i = 0; i < study.parameters_size(); ++i) {
    const v1::Parameter& parameter = study.parameters(i);
    const std::string field = fmt::format("parameters[{}].patch", i);
    if (parameter.has_patch()) {
      wanted.push_back({parameter.name(), true, field, parameter.patch().file()});
    }
    for (int j = 0; j < parameter.patches_size(); ++j) {
      wanted.push_back({parameter.name(), PatchName(parameter.patches(j)),
                        fmt::format("{}es[{}]", field, j), parameter.patches(j).file()});
    }
  }
  auto patches = std::make_shared<Patches>();
  for (const Patch& patch : wanted)
    RETURN_IF_ERROR(AtField(patches->Add(patch, source), patch.field));
  return patches;
}

absl::Status Patches::Add(Patch patch, const SourceTree& source) {
  ASSIGN_OR_RETURN(const std::string saved,
                   source.ReadText(fs::path(patch.file).lexically_normal()));
  saved_diffs_.push_back(saved);
  patch.diff = absl::StrReplaceAll(saved, {{"\r\n", "\n"}, {"\xEF\xBB\xBF", ""}});
  if (!patch.diff.ends_with('\n')) patch.diff += '\n';
  if (RE2::PartialMatch(patch.diff,
                        R"((?m)^(\+\+\+ /dev/null|deleted file|rename from|new mode))")) {
    return BadInput("{} deletes or renames a file or changes its mode; a patch may change and add",
                    patch.file);
  }
  ScratchFolder folder;
  const absl::StatusOr<std::string> listing = GitApply(folder, patch.diff, "--numstat");
  RETURN_IF_ERROR(WithContext(listing.status(), patch.file + " is not a unified diff"));
  for (const absl::string_view row : absl::StrSplit(*listing, '\0', absl::SkipEmpty())) {
    const std::string& path = patch.paths.emplace_back(row.substr(row.rfind('\t') + 1));
    if (!IsPlainRelativePath(path))
      return BadInput("'{}' in {} leaves source_dir", path, patch.file);
    if (source.Find(path) == nullptr) continue;
    ASSIGN_OR_RETURN(originals_[path], source.ReadText(path));
  }
  patches_.push_back(std::move(patch));

  // It may have been written on top of an earlier one, or of all that can be on together.
  const size_t last = patches_.size() - 1;
  absl::Status alone = ApplyInOrder({last}).status();
  std::vector<size_t> stack;
  for (size_t earlier = 0; earlier < last && !alone.ok(); ++earlier) {
    if (patches_[earlier].value == Value(true)) stack.push_back(earlier);
    if (ApplyInOrder({earlier, last}).ok()) return absl::OkStatus();
  }
  stack.push_back(last);
  return alone.ok() || ApplyInOrder(stack).ok() ? absl::OkStatus() : alone;
}

absl::StatusOr<FileTexts> Patches::Apply(const Values& configuration) const {
  std::vector<size_t> chosen;
  for (size_t i = 0; i < patches_.size(); ++i) {
    if (configuration.Includes({{patches_[i].parameter, patches_[i].value}})) chosen.push_back(i);
  }
  if (chosen.empty()) return originals_;
  const std::scoped_lock lock(mutex_);
  if (!results_.contains(chosen)) {
    ASSIGN_OR_RETURN(results_[chosen], ApplyInOrder(chosen));
  }
  return results_[chosen];
}

absl::StatusOr<FileTexts> Patches::ApplyInOrder(const std::vector<size_t>& chosen) const {
  ScratchFolder folder;
  FileTexts files = originals_;
  for (const auto& [path, saved] : files) {
    RETURN_IF_ERROR(folder.Put(InFiles(path), SavedText(saved).text));
  }
  std::string earlier;
  for (const size_t index : chosen) {
    const Patch& patch = patches_[index];
    const absl::Status status = GitApply(folder, patch.diff, "--whitespace=nowarn").status();
    if (!status.ok()) {
      const std::string hint =
          earlier.empty() ? "its paths start at source_dir, as `git diff --relative` writes them"
                          : "a constraint can keep patches apart";
      return AtField(
          BadInput("{} does not apply{}: {}; {}", patch.file, earlier, MessageOf(status), hint),
          patch.field);
    }
    earlier += (earlier.empty() ? " after " : ", ") + patch.file;
    for (const std::string& path : patch.paths) {
      SavedText file(files[path]);
      ASSIGN_OR_RETURN(file.text, ReadFile(folder.path() / InFiles(path)));
      files[path] = file.Saved();
    }
  }
  return files;
}

}  // namespace tuner
