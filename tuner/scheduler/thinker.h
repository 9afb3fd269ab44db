// A strategy that thinks off the scheduler's loop, while results keep arriving on it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

class Thinker {
 public:
  using News = std::function<void(Strategy&)>;
  // May run on any thread, once.
  using Thought = std::function<std::optional<Proposal>()>;

  explicit Thinker(std::shared_ptr<Strategy> strategy) : strategy_(std::move(strategy)) {}

  // The strategy hears it before its next proposal.
  void Tell(News news) { news_.push_back(std::move(news)); }

  // Only one thought runs at a time: call End with its result before beginning another.
  Thought Begin() {
    thinking_ = true;
    return [strategy = strategy_, heard = std::exchange(news_, {})] {
      for (const News& news : heard) news(*strategy);
      return strategy->Propose();
    };
  }

  void End(bool proposed) {
    thinking_ = false;
    came_up_empty_ = !proposed;
  }

  bool thinking() const { return thinking_; }
  // Whether it had nothing to propose, and has had no news since.
  bool stuck() const { return came_up_empty_ && news_.empty() && !thinking_; }

 private:
  std::shared_ptr<Strategy> strategy_;
  std::vector<News> news_;
  bool thinking_ = false;
  bool came_up_empty_ = false;
};

}  // namespace tuner
