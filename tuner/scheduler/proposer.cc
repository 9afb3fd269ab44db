#include "tuner/scheduler/proposer.h"

#include <algorithm>

namespace tuner {

Proposer::Proposer(std::unique_ptr<Strategy> strategy, size_t cases, const v1::Budget& budget)
    : strategy_(std::move(strategy)), cases_(cases), budget_(budget) {}

int64_t Proposer::TrialsLeft(const std::deque<CaseSearch>& cases) const {
  if (!budget_.has_total_trials()) return Allowance().total_trials;
  int64_t left = budget_.total_trials();
  for (const CaseSearch& search : cases) left -= search.only_checks() ? 0 : search.begun();
  return left;
}

void Proposer::KeepToTheBudget(std::deque<CaseSearch>& cases) const {
  if (TrialsLeft(cases) > 0) return;
  for (CaseSearch& search : cases) search.SpendLastTrial();
}

Proposer::Job Proposer::Begin(std::deque<CaseSearch>& cases, int build_jobs) {
  if (proposing_) return nullptr;
  Allowance allowance{std::vector<int64_t>(cases_), TrialsLeft(cases), build_jobs};
  for (const CaseSearch& search : cases) {
    if (search.WantsProposal())
      allowance.trials[search.link().case_index()] = int64_t{budget_.trials()} - search.begun();
  }
  if (allowance.total_trials <= 0 || std::ranges::max(allowance.trials) == 0 ||
      (updates_.empty() && allowance.trials == declined_))
    return nullptr;
  for (CaseSearch& search : cases) {
    if (allowance.trials[search.link().case_index()] > 0) search.link().Begin();
  }
  proposing_ = true;
  declined_ = allowance.trials;
  return [strategy = strategy_, updates = std::exchange(updates_, {}), allowance] {
    for (const StrategyLink::Update& update : updates) update(*strategy);
    return strategy->Propose(allowance);
  };
}

void Proposer::End(std::deque<CaseSearch>& cases, const Decision& decision) {
  proposing_ = false;
  if (decision.proposal) declined_.clear();
  for (CaseSearch& search : cases) {
    if (search.link().proposing()) search.EndProposal(decision);
  }
}

}  // namespace tuner
