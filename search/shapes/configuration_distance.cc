#include "search/shapes/configuration_distance.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

// Even the next value of a fine range may miss an alignment.
constexpr double kLeastStep = 0.3;
constexpr double kLeastWeighedFraction = 0.5;
constexpr size_t kMostSampled = 150;
// The weights come from pairs that differ in no more parameters than this.
constexpr int kMostDiffering = 2;
constexpr double kUsualWeight = 0.1;
constexpr double kPairsOfUsualWeight = 2;
constexpr double kLeastWeight = 0.01;

// Evenly spread over the good ones.
std::vector<const ResultTable::Result*> SampleOf(const ResultTable::Case& one) {
  const size_t good = std::ranges::count_if(one.results, [&](const auto& result) {
    return one.FractionOf(result) >= kLeastWeighedFraction;
  });
  std::vector<const ResultTable::Result*> sample(std::min(good, kMostSampled));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = &one.results[i * good / sample.size()];
  return sample;
}

}  // namespace

ConfigurationDistance::ConfigurationDistance(const ResultTable& table,
                                             std::span<const size_t> cases)
    : width_(table.parameters().size()) {
  for (const Parameter& parameter : table.parameters()) {
    ordered_.push_back(std::ranges::all_of(
        parameter.values, [](const Value& value) { return AsNumber(value).value_or(0) > 0; }));
  }
  for (const Point& point : table.points()) {
    for (size_t p = 0; p < width_; ++p) {
      const Value& value = table.parameters()[p].values[point[p]];
      places_.push_back(static_cast<float>(ordered_[p] ? std::log2(*AsNumber(value)) : point[p]));
    }
  }
  const auto size = static_cast<Eigen::Index>(width_);
  Eigen::MatrixXd normal = kPairsOfUsualWeight * Eigen::MatrixXd::Identity(size, size);
  Eigen::VectorXd moved = Eigen::VectorXd::Constant(size, kPairsOfUsualWeight * kUsualWeight);
  Eigen::VectorXd steps(size);
  for (const size_t place : cases) {
    const std::vector<const ResultTable::Result*> sample = SampleOf(table.cases()[place]);
    for (size_t a = 0; a < sample.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        for (Eigen::Index p = 0; p < size; ++p)
          steps[p] = Step(sample[a]->configuration, sample[b]->configuration, p);
        if ((steps.array() > 0).count() > kMostDiffering) continue;
        normal += steps * steps.transpose();
        moved += steps * std::log(sample[a]->time_us / sample[b]->time_us);
      }
    }
  }
  const Eigen::VectorXd weights = normal.llt().solve(moved);
  for (const double weight : weights) weights_.push_back(std::max(weight, kLeastWeight));
}

double ConfigurationDistance::Step(ResultTable::Id a, ResultTable::Id b, size_t parameter) const {
  const double apart = std::abs(places_[a * width_ + parameter] - places_[b * width_ + parameter]);
  if (apart == 0) return 0;
  return ordered_[parameter] ? kLeastStep + (1 - kLeastStep) * apart : 1;
}

double ConfigurationDistance::Gap(ResultTable::Id a, ResultTable::Id b) const {
  double gap = 0;
  for (size_t p = 0; p < width_; ++p) gap += weights_[p] * Step(a, b, p);
  return gap;
}

}  // namespace tuner
