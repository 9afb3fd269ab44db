#include <absl/strings/str_join.h>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

void PrintImportJson(const ImportRequest& arguments, const PreparedImport& prepared) {
  const size_t added = prepared.records.trials_size();
  Json json;
  json["study"] = arguments.options.study;
  json["format"] = prepared.format;
  json["dry_run"] = arguments.dry_run;
  json["trials_added"] = added;
  json["already_stored"] = prepared.results - added;
  for (const auto& [outcome, count] : prepared.outcomes) json["outcomes"][NameOf(outcome)] = count;
  json["verified"] = prepared.verified;
  for (const Values& values : prepared.cases) json["cases"].push_back(ToJson(values));
  json["parameters"] = prepared.parameters;
  json["metrics"] = prepared.metrics;
  json["devices"] = prepared.device_models;
  json["time_column"] = prepared.time_column.empty() ? Json() : Json(prepared.time_column);
  json["ignored_columns"] = prepared.ignored_columns;
  json["notes"] = prepared.notes;
  PrintJson(json);
}

void PrintImportText(const ImportRequest& arguments, const PreparedImport& prepared) {
  const size_t added = prepared.records.trials_size();
  const std::string& study = arguments.options.study;
  if (added == 0) {
    fmt::print("Nothing added: '{}' already has all of the file's results\n", study);
  } else {
    fmt::print("{} {} trial{} to '{}'{}\n", arguments.dry_run ? "Would add" : "Added", added,
               added == 1 ? "" : "s", study,
               added == prepared.results
                   ? ""
                   : fmt::format("; it already has the other {}", prepared.results - added));
  }
  std::vector<std::string> outcomes;
  for (const auto& [outcome, count] : prepared.outcomes) {
    outcomes.push_back(fmt::format("{} {}", count, NameOf(outcome)));
  }
  const std::string first_case = FormatPairs(prepared.cases.front());
  const auto listed = [](const auto& items) { return absl::StrJoin(items, ", "); };
  std::vector<Row> rows = {
      {"format", prepared.format},
      {"outcomes", listed(outcomes)},
      {"verified", prepared.verified > 0 ? std::to_string(prepared.verified)
                                         : "none: the file does not say that any was checked"},
      {"device", listed(prepared.device_models)},
      prepared.cases.size() == 1
          ? Row{"case", first_case.empty() ? "none" : first_case}
          : Row{"cases", fmt::format("{}, such as {}", prepared.cases.size(), first_case)},
      {"parameters", listed(prepared.parameters)},
      {"time", prepared.time_column},
      {"metrics", listed(prepared.metrics)},
      {"ignored", listed(prepared.ignored_columns)}};
  std::erase_if(rows, [](const Row& row) { return row[1].empty(); });
  PrintTable(rows, "  ");
}

}  // namespace

absl::Status ImportCommand(const CommonArguments& common, const ImportRequest& arguments) {
  ASSIGN_OR_RETURN(const PreparedImport prepared, Import(common, arguments));
  for (const std::string& note : prepared.notes) PrintNotice(note);
  (common.json ? PrintImportJson : PrintImportText)(arguments, prepared);
  return absl::OkStatus();
}

}  // namespace tuner
