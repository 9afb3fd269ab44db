// Comparing two configurations by their times over several repeats.
#pragma once

#include <vector>

#include "common/values/median.h"

namespace tuner {

struct Ratio {
  double value = 1;
  // The ends of its 99% interval.
  double low = 1;
  double high = 1;
};

// How many times longer `before` takes than `after`: the ratio of the medians, with the
// distribution-free interval of Hodges and Lehmann (1963) from the ratios of all pairs. With five
// repeats each, `low` is above 1 only if every repeat of `after` beat every repeat of `before`.
// A larger `normal_quantile` gives a wider interval.
Ratio CompareRepeats(const std::vector<double>& before, const std::vector<double>& after,
                     double normal_quantile = 2.576);

// How much repeated timings scatter: the deviation of their logarithms.
struct TimingNoise {
  // Pools the timings of one more configuration.
  void Add(const std::vector<double>& times_us);
  // 0 while no configuration has two timings.
  double deviation() const;

  double sum_of_squares = 0;
  int degrees_of_freedom = 0;
};

// The logarithm of how many times longer `before` takes than `after`, with its standard error.
struct LogGain {
  LogGain(const std::vector<double>& before, const std::vector<double>& after,
          const TimingNoise& pooled);

  // How much is lost on average by taking `before`, if `after` may be the faster.
  double ExpectedLoss() const;

  double value;
  double error;
};

// As CompareRepeats, but by Student's t, which needs fewer repeats. The true ratio lies below `low`
// with the chance `risk`, and as often above `high`.
Ratio CompareMeans(const std::vector<double>& before, const std::vector<double>& after,
                   const TimingNoise& pooled, double risk);

}  // namespace tuner
