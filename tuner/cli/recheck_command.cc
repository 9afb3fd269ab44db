#include <set>

#include "common/values/pairs.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

std::string ResultOf(const Rechecked& now) {
  if (!now.failure.empty()) return "REGRESSION: " + now.failure;
  if (now.slower_than_before) return "REGRESSION: slower";
  return now.slower_than_baseline ? "REGRESSION: slower than the baseline" : "ok";
}

void PrintRecheckText(const std::vector<RecheckSummary::Line>& lines, bool several_models) {
  std::vector<Row> rows = {{"case", "before", "now", "change", "baseline now", "result", "winner"}};
  for (const auto& [summary, earlier, now] : lines) {
    rows.push_back(
        {summary.study_case.Label() + (several_models ? " on " + summary.device_model : ""),
         FormatTimeIfAny(earlier.time_us), FormatTimeIfAny(now.time_us),
         FormatChange(now.time_us, earlier.time_us), FormatTimeIfAny(now.baseline_time_us),
         ResultOf(now), FormatPairs(earlier.configuration)});
  }
  PrintTable(rows);
}

void PrintRecheckJson(const RecheckSummary& recheck) {
  Json json = {{"study", recheck.study},
               {"revision", recheck.revision},
               {"release", TextOrNull(recheck.release)},
               {"regressions", recheck.regressions}};
  for (const auto& [summary, earlier, now] : recheck.lines) {
    json["cases"].push_back({{"case", ToJson(summary.study_case.values)},
                             {"name", summary.study_case.name},
                             {"device", summary.device_model},
                             {"config", ToJson(earlier.configuration)},
                             {"before_revision", earlier.revision},
                             {"before_time_us", TimeOrNull(earlier.time_us)},
                             {"time_us", TimeOrNull(now.time_us)},
                             {"baseline_time_us", TimeOrNull(now.baseline_time_us)},
                             {"outcome", now.failure.empty() ? "ok" : now.failure},
                             {"regressed", now.regressed()}});
  }
  PrintJson(json);
}

}  // namespace

absl::Status RecheckCommand(const CommonArguments& common, const RecheckOptions& arguments) {
  ASSIGN_OR_RETURN(const RecheckSummary summary, Recheck(common, arguments));
  std::set<std::string> revisions;
  for (const RecheckSummary::Line& line : summary.lines) {
    const EarlierWinner& earlier = line.earlier;
    if (earlier.time_us > 0 && earlier.revision != summary.revision)
      revisions.insert(earlier.revision);
  }
  if (!summary.release.empty()) {
    common.notify(fmt::format("compared with release {}; --latest takes the work in progress",
                              summary.release));
  } else if (!revisions.empty() && arguments.against.empty()) {
    common.notify(fmt::format("compared with the revision {}; --against names another",
                              Listed({revisions.begin(), revisions.end()})));
  }
  common.json ? PrintRecheckJson(summary) : PrintRecheckText(summary.lines, summary.several_models);
  if (summary.regressions == 0) return absl::OkStatus();
  return NotFound("{} of {} winners have regressed; `tuner search` may find better ones",
                  summary.regressions, summary.lines.size());
}

}  // namespace tuner
