#include "search/confirmation/rewrite.h"

#include <algorithm>
#include <cmath>

namespace tuner {
namespace {

constexpr int kMostLooks = 4;
// The normal quantiles of one-sided risks of 0.1% and 5%.
constexpr double kSure = 3.09;
constexpr double kLikely = 1.645;
// A smaller gain may be the luck of one process's memory layout, so it takes a second look.
constexpr double kGainAtFirstLook = 1.05;
// A rewrite that is this much slower in all of its first repeats is not worth more of them.
constexpr double kHopeless = 2;
constexpr int kRepeatsToGiveUp = 3;

bool IsHopeless(const PairedTimings& one, const RewriteRules& rules) {
  return std::ranges::min(one.rewrite_us) >
         kHopeless * (1 + rules.case_slowdown_limit) * std::ranges::max(one.accepted_us);
}

Ratio WeightedSpeedup(const std::vector<PairedTimings>& cases) {
  double total_weight = 0;
  for (const PairedTimings& one : cases) total_weight += one.weight;
  std::vector<double> accepted(cases.front().accepted_us.size(), 1);
  std::vector<double> rewrite = accepted;
  double value = 1;
  for (const PairedTimings& one : cases) {
    const double share = one.weight / total_weight;
    value *= std::pow(Median(one.accepted_us) / Median(one.rewrite_us), share);
    for (size_t i = 0; i < accepted.size(); ++i) {
      accepted[i] *= std::pow(one.accepted_us[i], share);
      rewrite[i] *= std::pow(one.rewrite_us[i], share);
    }
  }
  const Ratio whole = CompareRepeats(accepted, rewrite, kSure);
  return {.value = value, .low = std::min(value, whole.low), .high = std::max(value, whole.high)};
}

v1::RoundVerdict DirectionOf(const Ratio& speedup, double tolerance) {
  if (speedup.low > 1 && speedup.value >= 1 + tolerance) return v1::ROUND_KEEP;
  if (speedup.high < 1 && speedup.value * (1 + tolerance) <= 1) return v1::ROUND_SLOWER;
  return v1::ROUND_SAME;
}

bool IsNoSlower(const Ratio& speedup, const RewriteRules& rules) {
  const double in_all = speedup.value * std::min(1.0, rules.speedup_since_gain);
  return in_all * (1 + (speedup.high < 1 ? rules.tolerance : rules.case_slowdown_limit)) >= 1;
}

}  // namespace

std::optional<RewriteVerdict> JudgeRewrite(const std::vector<PairedTimings>& cases,
                                           const RewriteRules& rules) {
  const int repeats = static_cast<int>(cases.front().rewrite_us.size());
  const bool gives_up =
      repeats >= kRepeatsToGiveUp &&
      std::ranges::any_of(cases, [&](const auto& one) { return IsHopeless(one, rules); });
  if (!gives_up && (repeats == 0 || repeats % rules.repeats != 0)) return std::nullopt;

  RewriteVerdict result{.speedup = WeightedSpeedup(cases)};
  const double least = 1 / (1 + rules.case_slowdown_limit);
  bool in_doubt = false;
  for (const PairedTimings& one : cases) {
    const Ratio speedup = CompareRepeats(one.accepted_us, one.rewrite_us, kSure);
    const bool past_limit = speedup.value < least && speedup.high < 1;
    result.cases.push_back({speedup, DirectionOf(speedup, rules.tolerance), past_limit});
    in_doubt |= CompareRepeats(one.accepted_us, one.rewrite_us, kLikely).low < least;
  }
  const Ratio& speedup = result.speedup;
  result.verdict = std::ranges::any_of(result.cases, &RewriteVerdict::Case::past_limit)
                       ? v1::ROUND_SLOWER
                       : DirectionOf(speedup, rules.tolerance);
  if (result.verdict == v1::ROUND_SLOWER) return result;

  result.gained = result.verdict == v1::ROUND_KEEP;
  const double near = 1 + 2 * rules.tolerance;
  const bool is_clear = result.gained ? repeats > rules.repeats || speedup.value >= kGainAtFirstLook
                                      : speedup.high <= near && speedup.low * near >= 1;
  if ((in_doubt || !is_clear) && repeats < kMostLooks * rules.repeats) return std::nullopt;
  if (rules.keep_no_slower && IsNoSlower(speedup, rules)) result.verdict = v1::ROUND_KEEP;
  return result;
}

}  // namespace tuner
