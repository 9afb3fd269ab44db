// One case's line to the strategy that all cases share.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

class StrategyLink {
 public:
  using Update = std::function<void(Strategy&)>;

  // `updates` outlives the link. They are applied to the strategy before its next proposal.
  StrategyLink(size_t case_index, std::vector<Update>& updates)
      : case_index_(case_index), updates_(&updates) {}

  // As in Strategy.
  void MarkPending(const Point& point) {
    Tell([=, c = case_index_](Strategy& strategy) { strategy.MarkPending(c, point); });
  }
  void Observe(const Point& point, const Observation& observation) {
    Tell([=, c = case_index_](Strategy& strategy) { strategy.Observe(c, point, observation); });
  }
  void NoteCost(const Point& point, const TrialCost& cost) {
    Tell([=, c = case_index_](Strategy& strategy) { strategy.NoteCost(c, point, cost); });
  }
  void NoteFacts(const Point& point, const BuildFacts& facts) {
    Tell([=, c = case_index_](Strategy& strategy) { strategy.NoteFacts(c, point, facts); });
  }

  // The strategy begins to think of a proposal, which may be for this case.
  void Begin() {
    proposing_ = true;
    has_news_ = false;
  }
  void End(const Decision& decision) {
    proposing_ = false;
    idle_ = std::ranges::count(decision.idle, case_index_) > 0;
    settled_ = std::ranges::count(decision.settled, case_index_) > 0;
  }

  size_t case_index() const { return case_index_; }
  bool proposing() const { return proposing_; }
  // Whether it had nothing for this case, and has heard nothing of the case since.
  bool stuck() const { return idle_ && !has_news_ && !proposing_; }
  // Whether it expects no more gain on this case.
  bool settled() const { return settled_; }

 private:
  void Tell(Update update) {
    updates_->push_back(std::move(update));
    has_news_ = true;
  }

  size_t case_index_;
  std::vector<Update>* updates_;
  bool proposing_ = false;
  bool has_news_ = false;
  bool idle_ = false;
  bool settled_ = false;
};

}  // namespace tuner
