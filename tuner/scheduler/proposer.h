// Lets one strategy propose for all cases on another thread, while results keep arriving on the
// loop. It also keeps the budget of trials that the cases share.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "tuner/scheduler/case_search.h"

namespace tuner {

class Proposer {
 public:
  // May run on any thread, once.
  using Job = std::function<Decision()>;

  // The strategy has so many cases.
  Proposer(std::unique_ptr<Strategy> strategy, size_t cases, const v1::Budget& budget);
  Proposer(const Proposer&) = delete;

  StrategyLink LinkTo(size_t case_index) { return {case_index, updates_}; }
  // It is applied to the strategy before its next proposal.
  void Tell(StrategyLink::Update update) { updates_.push_back(std::move(update)); }

  // Stops the cases once they have begun all the trials that they share.
  void KeepToTheBudget(std::deque<CaseSearch>& cases) const;
  // Null if a job is running, or if no proposal is to be had. Pass the job's result to End.
  Job Begin(std::deque<CaseSearch>& cases, int build_jobs);
  void End(std::deque<CaseSearch>& cases, const Decision& decision);
  bool proposing() const { return proposing_; }

 private:
  int64_t TrialsLeft(const std::deque<CaseSearch>& cases) const;

  std::shared_ptr<Strategy> strategy_;
  size_t cases_;
  const v1::Budget& budget_;
  std::vector<StrategyLink::Update> updates_;
  bool proposing_ = false;
  // The allowance for which it last proposed nothing.
  std::vector<int64_t> declined_;
};

}  // namespace tuner
