#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/values/text.h"
#include "common/values/wire.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/export/code.h"
#include "tuner/export/t4.h"
#include "tuner/study/cases_file.h"

namespace tuner {
namespace {

absl::StatusOr<std::string> ChooseFormat(const ExportArguments& arguments, bool as_json) {
  if (!arguments.format.empty()) return arguments.format;
  if (arguments.output.empty() && as_json) return "json";
  const std::string name = absl::AsciiStrToLower(arguments.output);
  for (const auto& [ending, format] : {std::pair(".h", "cpp"),
                                       {".hpp", "cpp"},
                                       {".hh", "cpp"},
                                       {".py", "python"},
                                       {".t4.json", "t4"},
                                       {".t4", "t4"},
                                       {".json", "json"},
                                       {".csv", "csv"}}) {
    if (name.ends_with(ending)) return format;
  }
  return BadInput(
      "give --format ({}), or an --output that ends in .h, .py, .json, .csv or .t4.json",
      absl::StrJoin(ExportFormats(), ", "));
}

std::string WriteJson(const ExportTable& table) {
  const auto configuration_at = [&](std::optional<size_t> place) {
    return place ? ToJson(table.configurations[*place]) : Json();
  };
  Json json = {{"study", table.study},
               {"revision", table.revision},
               {"device", table.device_model},
               {"toolchain", table.toolchain},
               {"baseline", configuration_at(table.baseline)}};
  for (const ExportTable::Row& row : table.rows) {
    json["cases"].push_back({{"case", ToJson(row.case_values)},
                             {"config", configuration_at(row.configuration)},
                             {"time_us", TimeOrNull(row.time_us)},
                             {"match", row.time_us > 0 ? "exact" : "inferred"},
                             {"verified", row.verified},
                             {"stale", row.stale},
                             {"exact_only", row.exact_only},
                             {"baseline", configuration_at(row.baseline)},
                             {"revision", row.key.revision()}});
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string WriteCsv(const ExportTable& table) {
  Values columns;
  for (const ExportTable::Row& row : table.rows) columns.SetAll(row.case_values);
  columns.SetAll(table.configurations.front());
  Row header = columns.Names();
  header.insert(header.end(), {"time_us", "verified", "stale", "device", "study", "revision"});
  std::string text = CsvLine(header);
  for (const ExportTable::Row& row : table.rows) {
    Values values = row.case_values;
    values.SetAll(table.configurations[row.configuration]);
    Row cells;
    for (const auto& [name, unused] : columns)
      cells.push_back(values.Find(name) != nullptr ? ToText(*values.Find(name)) : "");
    cells.insert(cells.end(),
                 {row.time_us > 0 ? ToText(row.time_us) : "", ToText(row.verified),
                  ToText(row.stale), table.device_model, table.study, row.key.revision()});
    text += CsvLine(cells);
  }
  return text;
}

// T4 is a format of whole searches, so it gets every trial behind the table's rows.
absl::StatusOr<std::string> WriteTrials(const Catalogue& catalogue, const ExportTable& table) {
  std::vector<v1::Trial> trials;
  for (const ExportTable::Row& row : table.rows) {
    v1::ListTrialsRequest request;
    *request.mutable_key() = row.key;
    request.set_with_samples(true);
    RETURN_IF_ERROR(catalogue.store->ForEachTrial(
        request, [&](const auto& trial) { trials.push_back(trial); }));
  }
  return WriteT4(catalogue.current, trials);
}

absl::StatusOr<std::string> Write(const std::string& format, const Catalogue& catalogue,
                                  const ExportTable& table, const std::string& name_space) {
  if (format == "cpp") return WriteCppHeader(table, name_space);
  if (format == "python") return WritePythonModule(table);
  if (format == "t4") return WriteTrials(catalogue, table);
  return format == "json" ? WriteJson(table) : WriteCsv(table);
}

}  // namespace

std::vector<std::string> ExportFormats() { return {"cpp", "python", "json", "csv", "t4"}; }

absl::Status ExportCommand(const CommonArguments& common, const ExportArguments& arguments) {
  ASSIGN_OR_RETURN(const std::string format, ChooseFormat(arguments, common.json));
  const fs::path folder = fs::path(arguments.output).parent_path();
  if (std::error_code ignored; !folder.empty() && !fs::is_directory(folder, ignored)) {
    return BadInput("--output: there is no folder {}", folder.native());
  }
  Catalogue::Query query{ValidUtf8(arguments.study), ValidUtf8(arguments.device_model)};
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(common, arguments.study_file, query.study));
  query.on_disk = study.get();
  ExportOptions options{.selectors = arguments.cases,
                        .size = arguments.size,
                        .allow_stale = arguments.allow_stale,
                        .allow_unverified = arguments.allow_unverified};
  if (!arguments.inferred_cases_file.empty()) {
    ASSIGN_OR_RETURN(options.inferred_cases, ReadAskedCases(arguments.inferred_cases_file));
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(*store, query));
  ASSIGN_OR_RETURN(const ExportTable table, MakeExportTable(catalogue, options));
  ASSIGN_OR_RETURN(const std::string text, Write(format, catalogue, table, arguments.name_space));
  std::ranges::for_each(table.notices, PrintNotice);
  if (arguments.output.empty()) {
    fmt::print("{}", text);
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(WriteFileAtomically(arguments.output, text));
  if (common.json) {
    PrintJson({{"written", arguments.output},
               {"format", format},
               {"cases", table.rows.size()},
               {"configurations", table.configurations.size()}});
  } else {
    fmt::print("wrote {} for {}\n", Printable(arguments.output),
               Counted(table.rows.size(), "case"));
  }
  return absl::OkStatus();
}

}  // namespace tuner
