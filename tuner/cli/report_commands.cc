#include "tuner/cli/report_commands.h"

#include <absl/strings/ascii.h>

#include "common/values/text.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/report/comparison.h"
#include "tuner/report/html.h"
#include "tuner/report/team_files.h"
#include "tuner/source/generated.h"

namespace tuner {
namespace {

Language LanguageOf(const DocumentArguments& arguments) {
  return arguments.language == "zh" ? Language::kChinese : Language::kEnglish;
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

Json ToJson(const Comparison::Pair& pair) {
  const std::optional<double> before_us = pair.BeforeUs();
  const std::optional<double> after_us = pair.AfterUs();
  Json json;
  json["case"] = tuner::ToJson(pair.Either().case_values);
  json["device"] = pair.Either().device_model;
  json["comparable"] = pair.Comparable();
  if (!pair.Comparable()) {
    json["after_case"] = tuner::ToJson(pair.after->case_values);
    json["after_device"] = pair.after->device_model;
  }
  json["before_us"] = OrNull(before_us);
  json["after_us"] = OrNull(after_us);
  json["change_percent"] =
      before_us && after_us ? Json(100 * (*after_us / *before_us - 1)) : Json();
  json["within_noise"] = OrNull(pair.WithinNoise());
  json["metrics"] = Json::object();
  for (const auto& [name, values] : pair.BothMetrics()) {
    json["metrics"][name] = {{"before", OrNull(values.first)}, {"after", OrNull(values.second)}};
  }
  return json;
}

absl::StatusOr<Comparand> FindComparand(const CommonArguments& common,
                                        const CompareArguments& arguments,
                                        const std::string& name) {
  if (std::error_code ignored; fs::exists(name, ignored)) {
    return Comparand::OfProfile(name, ReaderOf(arguments.reader));
  }
  const absl::StatusOr<std::unique_ptr<StoreClient>> store = OpenStore(common, Access::kRead);
  if (!store.ok()) {
    return BadInput("'{}' is no file or folder, and cannot be looked up: {}", name,
                    MessageOf(store.status()));
  }
  return Comparand::OfStored(**store, name, arguments.study);
}

}  // namespace

absl::Status ReportCommand(const CommonArguments& common, const ReportArguments& arguments) {
  const std::string& output = arguments.document.output;
  ASSIGN_OR_RETURN(const bool as_page, WantsPage(output));
  const bool prints = output.empty() && arguments.team_folder.empty();
  if (prints && common.json) {
    return BadInput("--json lists the files written; give --output or --team-files");
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  ASSIGN_OR_RETURN(const auto study,
                   StudyRecord::Load(*store, arguments.study, arguments.device_model));
  ASSIGN_OR_RETURN(
      const ReportSections sections,
      ReportSections::Create(*store, *study, LanguageOf(arguments.document), arguments.cases));
  if (prints) {
    fmt::print("{}", ToMarkedMarkdown(sections.WholeReport(as_page)));
    return absl::OkStatus();
  }
  std::vector<fs::path> written;
  if (!arguments.team_folder.empty()) {
    ASSIGN_OR_RETURN(written, WriteTeamFiles(sections, arguments.team_folder));
  }
  if (!output.empty()) {
    RETURN_IF_ERROR(WriteDocument(sections.WholeReport(as_page), sections.phrases(), output));
    written.emplace_back(output);
  }
  Json json;
  for (const fs::path& path : written) {
    json["written"].push_back(ValidUtf8(path.native()));
    if (!common.json) fmt::print("{}\n", Printable(path.native()));
  }
  if (common.json) PrintJson(json);
  return absl::OkStatus();
}

absl::Status CompareCommand(const CommonArguments& common, const CompareArguments& arguments) {
  const std::string& output = arguments.document.output;
  RETURN_IF_ERROR(WantsPage(output).status());
  ASSIGN_OR_RETURN(const Comparand before, FindComparand(common, arguments, arguments.before));
  ASSIGN_OR_RETURN(const Comparand after, FindComparand(common, arguments, arguments.after));
  ASSIGN_OR_RETURN(const Comparison comparison, Comparison::Of(before, after));
  ASSIGN_OR_RETURN(const Phrases say, Phrases::Load(LanguageOf(arguments.document)));
  if (!output.empty()) RETURN_IF_ERROR(WriteDocument(comparison.ToDocument(say), say, output));
  if (common.json) {
    Json json;
    json["timing_method"] = before.measurements.front().timing_method;
    for (const Comparison::Pair& pair : comparison.pairs) json["cases"].push_back(ToJson(pair));
    PrintJson(json);
  } else {
    fmt::print("{}", output.empty() ? ToMarkdown(comparison.ToDocument(say)) : output + "\n");
  }
  for (const Comparison::Pair& pair : comparison.pairs) {
    if (pair.BeforeUs() && pair.AfterUs()) return absl::OkStatus();
  }
  return NotFound("there are no two times to compare");
}

}  // namespace tuner
