#include "search/shapes/fixed_effects.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

constexpr int kSweeps = 4;
// The guess counts like one cell in which the quantity is off by 0.2.
constexpr double kGuessWeight = 0.04;
// Timings are never better than this, so a perfect fit proves no more than a good one.
constexpr double kLeastVariance = 1e-4;

}  // namespace

FixedEffects::FixedEffects(std::vector<Cell> cells) : cells_(std::move(cells)) {
  freedom_ = 1;
  for (const Cell& cell : cells_) {
    case_weights_.resize(std::max(case_weights_.size(), cell.case_index + 1));
    group_weights_.resize(std::max(group_weights_.size(), cell.group + 1));
    ++freedom_;
    for (double* weight : {&case_weights_[cell.case_index], &group_weights_[cell.group]}) {
      if (*weight == 0) --freedom_;
      *weight += cell.weight;
    }
    residuals_.push_back(cell.log_time);
  }
  RemoveConstants(residuals_);
}

// By alternating projections (Guimarães and Portugal, 2010).
void FixedEffects::RemoveConstants(std::vector<double>& values) const {
  std::vector<double> means;
  const auto remove = [&](size_t Cell::* index, const std::vector<double>& weights) {
    means.assign(weights.size(), 0);
    for (size_t i = 0; i < cells_.size(); ++i) {
      means[cells_[i].*index] += cells_[i].weight * values[i];
    }
    for (size_t i = 0; i < means.size(); ++i) means[i] /= weights[i] > 0 ? weights[i] : 1;
    for (size_t i = 0; i < cells_.size(); ++i) values[i] -= means[cells_[i].*index];
  };
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    remove(&Cell::case_index, case_weights_);
    remove(&Cell::group, group_weights_);
  }
}

FixedEffects::Slope FixedEffects::Fit(std::vector<double> quantity, double guess) const {
  if (freedom_ <= 0 || cells_.empty()) return {guess};
  RemoveConstants(quantity);
  double xx = 0;
  double xy = 0;
  double yy = kLeastVariance * freedom_;
  for (size_t i = 0; i < cells_.size(); ++i) {
    xx += cells_[i].weight * quantity[i] * quantity[i];
    xy += cells_[i].weight * quantity[i] * residuals_[i];
    yy += cells_[i].weight * residuals_[i] * residuals_[i];
  }
  const double slope = std::clamp((xy + kGuessWeight * guess) / (xx + kGuessWeight), 0.0, 1.0);
  return {slope, freedom_ * std::log(yy / (yy - 2 * slope * xy + slope * slope * xx))};
}

}  // namespace tuner
