#include <algorithm>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "tuner/workflows/heartbeat.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

// The request over the study's own settings.
absl::StatusOr<SearchOptions> ChooseOptions(const Study& loaded, const Context& context,
                                            const SearchRequest& request) {
  const v1::Study& study = loaded.settings;
  const bool has_own_trials = request.trials || loaded.file.proto().budget().has_trials();
  SearchOptions options{.budget = study.budget(),
                        .strategy = request.strategy.value_or(study.search().strategy()),
                        .seed = request.seed.value_or(study.search().seed()),
                        .keep_no_slower = request.keep_no_slower || study.search().keep_no_slower(),
                        .warm_start = !request.no_warm_start,
                        .may_settle = !has_own_trials,
                        .command_line = context.command_line};
  if (request.total_trials) {
    options.budget.set_total_trials(*request.total_trials);
    if (!has_own_trials) options.budget.set_trials(*request.total_trials);
  }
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

// Each case that is searched takes at least one trial. Says how many were left out, the lightest.
size_t LeaveOutCasesBeyond(const v1::Budget& budget, std::vector<StudyCase>& cases) {
  size_t left_out = 0;
  const auto searched = [](const StudyCase& one) { return !one.regression_only; };
  while (budget.has_total_trials() &&
         std::cmp_greater(std::ranges::count_if(cases, searched), budget.total_trials())) {
    const auto lightest = std::ranges::min_element(
        cases.rbegin(), cases.rend(), {},
        [](const StudyCase& one) { return std::pair(one.regression_only, one.weight); });
    cases.erase(std::next(lightest).base());
    ++left_out;
  }
  return left_out;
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
  ASSIGN_OR_RETURN(const SearchOptions options, ChooseOptions(*study, context, request));
  ASSIGN_OR_RETURN(std::vector<StudyCase> cases, study->SelectCases(request.cases));
  const size_t left_out = LeaveOutCasesBeyond(options.budget, cases);
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(context, request.runners, *study));
  Planner planner(*study, std::move(cases));
  // A bad study makes no database.
  for (const auto& [runner, device] : runners.devices) {
    RETURN_IF_ERROR(planner.PlansFor(device).status());
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kWrite));

  if (left_out > 0) {
    context.notify(fmt::format(
        "there are fewer trials than cases, so the {} with the least weight are not searched",
        left_out));
  }
  SearchSummary summary = RunWatchedSearch(context, *loop, planner, runners, *store, options);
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
