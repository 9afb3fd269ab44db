#include <absl/strings/str_join.h>

#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

void ListReady(bool as_json) {
  std::vector<Row> rows = {{"name", "file"}};
  for (const auto& [name, file] : ReadyStudies()) {
    if (as_json) PrintJson({{"name", name}, {"file", file}});
    rows.push_back({name, file});
  }
  if (!as_json) PrintTable(rows);
}

}  // namespace

absl::Status StudiesCommand(const CommonArguments& common, const StudiesArguments& arguments) {
  if (arguments.ready) {
    ListReady(common.json);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<StudyOverview> studies, ListStudies(common));
  std::vector<Row> rows = {
      {"name", "trials", "cases", "revisions", "updated", "devices", "release"}};
  for (const StudyOverview& overview : studies) {
    if (common.json) PrintJson(ToJson(overview));
    const auto& [study, cases, revisions, devices, release] = overview;
    rows.push_back({study.name(), std::to_string(study.trials()), std::to_string(cases),
                    std::to_string(revisions), FormatDate(study.updated_unix_us()),
                    absl::StrJoin(devices, ", "), release});
  }
  if (!common.json) PrintTable(rows);
  return absl::OkStatus();
}

}  // namespace tuner
