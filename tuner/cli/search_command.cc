#include <algorithm>

#include "common/records/outcome.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/progress.h"
#include "tuner/cli/summary.h"

namespace tuner {
namespace {

// The command line over the study's own settings.
absl::StatusOr<SearchOptions> ChooseOptions(const v1::Study& study, const CommonArguments& common,
                                            const SearchArguments& arguments) {
  SearchOptions options{
      .budget = study.budget(),
      .strategy = arguments.strategy.value_or(study.search().strategy()),
      .seed = arguments.seed.value_or(study.search().seed()),
      .keep_no_slower = arguments.keep_no_slower || study.search().keep_no_slower(),
      .warm_start = !arguments.no_warm_start,
      .command_line = common.command_line};
  if (arguments.trials) options.budget.set_trials(*arguments.trials);
  if (arguments.seconds) options.budget.set_seconds(*arguments.seconds);
  if (arguments.target_time_us) options.budget.set_target_time_us(*arguments.target_time_us);
  if (arguments.trials_without_gain) {
    options.budget.set_trials_without_gain(*arguments.trials_without_gain);
  }
  options.wait_seconds = arguments.runners.wait_seconds.value_or(options.wait_seconds);
  for (const std::string& name : arguments.retry) {
    ASSIGN_OR_RETURN(const v1::Outcome outcome, ParseOutcome(name));
    options.retry.insert(outcome);
  }
  return options;
}

}  // namespace

absl::Status SearchCommand(const CommonArguments& common, const SearchArguments& arguments) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.file));
  ASSIGN_OR_RETURN(const SearchOptions options, ChooseOptions(study->settings, common, arguments));
  ASSIGN_OR_RETURN(std::vector<StudyCase> cases, study->SelectCases(arguments.cases));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(common, arguments.runners, *study));
  Planner planner(*study, std::move(cases));
  // A bad study makes no database.
  for (const auto& [runner, device] : runners.devices) {
    RETURN_IF_ERROR(planner.PlansFor(device).status());
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kWrite));

  const SearchSummary summary = [&] {
    Progress progress(options.budget);
    return RunSearch(planner, runners, *store, options, progress);
  }();
  const auto has_answer = [](const CaseSummary& one) { return one.answer.has_value(); };
  const bool has_news =
      !absl::IsInvalidArgument(summary.ending) && std::ranges::any_of(summary.cases, has_answer);
  if (summary.ending.ok() || absl::IsCancelled(summary.ending) || has_news) {
    PrintSummary(*study, summary, common.json);
  }
  RETURN_IF_ERROR(summary.ending);
  for (const CaseSummary& one : summary.cases) {
    if (!one.answer && !one.study_case.regression_only) {
      return NotFound("no configuration succeeded; see `tuner trials {}`", study->settings.name());
    }
  }
  return absl::OkStatus();
}

}  // namespace tuner
