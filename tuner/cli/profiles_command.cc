#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {

absl::Status ProfilesCommand(const CommonArguments& common, const ProfilesOptions& arguments) {
  ASSIGN_OR_RETURN(const std::vector<v1::Trial> trials, WriteProfiles(common, arguments));
  std::vector<Row> rows;
  for (const v1::Trial& trial : trials) {
    const std::string folder = fs::path(arguments.output) / trial.id();
    Json json = ToJson(trial);
    json["folder"] = folder;
    if (common.json) PrintJson(json);
    rows.push_back({folder, trial.baseline() ? "baseline" : NameOf(trial.purpose()),
                    FormatPairs(FromWire(trial.key().case_values())),
                    FormatPairs(FromWire(trial.configuration()))});
  }
  if (!common.json) PrintTable(rows);
  return absl::OkStatus();
}

}  // namespace tuner
