#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

void ShowEvent(const v1::JobEvent& event) {
  if (event.has_step_started()) PrintProgress("== " + event.step_started() + "\n");
  if (event.has_output()) PrintProgress(event.output());
  if (event.has_notice()) PrintNotice(event.notice());
}

void PrintTrial(const v1::Trial& trial, const std::string& workspace, bool as_json) {
  if (as_json) {
    Json json = ToJson(trial);
    if (!workspace.empty()) json["workspace"] = workspace;
    return PrintJson(json);
  }
  std::vector<Row> rows = {
      {"trial", trial.id()},
      {"case", FormatPairs(FromWire(trial.key().case_values()))},
      {"config", FormatPairs(FromWire(trial.configuration()))},
      {"outcome", NameOf(trial.outcome())},
      {"reason", trial.reason()},
      {"time", IsUsableTime(trial.time_us()) ? FormatTime(trial.time_us()) : ""},
      {"workspace", workspace}};
  std::erase_if(rows, [](const Row& row) { return row[1].empty(); });
  PrintTable(rows);
}

}  // namespace

absl::Status TryCommand(const CommonArguments& common, const TryOptions& arguments) {
  TryOptions options = arguments;
  options.on_event = ShowEvent;
  options.on_trial = [&](const v1::Trial& trial, const std::string& workspace) {
    PrintTrial(trial, workspace, common.json);
  };
  return Try(common, options);
}

}  // namespace tuner
