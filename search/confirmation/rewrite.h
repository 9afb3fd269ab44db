// Whether a rewrite is faster than the accepted source, from their interleaved timings.
#pragma once

#include <optional>
#include <vector>

#include "search/confirmation/repeats.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

// Fewer timings of each cannot be told from luck at the risk that a verdict takes.
inline constexpr int kLeastRepeats = 6;

struct RewriteRules {
  // The timings are looked at after so many repeats, up to four times.
  int repeats = kLeastRepeats;
  // A smaller difference is none.
  double tolerance = 0.01;
  double case_slowdown_limit = 0.05;
  bool keep_no_slower = false;
  // Of the rounds that were kept since the last gain, so that small losses cannot add up.
  double speedup_since_gain = 1;
};

// One case, with a timing of each source for each repeat so far.
struct PairedTimings {
  // 0 for a case that only has to stay within the limit. Some case has more.
  double weight = 1;
  std::vector<double> accepted_us;
  std::vector<double> rewrite_us;
};

struct RewriteVerdict {
  struct Case {
    Ratio speedup;
    // ROUND_KEEP for a gain.
    v1::RoundVerdict verdict = v1::ROUND_SAME;
    bool past_limit = false;
  };

  // ROUND_KEEP, ROUND_SAME or ROUND_SLOWER.
  v1::RoundVerdict verdict = v1::ROUND_SAME;
  bool gained = false;
  // The weighted geometric mean of the cases'.
  Ratio speedup;
  std::vector<Case> cases;
};

// Call it after each repeat. Nothing while another is needed. Each look mistakes noise for a gain
// with a chance of about 0.1%. It compares ranks, so a few disturbed timings do little harm.
std::optional<RewriteVerdict> JudgeRewrite(const std::vector<PairedTimings>& cases,
                                           const RewriteRules& rules);

}  // namespace tuner
