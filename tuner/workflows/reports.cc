#include "tuner/workflows/reports.h"

#include <absl/strings/ascii.h>
#include "tuner/report/html.h"
#include "tuner/report/team_files.h"
#include "tuner/source/generated.h"
#include "tuner/workflows/rounds.h"

namespace tuner {
namespace {

Language LanguageOf(const DocumentOptions& options) {
  return options.language == "zh" ? Language::kChinese : Language::kEnglish;
}

// Refuses a file that is neither Markdown nor HTML.
absl::StatusOr<bool> WantsPage(const fs::path& output) {
  if (output.filename() == kNotesFile) {
    return BadInput("{} is for your own notes, and is never overwritten", output.native());
  }
  const std::string extension = absl::AsciiStrToLower(output.extension().native());
  if (extension == ".html" || extension == ".htm") return true;
  if (output.empty() || extension == ".md" || extension == ".markdown") return false;
  return BadInput("{}: the name must end in .md or .html, which chooses the format",
                  output.native());
}

absl::Status WriteDocument(const Document& document, const Phrases& say, const fs::path& output) {
  ASSIGN_OR_RETURN(const bool as_page, WantsPage(output));
  ASSIGN_OR_RETURN(const std::string text,
                   as_page ? ToHtml(document, say) : ToMarkedMarkdown(document));
  if (output.has_parent_path()) RETURN_IF_ERROR(MakeFolders(output.parent_path()));
  return WriteFileAtomically(output, text);
}

absl::StatusOr<std::optional<RoundHistory>> RoundsOfWorkingCopy(const Context& context,
                                                                const ReportOptions& options) {
  const bool is_named = !options.study_file.empty();
  absl::StatusOr<RoundHistory> history = ListRounds(context, is_named ? options.study_file : ".");
  if (history.ok() && history->Original()->study().name() == options.study) return *history;
  if (!is_named) return std::nullopt;
  RETURN_IF_ERROR(history.status());
  return BadInput("{} is the study '{}', not '{}'", options.study_file,
                  history->Original()->study().name(), options.study);
}

absl::StatusOr<Comparand> FindComparand(const Context& context, const CompareOptions& options,
                                        const std::string& name) {
  if (std::error_code ignored; fs::exists(name, ignored)) {
    return Comparand::OfProfile(name, options.reader.ToReader());
  }
  const auto store = OpenStore(context, Access::kRead);
  if (!store.ok()) {
    return BadInput("'{}' is no file or folder, and cannot be looked up: {}", name,
                    MessageOf(store.status()));
  }
  return Comparand::OfStored(**store, name, options.study);
}

}  // namespace

absl::StatusOr<ReportSummary> Report(const Context& context, const ReportOptions& options) {
  const std::string& output = options.document.output;
  ASSIGN_OR_RETURN(const bool as_page, WantsPage(output));
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(auto rounds, RoundsOfWorkingCopy(context, options));
  ASSIGN_OR_RETURN(const auto study, StudyRecord::Load(*store, options.study, options.device_model,
                                                       std::move(rounds)));
  ASSIGN_OR_RETURN(
      ReportSections sections,
      ReportSections::Create(*store, *study, LanguageOf(options.document), options.cases));
  std::vector<std::unique_ptr<StudyRecord>> others;
  for (const std::string& name : options.beside) {
    ASSIGN_OR_RETURN(others.emplace_back(),
                     StudyRecord::Load(*store, name, study->device_model, std::nullopt));
    RETURN_IF_ERROR(sections.SetBeside(*others.back()));
  }
  if (output.empty() && options.team_folder.empty()) {
    return ReportSummary{.markdown = ToMarkedMarkdown(sections.WholeReport(as_page))};
  }
  std::vector<fs::path> written;
  if (!options.team_folder.empty()) {
    ASSIGN_OR_RETURN(written, WriteTeamFiles(sections, options.team_folder));
  }
  if (!output.empty()) {
    RETURN_IF_ERROR(WriteDocument(sections.WholeReport(as_page), sections.phrases(), output));
    written.emplace_back(output);
  }
  return ReportSummary{.written = written};
}

absl::StatusOr<CompareSummary> Compare(const Context& context, const CompareOptions& options) {
  const std::string& output = options.document.output;
  RETURN_IF_ERROR(WantsPage(output).status());
  ASSIGN_OR_RETURN(const Comparand before, FindComparand(context, options, options.before));
  ASSIGN_OR_RETURN(const Comparand after, FindComparand(context, options, options.after));
  CompareSummary summary{before.measurements.front().timing_method};
  ASSIGN_OR_RETURN(summary.comparison, Comparison::Of(before, after));
  ASSIGN_OR_RETURN(const Phrases say, Phrases::Load(LanguageOf(options.document)));
  const Document document = summary.comparison.ToDocument(say);
  if (!output.empty()) RETURN_IF_ERROR(WriteDocument(document, say, output));
  summary.markdown = ToMarkdown(document);
  const auto has_both = [](const auto& pair) { return pair.BeforeUs() && pair.AfterUs(); };
  if (std::ranges::none_of(summary.comparison.pairs, has_both))
    summary.ending = NotFound("there are no two times to compare");
  return summary;
}

}  // namespace tuner
