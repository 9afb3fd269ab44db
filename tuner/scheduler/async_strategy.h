// Lets a strategy propose on another thread, while results keep arriving on the loop.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

class AsyncStrategy {
 public:
  using Update = std::function<void(Strategy&)>;
  // May run on any thread, once.
  using ProposalJob = std::function<std::optional<Proposal>()>;

  explicit AsyncStrategy(std::shared_ptr<Strategy> strategy) : strategy_(std::move(strategy)) {}

  // It is applied to the strategy before its next proposal.
  void Tell(Update update) { updates_.push_back(std::move(update)); }

  // Only one job runs at a time: call End with its result before beginning another.
  ProposalJob Begin() {
    proposing_ = true;
    return [strategy = strategy_, updates = std::exchange(updates_, {})] {
      for (const Update& update : updates) update(*strategy);
      return strategy->Propose();
    };
  }

  void End(bool proposed) {
    proposing_ = false;
    proposed_nothing_ = !proposed;
  }

  bool proposing() const { return proposing_; }
  // Whether it had nothing to propose, and has had no update since.
  bool stuck() const { return proposed_nothing_ && updates_.empty() && !proposing_; }

 private:
  std::shared_ptr<Strategy> strategy_;
  std::vector<Update> updates_;
  bool proposing_ = false;
  bool proposed_nothing_ = false;
};

}  // namespace tuner
