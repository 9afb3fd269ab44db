#include "search/strategies/scores.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

using Kind = Observation::Kind;

// The median trial scores e to the minus this, of the best one's score.
constexpr double kStretch = 0.8;
// Keeps the scale finite where all times are alike.
constexpr double kLeastWidth = 1e-3;
// For guided trials: the least deviation of their scores, and how many deviations they are taken to
// lie above the rest of the space.
constexpr double kGuidedDeviation = 0.1;
constexpr double kGuidedLead = 0.4;

}  // namespace

Scores Score(const std::vector<Ledger::Entry>& entries, const std::vector<bool>& foreseen,
             double guidance) {
  std::vector<double> logs;
  double best = INFINITY;
  for (const Ledger::Entry& entry : entries) {
    if (!entry.Is(Kind::kTimed) && !entry.Is(Kind::kLowerBound)) continue;
    logs.push_back(std::log(entry.observation->time_us));
    if (entry.Is(Kind::kTimed)) best = std::min(best, logs.back());
  }
  std::ranges::nth_element(logs, logs.begin() + logs.size() / 2);
  const double width = std::max(logs[logs.size() / 2] - best, kLeastWidth);
  const double scale = guidance + (1 - guidance) * width / kStretch;
  const double middling = std::exp(-std::max(width / scale, kStretch));

  Scores scores{std::vector<std::optional<double>>(entries.size())};
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Ledger::Entry& entry = entries[i];
    if (!entry.observation || entry.Is(Kind::kUnknown) || foreseen[i]) continue;
    double score = middling;
    if (!entry.Is(Kind::kFailed))
      score = std::exp((best - std::log(entry.observation->time_us)) / scale);
    if (entry.Is(Kind::kLowerBound)) score = std::min(score, middling);
    scores.targets[i] = score;
    ++count;
    sum += score;
    squares += score * score;
  }
  const double mean = sum / count;
  const double deviation = std::max(std::sqrt(std::max(squares / count - mean * mean, 1e-6)),
                                    guidance * kGuidedDeviation);
  for (std::optional<double>& target : scores.targets) {
    if (target) target = (*target - mean) / deviation + guidance * kGuidedLead;
  }
  scores.span = 1 / deviation;
  return scores;
}

}  // namespace tuner
