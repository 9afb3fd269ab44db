#include "search/models/scores.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

// The median trial scores e to the minus this, of the best one's score.
constexpr double kStretch = 0.8;
// Keeps the scale finite where all times are alike.
constexpr double kLeastWidth = 1e-3;
constexpr double kLowScore = 0.1;
// So that one case with many results does not set the scale for all.
constexpr size_t kMostSay = 64;
// For guided trials: the least deviation of their scores, and how many deviations they are taken to
// lie above the rest of the space.
constexpr double kGuidedDeviation = 0.1;
constexpr double kGuidedLead = 0.4;

}  // namespace

Spread Spread::Of(const Ledger& ledger) {
  if (ledger.Best() == nullptr) return {};
  const std::vector<const Ledger::Entry*>& ranked = ledger.Ranked();
  const auto ran = [](const Ledger::Entry* e) { return !e->Is(Observation::Kind::kFailed); };
  const size_t count = std::ranges::partition_point(ranked, ran) - ranked.begin();
  return {std::log(ranked[count / 2]->observation->time_us / ranked[0]->observation->time_us),
          static_cast<double>(std::min(count - 1, kMostSay))};
}

Scale::Scale(double width, double guidance) {
  width = std::max(width, kLeastWidth);
  unit_ = guidance + (1 - guidance) * width / kStretch;
  middling_ = std::exp(-std::max(width / unit_, kStretch));
}

double Scale::ScoreOf(const Observation& observation, double best_us) const {
  if (observation.kind == Observation::Kind::kFailed) return middling_;
  const double score = std::pow(best_us / observation.time_us, 1 / unit_);
  return observation.kind == Observation::Kind::kLowerBound ? std::min(score, middling_) : score;
}

double Scale::FractionOf(double score) const {
  // A predicted score may be 0 or less, so the logarithm goes on as its tangent.
  return std::exp(unit_ *
                  (std::log(std::max(score, kLowScore)) + std::min(score / kLowScore - 1, 0.0)));
}

Standard Standard::Of(std::span<const double> scores, double guidance) {
  if (scores.empty()) return {};
  double sum = 0;
  double squares = 0;
  for (const double score : scores) {
    sum += score;
    squares += score * score;
  }
  const auto count = static_cast<double>(scores.size());
  const double mean = sum / count;
  const double deviation = std::max(std::sqrt(std::max(squares / count - mean * mean, 1e-6)),
                                    guidance * kGuidedDeviation);
  return {mean - guidance * kGuidedLead * deviation, deviation};
}

}  // namespace tuner
