#include "search/confirmation/rounds.h"

#include <algorithm>
#include <cmath>

namespace tuner {

Ratio CompareRounds(const std::vector<double>& before, const std::vector<double>& after) {
  std::vector<double> ratios;
  for (const double slow : before) {
    for (const double fast : after) ratios.push_back(slow / fast);
  }
  std::ranges::sort(ratios);
  // The Mann-Whitney statistic's critical value, by its normal approximation.
  constexpr double kNormalQuantile = 2.576;
  const double pairs = ratios.size();
  const double spread = std::sqrt(pairs * (before.size() + after.size() + 1) / 12);
  const auto trimmed = static_cast<size_t>(std::max(0.0, pairs / 2 - kNormalQuantile * spread));
  const double value = Median(before) / Median(after);
  return {.value = value,
          .low = std::min(value, ratios[trimmed]),
          .high = std::max(value, ratios[ratios.size() - 1 - trimmed])};
}

}  // namespace tuner
