#include "tuner/report/team_files.h"

#include <fcntl.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/report/tiling_notes.h"
#include "tuner/source/generated.h"

namespace tuner {
namespace {

// Plain `msprof` writes an op_statistic too, and its folder has another name.
bool IsTimedByTorchNpu(const StudyRecord& study, const v1::Trial& trial) {
  const std::string& method = trial.timing_method();
  if (method != "op_statistic" && method != "kernel_details") return false;
  const auto keeps = [&](const char* folder) {
    return std::ranges::any_of(trial.profile_files(), [&](const v1::FileEntry& file) {
      return file.path().find(folder) != std::string::npos;
    });
  };
  const std::string& command = study.SearchOf(trial).study().measure().command();
  return keeps("ASCEND_PROFILER_OUTPUT") ||
         (!keeps("mindstudio_profiler_output") && command.find("msprof") == std::string::npos);
}

bool IsTimedByTorchNpu(const StudyRecord& study) {
  bool any = false;
  for (const CaseRecord& one : study.cases) {
    if (!one.after || one.after->typical == nullptr) continue;
    // The first timing of the key is the baseline's, whose files are kept.
    if (!IsTimedByTorchNpu(study, *one.answered->trials.front())) return false;
    any = true;
  }
  return any;
}

std::string CommandFor(const StudyRecord& study, const fs::path& folder) {
  std::string command = fmt::format("tuner report {} --team-files {}", ShellWord(study.name),
                                    ShellWord(folder.native()));
  if (!study.other_models.empty()) command += " --device " + ShellWord(study.device_model);
  return command;
}

// A team file names its study in the command that makes it.
absl::Status RefuseToReplaceAnothers(const StudyRecord& study, const fs::path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  std::string owner;
  if (!RE2::PartialMatch(text, "tuner report (.+?) --team-files", &owner) ||
      owner == Prose(ShellWord(study.name)).Text()) {
    return absl::OkStatus();
  }
  return BadInput("{} is of the study {}, and would be lost; give each study a folder of its own",
                  file.native(), owner);
}

// Content by file name, in the order in which to list them.
std::vector<std::pair<std::string, Document>> TeamDocuments(const ReportSections& sections,
                                                            const fs::path& folder) {
  const StudyRecord& study = sections.study();
  const Phrases& say = sections.phrases();
  std::vector<std::pair<std::string, Document>> files;
  const auto begin = [&](const std::string& file, const char* title,
                         const Prose& subject) -> Document& {
    Document document{.title = say(title, {{"name", subject}})};
    document.Add(say("generated", {{"command", CommandFor(study, folder)},
                                   {"notes", Prose::Link(std::string(kNotesFile))}}));
    return files.emplace_back(file, std::move(document)).second;
  };
  // An imported study's name was never checked.
  std::string op = study.name;
  RE2::GlobalReplace(&op, R"([^\w.[:^ascii:]-])", "_");
  const std::string timed =
      op + (IsTimedByTorchNpu(study) ? "_torch_npu_profiler_report" : "_performance_report");

  for (const auto& [ending, title] :
       {std::pair(".md", "title_performance"), std::pair("_POST.md", "title_post")}) {
    Document& document = begin(timed + ending, title, study.name);
    sections.AddConclusion(document);
    sections.AddSetup(document);
    sections.AddReference(document, &CaseRecord::after);
    sections.AddOtherKernels(document);
  }
  Document& pre = begin(timed + "_PRE.md", "title_pre", study.name);
  sections.AddReference(pre, &CaseRecord::before);
  sections.AddSetup(pre);

  Document& merged = begin(timed + "_MERGED.md", "title_merged", study.name);
  sections.AddConclusion(merged);
  sections.AddBeforeAndAfter(merged);
  sections.AddRewrites(merged, /*as_page=*/false);
  merged.Add(say("merged_from", {{"pre", Prose::Link(timed + "_PRE.md")},
                                 {"post", Prose::Link(timed + "_POST.md")}}));

  Document& baseline = begin(op + "_baseline_report.md", "title_baseline", study.name);
  sections.AddReference(baseline, &CaseRecord::before);
  sections.AddSetup(baseline);
  sections.AddBaselines(baseline);

  Document& optimised = begin(op + "_optim_report.md", "title_optim", study.name);
  sections.AddConclusion(optimised);
  sections.AddSetup(optimised);
  sections.AddBeforeAndAfter(optimised);
  sections.AddRewrites(optimised, /*as_page=*/false);
  sections.AddEachRewrite(optimised);
  sections.AddCases(optimised, /*as_page=*/false);

  AddSearchSummary(sections, begin("TILING_SEARCH.md", "title_search", study.name));
  const std::vector<std::string> explorations = ExplorationFiles(study);
  for (const CaseRecord& one : study.cases) {
    const Prose subject = sections.NameOfCase(one);
    AddExploration(sections, one, begin(explorations[one.index], "title_exploration", subject));
  }
  return files;
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> WriteTeamFiles(const ReportSections& sections,
                                                     const fs::path& folder) {
  const auto documents = TeamDocuments(sections, folder);
  std::error_code ignored;
  for (const auto& [name, document] : documents) {
    if (!fs::exists(folder / name, ignored)) continue;
    if (!IsReport(folder / name)) {
      return BadInput("{} was not written by tuner, and would be lost; move its text into {}",
                      (folder / name).native(), (folder / kNotesFile).native());
    }
    RETURN_IF_ERROR(RefuseToReplaceAnothers(sections.study(), folder / name));
  }
  RETURN_IF_ERROR(MakeFolders(folder));
  std::vector<fs::path> written;
  for (const auto& [name, document] : documents) {
    RETURN_IF_ERROR(
        WriteFileAtomically(written.emplace_back(folder / name), ToMarkedMarkdown(document)));
  }
  const fs::path notes = folder / kNotesFile;
  if (!fs::exists(fs::symlink_status(notes, ignored))) {
    const Phrases& say = sections.phrases();
    ASSIGN_OR_RETURN(const Descriptor file, OpenFile(notes, O_WRONLY | O_CREAT | O_EXCL));
    RETURN_IF_ERROR(WriteAll(file, ToMarkdown({say("title_notes"), {say("notes_text")}}), notes));
    written.push_back(notes);
  }
  return written;
}

}  // namespace tuner
