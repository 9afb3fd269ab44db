#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/answers/recheck.h"
#include "tuner/apply/application.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/cli/retiming.h"

namespace tuner {
namespace {

// By device model.
using Winners = std::map<std::string, RecheckPlan>;

struct Line {
  CaseSummary summary;
  EarlierWinner earlier;
  Rechecked now;
};

absl::StatusOr<Winners> FindWinners(const StoreClient& store, const Study& study,
                                    const std::vector<StudyCase>& cases, const Runners& runners) {
  std::set<std::string> models;
  for (const auto& [runner, device] : runners.devices) models.insert(device.model());
  ASSIGN_OR_RETURN(const std::optional<Values> applied, AppliedConfiguration(store, study));
  Winners winners;
  absl::Status why_none = NotFound("none of these cases has a winner yet; run `tuner search`");
  for (const std::string& model : models) {
    const absl::StatusOr<Catalogue> catalogue =
        Catalogue::Read(store, {study.settings.name(), model, &study});
    if (absl::IsNotFound(catalogue.status())) {
      why_none = NotFound("{}; an import is rechecked on the model that its --device names",
                          MessageOf(catalogue.status()));
      continue;
    }
    RETURN_IF_ERROR(catalogue.status());
    ASSIGN_OR_RETURN(auto of_model, PlanRecheck(*catalogue, cases, applied));
    if (of_model.empty()) continue;
    for (const StudyCase& one : cases) {
      if (!of_model.contains(one.values.Identity()))
        PrintNotice(fmt::format("'{}' has no winner on {} to recheck", one.Label(), model));
    }
    winners[model] = std::move(of_model);
  }
  if (winners.empty()) return why_none;
  return winners;
}

absl::StatusOr<std::vector<Line>> Compare(const StoreClient& store, const Study& study,
                                          const Winners& winners,
                                          const std::vector<CaseSummary>& summaries,
                                          double threshold) {
  std::vector<Line> lines;
  Catalogue after;
  for (const CaseSummary& summary : summaries) {
    if (after.current.device_model() != summary.device_model) {
      ASSIGN_OR_RETURN(after,
                       Catalogue::Read(store, {study.settings.name(), summary.device_model}));
    }
    const v1::Verdict verdict = summary.answer.value_or(Choice()).verdict.value_or(v1::Verdict());
    for (const EarlierWinner& earlier :
         winners.at(summary.device_model).at(summary.study_case.values.Identity())) {
      ASSIGN_OR_RETURN(const Rechecked now,
                       CompareWithEarlier(after, summary.study_case, earlier, verdict, threshold));
      lines.push_back({summary, earlier, now});
    }
  }
  return lines;
}

std::string ResultOf(const Rechecked& now) {
  if (!now.failure.empty()) return "REGRESSION: " + now.failure;
  if (now.slower_than_before) return "REGRESSION: slower";
  return now.slower_than_baseline ? "REGRESSION: slower than the baseline" : "ok";
}

void PrintAsText(const std::vector<Line>& lines, bool several_models) {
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

void PrintAsJson(const Study& study, const std::vector<Line>& lines, size_t regressions) {
  Json json = {
      {"study", study.settings.name()}, {"revision", study.revision}, {"regressions", regressions}};
  for (const auto& [summary, earlier, now] : lines) {
    json["cases"].push_back({{"case", ToJson(summary.study_case.values)},
                             {"name", summary.study_case.name},
                             {"device", summary.device_model},
                             {"config", ToJson(earlier.configuration)},
                             {"before_time_us", TimeOrNull(earlier.time_us)},
                             {"time_us", TimeOrNull(now.time_us)},
                             {"baseline_time_us", TimeOrNull(now.baseline_time_us)},
                             {"outcome", now.failure.empty() ? "ok" : now.failure},
                             {"regressed", now.regressed()}});
  }
  PrintJson(json);
}

}  // namespace

absl::Status RecheckCommand(const CommonArguments& common, const RecheckArguments& arguments) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.file));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(arguments.cases));
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(common, Access::kWrite, study->settings.name()));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(common, arguments.runners, *study));
  ASSIGN_OR_RETURN(const Winners winners, FindWinners(*store, *study, cases, runners));
  SearchOptions options{.purpose = v1::PURPOSE_RECHECK};
  for (const auto& [model, of_model] : winners) {
    for (const auto& [identity, of_case] : of_model) {
      std::ranges::transform(of_case, std::back_inserter(options.entrants[model][identity]),
                             &EarlierWinner::configuration);
    }
  }
  ASSIGN_OR_RETURN(const std::vector<CaseSummary> summaries,
                   RunEntrants(common, arguments.runners, *study, runners, *store, options));

  ASSIGN_OR_RETURN(const std::vector<Line> lines,
                   Compare(*store, *study, winners, summaries, arguments.threshold_percent / 100));
  const size_t regressions =
      std::ranges::count_if(lines, [](const Line& line) { return line.now.regressed(); });
  common.json ? PrintAsJson(*study, lines, regressions) : PrintAsText(lines, winners.size() > 1);
  if (regressions == 0) return absl::OkStatus();
  return NotFound("{} of {} winners have regressed; `tuner search` may find better ones",
                  regressions, lines.size());
}

}  // namespace tuner
