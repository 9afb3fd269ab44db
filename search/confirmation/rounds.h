// Comparing two configurations by their times over several rounds.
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
// rounds each, `low` is above 1 only if every round of `after` beat every round of `before`.
Ratio CompareRounds(const std::vector<double>& before, const std::vector<double>& after);

}  // namespace tuner
