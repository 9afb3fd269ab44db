// Turns results into the targets that the model learns.
#pragma once

#include <span>
#include <vector>

#include "search/models/ledger.h"

namespace tuner {

// How far the middle result of a case lies from its best, as a logarithm.
struct Spread {
  static Spread Of(const Ledger& ledger);

  double width = 0;
  // How many results it rests on, beside the best.
  double results = 0;
};

// Scores the results of one case against its best, from 1 down to 0, so that cases of any size
// compare. It stretches the fast end and flattens the slow one, where differences do not matter.
class Scale {
 public:
  Scale() = default;
  // As `guidance` goes from 0 to 1 the scale turns into plain speed, since guided trials are all
  // fast and their spread says nothing about the space's.
  Scale(double width, double guidance);

  // A failure counts as middling.
  double ScoreOf(const Observation& observation, double best_us) const;
  // The fraction of the best speed that has this score. Any higher score has a higher one.
  double FractionOf(double score) const;
  // The logarithm of the gain in speed that a score above 1 stands for, for each unit.
  double unit() const { return unit_; }

 private:
  double unit_ = 1;
  double middling_ = 0;
};

// Gives scores the mean 0 and the deviation 1, unless they come from guided trials.
struct Standard {
  static Standard Of(std::span<const double> scores, double guidance);

  double TargetOf(double score) const { return (score - mean) / deviation; }
  double ScoreOf(double target) const { return mean + target * deviation; }

  double mean = 0;
  double deviation = 1;
};

}  // namespace tuner
