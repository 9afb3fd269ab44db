#include "tuner/workflows/retiming.h"

#include <algorithm>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/study/stored_source.h"
#include "tuner/workflows/heartbeat.h"

namespace tuner {
namespace {

// What is measured may change the choice, and so call for more.
constexpr int kMostPasses = 4;

}  // namespace

absl::StatusOr<std::vector<CaseSummary>> RunEntrants(const Context& context,
                                                     const RunnerChoice& runner_choice,
                                                     const Study& study, const Runners& runners,
                                                     const StoreClient& store,
                                                     SearchOptions options) {
  options.budget.set_trials(study.settings.budget().trials());
  options.strategy = "random";
  options.seed = study.settings.search().seed();
  options.wait_seconds = runner_choice.wait_seconds.value_or(options.wait_seconds);
  options.command_line = context.command_line;
  std::vector<StudyCase> cases = study.cases;
  std::erase_if(cases, [&](const StudyCase& one) {
    return std::ranges::none_of(options.entrants, [&](const auto& of_model) {
      return of_model.second.contains(one.values.Identity());
    });
  });
  Planner planner(study, std::move(cases));
  SearchSummary summary =
      RunWatchedSearch(context, *EventLoop::Create(), planner, runners, store, options);
  RETURN_IF_ERROR(summary.ending);
  return std::move(summary.cases);
}

absl::StatusOr<GapFiller> GapFiller::Begin(const Context& context,
                                           const RunnerChoice& runner_choice, const Study& study,
                                           const StoreClient& store,
                                           const std::string& device_model) {
  ASSIGN_OR_RETURN(Catalogue catalogue,
                   Catalogue::Read(store, {study.settings.name(), device_model, &study}));
  if (catalogue.current.tree_hash().empty()) {
    return NotFound(
        "study '{}' holds only imported results; run `tuner recheck` or `tuner search` first",
        study.settings.name());
  }
  if (catalogue.current.revision() != study.revision) {
    ASSIGN_OR_RETURN(const std::string changes,
                     DescribeChangesSince(store, catalogue.current, study.source));
    return BadInput(
        "the files have changed since the search: {}. Run `tuner recheck` or `tuner search` first",
        changes);
  }
  return GapFiller(context, runner_choice, study, std::move(catalogue));
}

absl::StatusOr<Runners> GapFiller::Connect() const {
  ASSIGN_OR_RETURN(Runners runners, ConnectRunners(*context_, *runner_choice_, *study_));
  const v1::Search& current = catalogue_.current;
  const auto same = std::ranges::find(runners.devices, current.device_model(),
                                      [](const auto& one) { return one.second.model(); });
  if (same == runners.devices.end()) {
    return NotFound("some checks are missing, and no runner has a device of the model '{}'",
                    current.device_model());
  }
  ASSIGN_OR_RETURN(const std::string toolchain,
                   AskToolchain(*same->first, same->second, *study_, [](const v1::JobEvent&) {}));
  if (toolchain != current.toolchain()) {
    return BadInput(
        "the toolchain has changed since the search; run `tuner recheck` or `tuner search` first");
  }
  return runners;
}

absl::StatusOr<std::vector<Values>> GapFiller::EntrantsOf(
    const StudyCase& study_case, const std::vector<Values>& configurations) {
  ASSIGN_OR_RETURN(const auto standings, catalogue_.CurrentStandingsOf(study_case.values));
  std::set<std::string> settled;
  for (const v1::Standing& standing : standings) {
    const bool lacks_check = !standing.checked() && !study_->settings.check().skip();
    const bool is_open =
        standing.outcome() == v1::OUTCOME_TOO_SLOW || (MayBeAnswer(standing) && lacks_check);
    if (!is_open) settled.insert(FromWire(standing.configuration()).Identity());
  }
  std::vector<Values> entrants = configurations;
  const std::string identity = study_case.values.Identity();
  std::erase_if(entrants, [&](const Values& one) {
    return settled.contains(one.Identity()) || !attempted_.emplace(identity, one.Identity()).second;
  });
  if (entrants.empty()) return entrants;
  ASSIGN_OR_RETURN(const CasePlan plan,
                   CasePlan::Create(*study_, study_case, FromWire(catalogue_.current.hardware())));
  std::erase_if(entrants, [&](const Values& one) {
    return one != plan.baseline() && !plan.space()->Find(one);
  });
  const Catalogue::Case* tuned = catalogue_.Find(study_case.values);
  if (entrants.empty() || tuned == nullptr) return entrants;
  const absl::StatusOr<Answer> own = ExactAnswer(catalogue_, *tuned);
  if (own.ok() && !own->stale && std::ranges::count(entrants, own->choice.configuration) == 0) {
    entrants.push_back(own->choice.configuration);
  }
  return entrants;
}

absl::Status GapFiller::Fill(const std::vector<StudyCase>& cases,
                             const std::vector<Values>& configurations) {
  SearchOptions options{.purpose = v1::PURPOSE_CONFIRM};
  const std::string model = catalogue_.current.device_model();
  for (const StudyCase& one : cases) {
    ASSIGN_OR_RETURN(std::vector<Values> entrants, EntrantsOf(one, configurations));
    if (!entrants.empty()) options.entrants[model][one.values.Identity()] = std::move(entrants);
  }
  if (options.entrants.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Runners runners, Connect());
  context_->notify(fmt::format("checking and timing on {} of the {} cases",
                               options.entrants[model].size(), cases.size()));
  RETURN_IF_ERROR(
      RunEntrants(*context_, *runner_choice_, *study_, runners, *catalogue_.store, options)
          .status());
  ASSIGN_OR_RETURN(catalogue_,
                   Catalogue::Read(*catalogue_.store, {study_->settings.name(), model, study_}));
  return absl::OkStatus();
}

absl::StatusOr<Portfolio> GapFiller::MeasuredPortfolio(const std::vector<StudyCase>& cases,
                                                       size_t size) {
  for (int pass = 0;; ++pass) {
    const PortfolioOptions options{.size = size,
                                   .current_only = true,
                                   .measured_only = pass >= kMostPasses,
                                   .no_guess = attempted_};
    ASSIGN_OR_RETURN(Portfolio portfolio, ChoosePortfolio(catalogue_, cases, options));
    const size_t attempts = attempted_.size();
    RETURN_IF_ERROR(Fill(cases, portfolio.members));
    if (attempted_.size() == attempts) return portfolio;
  }
}

}  // namespace tuner
