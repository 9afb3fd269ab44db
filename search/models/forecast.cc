#include <algorithm>
#include <cmath>
#include <numbers>

#include "search/models/workload_model.h"

namespace tuner {
namespace {

// Each size that is not a power of two makes a candidate worth e to the minus this, which is halved
// after so many trials.
constexpr double kOddPenalty = 0.5;
constexpr double kOddTrials = 60;

// A gain counts by these powers of the chance of running, and of the unit of the member's scores.
constexpr double kCaution = 2;
constexpr double kHeadroomPower = 1.2;

// A member's first time teaches little, so its deviation counts for only this much.
constexpr double kFirstTrialDaring = 0.5;

// The model is at times far too sure: by this chance, its deviation is so many times larger.
constexpr double kSurprise = 0.1;
constexpr double kSurpriseWidth = 3;
// In deviations, for an answer that gets no trial.
constexpr double kAnswerMargin = 0.5;

// For a normal variable that lies `gain` above the best, on average.
double ExpectedImprovement(double gain, double deviation) {
  const double z = gain / deviation;
  return gain * std::erfc(-z / std::numbers::sqrt2) / 2 +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

}  // namespace

Prediction WorkloadModel::Forecast::Predict(const Description& description,
                                            bool with_variances) const {
  Prediction prediction = posterior_.Predict(description.rows, with_variances);
  for (size_t i = 0; i < prediction.means.size(); ++i) {
    prediction.means[i] += static_cast<float>(model_.slope_) * description.beliefs[i];
  }
  return prediction;
}

Description WorkloadModel::Forecast::Describe(std::span<const Point> points) {
  Description description;
  description.rows.reserve(points.size() * model_.describer_.features().size());
  for (const Point& point : points) model_.describer_.Append(member_, point, description);
  return description;
}

std::vector<double> WorkloadModel::Forecast::Fractions(std::span<const Point> points) {
  const auto [means, variances] = Predict(Describe(points), true);
  std::vector<double> fractions(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    const double target = means[i] - model_.slope_ * model_.usual_belief_ -
                          kAnswerMargin * std::sqrt(std::max(variances[i], 0.0F));
    fractions[i] = model_.members_[member_].scale.FractionOf(model_.standard_.ScoreOf(target));
  }
  return fractions;
}

std::vector<float> WorkloadModel::Forecast::Gains(std::span<const Point> points) {
  const Description description = Describe(points);
  const size_t width = model_.describer_.features().size();
  const auto [means, variances] = Predict(description, true);
  std::vector<double> chances(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    chances[i] = model_.ChanceOfRunning(points[i], &description.rows[i * width]);
    if (!has_result_ && (chances[i] > kForeseen || std::isinf(best_)))
      best_ = std::max<double>(best_, means[i]);
    if (chances[i] > kForeseen) best_predicted_ = std::max<double>(best_predicted_, means[i]);
  }
  const double to_beat = best_ + deferred_ * std::max(best_predicted_ - best_, 0.0);
  const double odd_factor = std::exp(-kOddPenalty * Fading(model_.recorded_, kOddTrials));
  std::vector<float> gains(points.size());
  for (size_t i = 0; i < points.size(); ++i) {
    double deviation = std::sqrt(std::max(variances[i], 1e-6F));
    if (!has_result_) deviation *= kFirstTrialDaring;
    double gain = (1 - kSurprise) * ExpectedImprovement(means[i] - to_beat, deviation) +
                  kSurprise * ExpectedImprovement(means[i] - to_beat, deviation * kSurpriseWidth);
    for (int odd = model_.describer_.encoder().OddSizes(points[i]); odd > 0; --odd)
      gain *= odd_factor;
    gains[i] =
        static_cast<float>(gain * std::pow(chances[i], kCaution) * model_.standard_.deviation *
                           std::pow(model_.members_[member_].scale.unit(), kHeadroomPower));
  }
  return gains;
}

}  // namespace tuner
