#include "search/confirmation/repeats.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>

namespace tuner {
namespace {

double MeanLog(const std::vector<double>& times_us) {
  double sum = 0;
  for (const double time_us : times_us) sum += std::log(time_us);
  return sum / times_us.size();
}

// One that scatters more than the others is not given the benefit of their calm.
double VarianceOfMean(const std::vector<double>& times_us, const TimingNoise& pooled) {
  TimingNoise own;
  own.Add(times_us);
  return std::pow(std::max(own.deviation(), pooled.deviation()), 2) / times_us.size();
}

}  // namespace

void TimingNoise::Add(const std::vector<double>& times_us) {
  if (times_us.empty()) return;
  const double mean = MeanLog(times_us);
  for (const double time_us : times_us) sum_of_squares += std::pow(std::log(time_us) - mean, 2);
  degrees_of_freedom += static_cast<int>(times_us.size()) - 1;
}

double TimingNoise::deviation() const {
  return std::sqrt(sum_of_squares / std::max(degrees_of_freedom, 1));
}

LogGain::LogGain(const std::vector<double>& before, const std::vector<double>& after,
                 const TimingNoise& pooled)
    : value(MeanLog(before) - MeanLog(after)),
      error(std::sqrt(VarianceOfMean(before, pooled) + VarianceOfMean(after, pooled))) {}

double LogGain::ExpectedLoss() const {
  if (error == 0) return std::max(value, 0.0);
  const double z = value / error / std::numbers::sqrt2;
  return value * std::erfc(-z) / 2 +
         error * std::exp(-z * z) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

Ratio CompareMeans(const std::vector<double>& before, const std::vector<double>& after,
                   const TimingNoise& pooled, double risk) {
  const LogGain gain(before, after, pooled);
  const boost::math::students_t student(std::max(pooled.degrees_of_freedom, 1));
  // Equal timings must not differ by the rounding of their sums.
  constexpr double kRounding = 1e-12;
  const double margin = gain.error * boost::math::quantile(student, 1 - risk) + kRounding;
  const double value = Median(before) / Median(after);
  return {.value = value,
          .low = std::min(value, std::exp(gain.value - margin)),
          .high = std::max(value, std::exp(gain.value + margin))};
}

Ratio CompareRepeats(const std::vector<double>& before, const std::vector<double>& after,
                     double normal_quantile) {
  std::vector<double> ratios;
  for (const double slow : before) {
    for (const double fast : after) ratios.push_back(slow / fast);
  }
  std::ranges::sort(ratios);
  // The Mann-Whitney statistic's critical value, by its normal approximation.
  const double pairs = ratios.size();
  const double spread = std::sqrt(pairs * (before.size() + after.size() + 1) / 12);
  const auto trimmed = static_cast<size_t>(std::max(0.0, pairs / 2 - normal_quantile * spread));
  const double value = Median(before) / Median(after);
  return {.value = value,
          .low = std::min(value, ratios[trimmed]),
          .high = std::max(value, ratios[ratios.size() - 1 - trimmed])};
}

}  // namespace tuner
