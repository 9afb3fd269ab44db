#include <algorithm>

#include "common/records/outcome.h"
#include "common/tables/csv_table.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

using Trials = std::vector<v1::Trial>;

constexpr size_t kShortId = 8;

void PrintAsCsv(const Trials& trials) {
  // Older revisions may have other parameters, so the columns are those of all trials.
  Values columns;
  for (const v1::Trial& trial : trials) columns.SetAll(FromWire(trial.key().case_values()));
  for (const v1::Trial& trial : trials) columns.SetAll(FromWire(trial.configuration()));
  Row header = {"id",       "finished", "purpose",  "outcome", "time_us",
                "verified", "device",   "revision", "label",   "reason"};
  for (const auto& [name, value] : columns) {
    header.push_back(std::ranges::count(header, name) > 0 ? "value." + name : name);
  }
  fmt::print("{}", CsvLine(header));
  for (const v1::Trial& trial : trials) {
    Row row = {trial.id(),
               FormatDate(trial.finished_unix_us()),
               NameOf(trial.purpose()),
               NameOf(trial.outcome()),
               IsUsableTime(trial.time_us()) ? ToText(trial.time_us()) : "",
               ToText(trial.checked()),
               trial.key().device_model(),
               trial.key().revision(),
               trial.label(),
               trial.reason()};
    Values values = FromWire(trial.key().case_values());
    values.SetAll(FromWire(trial.configuration()));
    for (const auto& column : columns) {
      const Value* value = values.Find(column.name);
      row.push_back(value == nullptr ? "" : ToText(*value));
    }
    fmt::print("{}", CsvLine(row));
  }
}

std::string Remarks(const v1::Trial& trial) {
  std::string remarks = trial.baseline() ? "baseline " : "";
  if (trial.has_step()) {
    remarks += fmt::format("{} from {} ", trial.step().kept() ? "kept" : "rolled back",
                           FormatPairs(FromWire(trial.step().changed_from())));
  }
  if (!trial.label().empty()) remarks += "[" + trial.label() + "] ";
  return remarks + trial.reason();
}

void PrintAsTable(const Trials& trials) {
  std::vector<Row> rows = {
      {"id", "purpose", "outcome", "time", "revision", "device", "case", "configuration", ""}};
  for (const v1::Trial& trial : trials) {
    const char* bound = trial.outcome() == v1::OUTCOME_TOO_SLOW ? ">" : "";
    rows.push_back({trial.id().substr(0, kShortId), NameOf(trial.purpose()),
                    NameOf(trial.outcome()),
                    IsUsableTime(trial.time_us()) ? bound + FormatTime(trial.time_us()) : "-",
                    trial.key().revision().substr(0, kShortId), trial.key().device_model(),
                    FormatPairs(FromWire(trial.key().case_values())),
                    FormatPairs(FromWire(trial.configuration())), Remarks(trial)});
  }
  // The case, device and revision are shown only where they tell trials apart.
  for (const size_t column : {6, 5, 4}) {
    const auto as_first = [&](const Row& row) { return row[column] == rows[1][column]; };
    if (!std::all_of(rows.begin() + 1, rows.end(), as_first)) continue;
    for (Row& row : rows) row.erase(row.begin() + column);
  }
  PrintTable(rows);
}

absl::Status PrintLog(const CommonArguments& common, const TrialsArguments& arguments) {
  ASSIGN_OR_RETURN(const v1::LoggedTrial logged, ReadLog(common, arguments.study, *arguments.log));
  if (common.json) {
    Json json = ToJson(logged.trial());
    json["log"] = logged.log();
    PrintJson(json);
  } else {
    const std::string text = logged.log().empty() ? logged.trial().reason() + "\n" : logged.log();
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TrialsCommand(const CommonArguments& common, const TrialsArguments& arguments) {
  if (arguments.log) return PrintLog(common, arguments);
  Trials trials;
  RETURN_IF_ERROR(ListTrials(common, arguments, [&](const v1::Trial& trial) {
    common.json ? PrintJson(ToJson(trial)) : trials.push_back(trial);
  }));
  if (!common.json) (arguments.csv ? PrintAsCsv : PrintAsTable)(trials);
  return absl::OkStatus();
}

}  // namespace tuner
