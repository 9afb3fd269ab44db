#include <absl/strings/str_join.h>

#include <set>

#include "common/values/wire.h"
#include "store/service/store_client.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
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
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store->ListStudies());
  std::vector<Row> rows = {{"name", "trials", "cases", "revisions", "updated", "devices"}};
  for (const v1::StudySummary& study : studies) {
    v1::ListKeysRequest request;
    request.set_study(study.name());
    ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> keys, store->ListKeys(request));
    std::set<std::string> cases;
    std::set<std::string> revisions;
    std::set<std::string> devices;
    for (const v1::KeySummary& summary : keys) {
      cases.insert(FromWire(summary.key().case_values()).Identity());
      revisions.insert(summary.key().revision());
      devices.insert(summary.key().device_model());
    }
    const std::string updated = FormatDate(study.updated_unix_us());
    if (common.json) {
      PrintJson({{"name", study.name()},
                 {"trials", study.trials()},
                 {"cases", cases.size()},
                 {"revisions", revisions.size()},
                 {"updated", updated},
                 {"devices", devices}});
    }
    rows.push_back({study.name(), std::to_string(study.trials()), std::to_string(cases.size()),
                    std::to_string(revisions.size()), updated, absl::StrJoin(devices, ", ")});
  }
  if (!common.json) PrintTable(rows);
  return absl::OkStatus();
}

}  // namespace tuner
