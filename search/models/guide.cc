#include "search/models/guide.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

// The medians of the priors: for the belief, and for all sources' departures together.
constexpr double kBeliefWeight = 2;
constexpr double kBeliefEffect = 4;
constexpr double kSourceWeight = 8;
constexpr double kSourceEffect = 10;
// The estimate's share of the belief beside a rich history.
constexpr double kEstimateShare = 0.25;

}  // namespace

void Description::Append(const Description& more) {
  rows.insert(rows.end(), more.rows.begin(), more.rows.end());
  beliefs.insert(beliefs.end(), more.beliefs.begin(), more.beliefs.end());
  for (size_t s = 0; s < predictions.size(); ++s) {
    const std::vector<float>& added = more.predictions[s].fractions;
    predictions[s].fractions.insert(predictions[s].fractions.end(), added.begin(), added.end());
  }
}

Guide::Guide(const Space& space, const std::optional<Estimate>& estimate)
    : encoder_(space.parameters()), history_(space) {
  if (estimate) estimate_.emplace(space, *estimate);
}

bool Guide::Refresh(std::span<const Point> timed, std::span<const double> log_times,
                    std::span<const Point> candidates) {
  const bool learnt = history_.Refresh(encoder_);
  if (!estimate_ || (lowest_estimate_ && estimate_->constants().empty())) return learnt;
  estimate_->Fit(timed, log_times);
  lowest_estimate_ = INFINITY;
  for (const Point& point : candidates) {
    lowest_estimate_ = std::min(*lowest_estimate_, estimate_->LogAt(point).value_or(INFINITY));
  }
  return true;
}

std::vector<Feature> Guide::Features() const {
  std::vector<Feature> features = history_.Priors(encoder_);
  if (confidence() == 0) return features;
  features.push_back(
      {.weight = kBeliefWeight * confidence(), .effect = kBeliefEffect * confidence()});
  for (const SourcePrediction& prediction : history_.Predictions({}, encoder_)) {
    const double share = prediction.weight * history_.confidence();
    features.push_back({.weight = kSourceWeight * share, .effect = kSourceEffect * share});
  }
  return features;
}

Description Guide::Describe(std::span<const Point> points) {
  Description description{.predictions = history_.Predictions(points, encoder_)};
  const double share = estimate_ ? 1 - (1 - kEstimateShare) * history_.confidence() : 0;
  description.rows.reserve(points.size() *
                           (encoder_.features().size() + 1 + description.predictions.size()));
  for (size_t i = 0; i < points.size(); ++i) {
    double belief = 0;
    for (const SourcePrediction& prediction : description.predictions) {
      belief += (1 - share) * prediction.weight * prediction.fractions[i];
    }
    if (const auto log = estimate_ ? estimate_->LogAt(points[i]) : std::nullopt) {
      // A point that was no candidate may lie below the lowest.
      belief += share * std::min(std::exp(*lowest_estimate_ - *log), 1.5);
    }
    description.beliefs.push_back(belief);
    encoder_.Append(points[i], description.rows);
    if (confidence() == 0) continue;
    description.rows.push_back(belief - 0.5);
    for (const SourcePrediction& prediction : description.predictions) {
      description.rows.push_back(prediction.fractions[i] - belief);
    }
  }
  return description;
}

}  // namespace tuner
