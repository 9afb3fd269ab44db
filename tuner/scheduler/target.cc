#include "tuner/scheduler/target.h"

#include <algorithm>

#include "common/values/wire.h"
#include "tuner/scheduler/starting_points.h"
#include "tuner/scheduler/warm_start.h"

namespace tuner {

absl::StatusOr<std::unique_ptr<Proposer>> MakeProposer(const std::deque<CasePlan>& plans,
                                                       const SearchOptions& options) {
  std::vector<WorkloadCase> cases;
  cases.reserve(plans.size());
  for (const CasePlan& plan : plans) {
    cases.push_back({plan.space(), plan.study_case().weight, plan.baseline()});
  }
  const double tolerance = plans.front().study().settings.confirmation().tolerance();
  ASSIGN_OR_RETURN(auto strategy,
                   MakeStrategy(cases, {.name = options.strategy,
                                        .seed = options.seed,
                                        .keep_no_slower = options.keep_no_slower,
                                        .estimate = plans.front().estimate(),
                                        .cases_apart = !options.warm_start,
                                        .least_gain = options.may_settle ? tolerance : 0}));
  return std::make_unique<Proposer>(std::move(strategy), cases.size(), options.budget);
}

bool Target::Any(bool (CaseSearch::*holds)() const) const {
  return std::ranges::any_of(cases, [&](const CaseSearch& one) { return (one.*holds)(); });
}

int Target::BuildJobs() const {
  uint32_t jobs = 0;
  for (const Fleet::Device* device : devices) {
    // One job of an accelerator is the one that measures.
    if (device->usable) jobs += device->room - (device->description.kind() == "cpu" ? 0 : 1);
  }
  return std::max(static_cast<int>(jobs), 1);
}

absl::Status Target::AddStartingPoints(const StoreClient& store) {
  const v1::Search& record = recorder.search();
  ASSIGN_OR_RETURN(StartingPoints imported,
                   StartingPoints::Find(store, record.study().name(), record.device_model()));
  for (CaseSearch& search : cases) {
    ASSIGN_OR_RETURN(const std::vector<Values> configurations,
                     imported.For(*search.plan().space(), search.plan().baseline()));
    for (const Values& configuration : configurations) {
      search.StartWith(configuration);
      proposer->KeepToTheBudget(cases);
    }
  }
  return absl::OkStatus();
}

absl::Status Target::StartWarm(const StoreClient& store) {
  if (!Any(&CaseSearch::WantsProposal)) return absl::OkStatus();
  std::vector<v1::Key> keys;
  keys.reserve(cases.size());
  for (const CaseSearch& search : cases) {
    keys.push_back(recorder.KeyOf(search.plan().study_case().values));
  }
  ASSIGN_OR_RETURN(StrategyLink::Update teach, ReadWarmStart(store, keys));
  proposer->Tell(std::move(teach));
  return absl::OkStatus();
}

void Target::PassWinnersToRegressionCases() {
  std::vector<Values> winners;
  for (const CaseSearch& search : cases) {
    if (search.only_checks()) continue;
    if (!search.done()) return;
    if (!search.verdict()) continue;
    const Values winner = FromWire(search.verdict()->winner());
    if (std::ranges::count(winners, winner) == 0) winners.push_back(winner);
  }
  for (CaseSearch& search : cases) {
    if (search.plan().study_case().regression_only) search.CheckWinners(winners);
  }
}

}  // namespace tuner
