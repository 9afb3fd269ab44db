// The most promising points of one case, kept between looks at it.
#pragma once

#include <vector>

#include "search/models/workload_model.h"
#include "search/strategies/costs.h"

namespace tuner {

class Shortlist {
 public:
  struct Option {
    Point point;
    size_t build = 0;
    // As Forecast::Gains.
    float gain = 0;
    // It differs from the case's best in one parameter.
    bool beside_best = false;
  };

  // The more cases there are, the less each may look at and keep.
  explicit Shortlist(size_t cases);

  // Scores the points that it holds and some new ones: all or a sample of the space after each fit
  // of the model, the leaders and their neighbours, and those that need no build.
  // `forecast` is that of the case, whose ledger is given.
  void Look(Ledger& ledger, WorkloadModel::Forecast forecast, const Costs& costs, Random& random);

  // Until the next look, offers only the neighbours of the best. Does nothing, and gives false, if
  // all of them are taken.
  bool NarrowToNeighbours();

  // As of the last look, highest gain first. Empty only if no point was left.
  std::span<const Option> options() const { return {options_.data(), offered_}; }

 private:
  size_t most_scanned_;
  size_t most_kept_;
  std::vector<Option> options_;
  size_t offered_ = 0;
  size_t generation_ = 0;
  size_t builds_seen_ = 0;
};

}  // namespace tuner
