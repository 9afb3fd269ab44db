#include "tuner/init/refresh.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include "common/text/path_glob.h"
#include "common/text/text.h"
#include "tuner/init/study_merge.h"
#include "tuner/source/saved_text.h"

namespace tuner {
namespace {

constexpr const char* kNotesHeading =
    "\n# `tuner init --refresh` reads the lines below, to tell its own lines from yours.\n";
constexpr size_t kMarksOnLine = 12;

std::vector<std::string> Noted(const std::string& text, const std::string& key) {
  const RE2 line(fmt::format(R"((?m)^# init {}: (.*?)[ \t\r]*$)", key), RE2::Latin1);
  std::vector<std::string> values;
  re2::StringPiece unread(text);
  for (std::string value; RE2::FindAndConsume(&unread, line, &value);) values.push_back(value);
  return values;
}

std::string WithoutNotes(std::string text) {
  RE2::GlobalReplace(
      &text,
      RE2(R"((?m)\n?^# `tuner init --refresh` reads.*\n|^# init (kind|only|function|device|wrote): .*\n?)",
          RE2::Latin1),
      "");
  return text;
}

// The file that `init` writes for Triton passes the parameters on to the launches. The rest of that
// file is the user's.
void FollowLaunchKeywords(const fs::path& folder, const Study& study, const Scaffold& fresh,
                          const std::set<std::string>& parameters, Refresh& refresh) {
  static const RE2 block(R"((?ms)^(launch_keywords = \{\n.*?^\}\n))");
  std::string keywords;
  std::string name;
  const auto drafted = std::ranges::find_if(fresh.files, [&](const auto& file) {
    return RE2::PartialMatch(file.second, block, &keywords);
  });
  const std::string commands =
      study.settings.worker().command() + " " + study.settings.measure().command();
  if (drafted == fresh.files.end() || !RE2::PartialMatch(commands, R"(([\w./-]+\.py)\b)", &name))
    return;
  std::vector<std::string> lines = absl::StrSplit(keywords, '\n');
  std::erase_if(lines, [&](const std::string& line) {
    std::string parameter;
    return RE2::FullMatch(line, R"re( +"\w+": "(\w+)",)re", &parameter) &&
           !parameters.contains(parameter);
  });
  keywords = absl::StrJoin(lines, "\n");

  const std::string saved = ReadFile(folder / name).value_or("");
  SavedText file(saved);
  re2::StringPiece present;
  const bool has_block = RE2::PartialMatch(file.text, block, &present);
  if (has_block && present == keywords) return;
  const auto& globs = study.settings.frozen();
  if (!has_block ||
      PathGlobs({globs.begin(), globs.end()}, PathGlobs::Syntax::kSourceRules).Match(name)) {
    RE2::GlobalReplace(&keywords, R"(\s+)", " ");
    refresh.to_do.push_back(fmt::format("{}{}: see that it has {}", name,
                                        has_block ? ", which is frozen" : "", keywords));
    return;
  }
  file.text.replace(present.data() - file.text.data(), present.size(), keywords);
  refresh.before[name] = saved;
  refresh.after[name] = file.Saved();
}

absl::Status RefreshStudy(const fs::path& folder, const std::string& name,
                          const InitRequest& request, const Scaffold& fresh, Refresh& refresh) {
  ASSIGN_OR_RETURN(const Study study, Study::Scan(folder / name));
  ASSIGN_OR_RETURN(const std::string saved, ReadFile(folder / name));
  SavedText file(saved);
  StudyText own(WithoutNotes(file.text));
  if (own.statements.empty() || file.text.find('\0') != std::string::npos)
    return study.file.Locate(BadInput("only a study in the text format can be refreshed"));
  std::set<std::string> marks;
  for (const std::string& line : Noted(file.text, "wrote"))
    marks.merge(std::set<std::string>(absl::StrSplit(line, ' ', absl::SkipEmpty())));

  const std::string& draft = fresh.files.at(name);
  const MergedStudy merged = MergeStudies(study, std::move(own), marks, StudyText(draft));
  file.text = merged.text + NotesOn(request, draft);
  for (const std::string& line : merged.to_do) refresh.to_do.push_back(name + ": " + line);
  if (file.Saved() != saved) {
    refresh.before[name] = saved;
    refresh.after[name] = file.Saved();
  }
  // Such as a header that a new edit includes.
  for (const auto& [path, content] : fresh.files) {
    std::error_code ignored;
    const std::string file_name = fs::path(path).filename();
    if (!path.ends_with(".pb") && !fs::exists(folder / path, ignored) &&
        merged.text.find(file_name) != std::string::npos)
      refresh.after[path] = content;
  }
  FollowLaunchKeywords(folder, study, fresh, merged.parameters, refresh);
  return absl::OkStatus();
}

}  // namespace

InitRequest InitRequest::NotedIn(const std::string& study_text) {
  InitRequest request{.only = Noted(study_text, "only"),
                      .functions = Noted(study_text, "function")};
  // An older study names the command in its first comment.
  RE2::PartialMatch(study_text, RE2(R"(`tuner init (\w[\w-]*)`)", RE2::Latin1), &request.kind);
  for (const std::string& kind : Noted(study_text, "kind")) request.kind = kind;
  for (const std::string& device : Noted(study_text, "device")) request.device = device;
  return request;
}

std::string NotesOn(const InitRequest& request, const std::string& draft) {
  std::string notes = kNotesHeading;
  const auto note = [&](const char* key, const std::string& value) {
    if (!value.empty()) notes += fmt::format("# init {}: {}\n", key, Printable(ValidUtf8(value)));
  };
  note("kind", request.kind);
  for (const std::string& path : request.only) note("only", path);
  for (const std::string& function : request.functions) note("function", function);
  note("device", request.device);
  const std::vector<std::string> marks = MarksOfDraft(StudyText(draft));
  for (size_t i = 0; i < marks.size(); i += kMarksOnLine) {
    const size_t end = std::min(marks.size(), i + kMarksOnLine);
    note("wrote", absl::StrJoin(marks.begin() + i, marks.begin() + end, " "));
  }
  return notes;
}

absl::StatusOr<Refresh> PlanRefresh(const fs::path& folder, const InitRequest& request,
                                    const Scaffold& fresh) {
  Refresh refresh;
  for (const auto& [name, content] : fresh.files) {
    if (std::error_code ignored; name.ends_with(".pb") && fs::exists(folder / name, ignored))
      RETURN_IF_ERROR(RefreshStudy(folder, name, request, fresh, refresh));
  }
  return refresh;
}

}  // namespace tuner
