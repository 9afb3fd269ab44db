#include "search/models/failure_model.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

// Of the normal prior on each slope.
constexpr double kSlopeVariance = 80;
constexpr int kSweeps = 6;

}  // namespace

FailureModel::FailureModel(const std::vector<Feature>& features) : width_(features.size()) {
  for (size_t f = 0; f < features.size(); ++f) {
    if (!features[f].categorical) inputs_.push_back(f);
  }
  slopes_.resize(inputs_.size() + 1);
}

double FailureModel::LogOdds(const float* row) const {
  double sum = slopes_.back();
  for (size_t i = 0; i < inputs_.size(); ++i) sum += slopes_[i] * row[inputs_[i]];
  return sum;
}

double FailureModel::ChanceOfRunning(const float* row) const {
  return 1 / (1 + std::exp(LogOdds(row)));
}

// Newton's method, one slope at a time.
void FailureModel::Fit(const FeatureRows& rows, const std::vector<bool>& failed) {
  std::vector<float> odds(failed.size());
  for (size_t r = 0; r < odds.size(); ++r) odds[r] = LogOdds(&rows[r * width_]);
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    for (size_t i = 0; i < slopes_.size(); ++i) {
      const auto input = [&](size_t r) {
        return i < inputs_.size() ? rows[r * width_ + inputs_[i]] : 1.0F;
      };
      double gradient = slopes_[i] / kSlopeVariance;
      double curvature = 1 / kSlopeVariance;
      for (size_t r = 0; r < odds.size(); ++r) {
        const float chance = 1 / (1 + std::exp(-odds[r]));
        gradient += (chance - (failed[r] ? 1.0F : 0.0F)) * input(r);
        curvature += chance * (1 - chance) * input(r) * input(r);
      }
      const double step = std::clamp(-gradient / curvature, -2.0, 2.0);
      slopes_[i] += step;
      for (size_t r = 0; r < odds.size(); ++r) odds[r] += step * input(r);
    }
  }
}

}  // namespace tuner
