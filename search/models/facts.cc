#include "search/models/facts.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

namespace tuner {
namespace {

constexpr size_t kMostFacts{6};
constexpr size_t kLeastBuilds = 4;
constexpr double kRidge = 0.03;

}  // namespace

void FactModel::Note(const Point& point, const BuildFacts& facts) {
  for (const auto& [name, value] : facts) {
    if (!std::isfinite(value)) continue;
    builds_.try_emplace(space_.BuildOf(point), Build{point}).first->second.facts[name] =
        std::asinh(value);
  }
}

void FactModel::Fit() {
  std::map<std::string, std::vector<const Build*>> reported;
  for (const auto& [hash, build] : builds_) {
    for (const auto& [name, value] : build.facts) reported[name].push_back(&build);
  }
  fits_.clear();
  const auto width = std::ssize(encoder_.features());
  for (const auto& [name, builds] : reported) {
    Eigen::MatrixXd inputs = Eigen::MatrixXd::Zero(std::ssize(builds), width + 1);
    Eigen::VectorXd values(inputs.rows());
    for (Eigen::Index b = 0; b < inputs.rows(); ++b) {
      FeatureRows row;
      encoder_.Append(builds[b]->point, row);
      for (Eigen::Index f = 0; f < width; ++f) {
        if (!encoder_.features()[f].categorical) inputs(b, f) = row[f];
      }
      inputs(b, width) = 1;
      values[b] = builds[b]->facts.at(name);
    }
    const double range = values.maxCoeff() - values.minCoeff();
    if (builds.size() < kLeastBuilds || range == 0 || fits_.size() == kMostFacts) continue;
    Eigen::MatrixXd normal = inputs.transpose() * inputs;
    normal.diagonal().head(width).array() += kRidge;
    const Eigen::VectorXd slopes = normal.llt().solve(inputs.transpose() * values);
    fits_.push_back({name, values.minCoeff(), range, {slopes.begin(), slopes.end()}});
  }
}

void FactModel::Append(const Point& point, const float* encoded, FeatureRows& rows) const {
  if (fits_.empty()) return;
  const auto build = builds_.find(space_.BuildOf(point));
  std::array<float, kMostFacts> features{};
  for (size_t i = 0; const auto& [name, lowest, range, slopes] : fits_) {
    double value = slopes.back();
    if (build != builds_.end() && build->second.facts.contains(name)) {
      value = build->second.facts.at(name);
    } else {
      for (size_t f = 0; f + 1 < slopes.size(); ++f) value += slopes[f] * encoded[f];
      value = std::max(value, lowest);
    }
    features[i++] = static_cast<float>((value - lowest) / range - 0.5);
  }
  rows.insert(rows.end(), features.begin(), features.begin() + std::ssize(fits_));
}

}  // namespace tuner
