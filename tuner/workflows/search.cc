#include <algorithm>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

// The request over the study's own settings.
absl::StatusOr<SearchOptions> ChooseOptions(const v1::Study& study, const Context& context,
                                            const SearchRequest& request) {
  SearchOptions options{.budget = study.budget(),
                        .strategy = request.strategy.value_or(study.search().strategy()),
                        .seed = request.seed.value_or(study.search().seed()),
                        .keep_no_slower = request.keep_no_slower || study.search().keep_no_slower(),
                        .warm_start = !request.no_warm_start,
                        .command_line = context.command_line};
  if (request.trials) options.budget.set_trials(*request.trials);
  if (request.seconds) options.budget.set_seconds(*request.seconds);
  if (request.target_time_us) options.budget.set_target_time_us(*request.target_time_us);
  if (request.trials_without_gain) {
    options.budget.set_trials_without_gain(*request.trials_without_gain);
  }
  options.wait_seconds = request.runners.wait_seconds.value_or(options.wait_seconds);
  for (const std::string& name : request.retry) {
    ASSIGN_OR_RETURN(const v1::Outcome outcome, ParseOutcome(name));
    options.retry.insert(outcome);
  }
  return options;
}

absl::Status RequireWinnersPass(const SearchSummary& summary) {
  for (const CaseSummary& one : summary.cases) {
    if (one.failed_winners.empty()) continue;
    return NotFound("the winner {} fails on the regression case '{}'",
                    FormatPairs(one.failed_winners.front()), one.study_case.Label());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<SearchReport> Search(const Context& context, const SearchRequest& request) {
  const std::unique_ptr<EventLoop> loop = EventLoop::Create();
  ASSIGN_OR_RETURN(auto study, LoadStudy(context, request.file));
  ASSIGN_OR_RETURN(const SearchOptions options, ChooseOptions(study->settings, context, request));
  ASSIGN_OR_RETURN(std::vector<StudyCase> cases, study->SelectCases(request.cases));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(context, request.runners, *study));
  Planner planner(*study, std::move(cases));
  // A bad study makes no database.
  for (const auto& [runner, device] : runners.devices) {
    RETURN_IF_ERROR(planner.PlansFor(device).status());
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kWrite));

  SearchSummary summary =
      RunSearch(*loop, planner, runners, *store, options, *context.observe(options.budget));
  const auto has_answer = [](const CaseSummary& one) { return one.answer.has_value(); };
  const bool has_results =
      !absl::IsInvalidArgument(summary.ending) && std::ranges::any_of(summary.cases, has_answer);
  if (!absl::IsCancelled(summary.ending) && !has_results) RETURN_IF_ERROR(summary.ending);
  for (const CaseSummary& one : summary.cases) {
    if (one.answer || one.study_case.regression_only) continue;
    summary.ending.Update(
        NotFound("no configuration succeeded; see `tuner trials {}`", study->settings.name()));
  }
  summary.ending.Update(RequireWinnersPass(summary));
  return SearchReport{std::move(study), std::move(summary)};
}

}  // namespace tuner
