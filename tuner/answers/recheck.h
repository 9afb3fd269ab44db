// What a recheck compares: a winner as its search left it, and the same configuration now.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/answers/answer.h"

namespace tuner {

struct EarlierWinner {
  Values configuration;
  // 0 for an import, whose times were taken by other means than ours.
  double time_us = 0;
  // None if it was never confirmed.
  std::vector<double> round_times_us;
};

// By the case's identity. Rechecks are passed over, so a regression stays one until the next
// search.
absl::StatusOr<std::map<std::string, EarlierWinner>> EarlierWinners(
    const Catalogue& catalogue, const std::vector<StudyCase>& cases);

struct Rechecked {
  // Empty if it passed; else an outcome's name, or that it could not run.
  std::string failure;
  double time_us = 0;
  double baseline_time_us = 0;
  // Past the threshold and beyond the noise: than it was, and than the baseline is.
  bool slower_than_before = false;
  bool slower_than_baseline = false;

  bool regressed() const { return !failure.empty() || slower_than_before || slower_than_baseline; }
};

// `verdict` is the recheck's, or empty if everything failed. A `threshold` of 0.05 is 5% slower.
Rechecked CompareWithEarlier(const EarlierWinner& earlier, const v1::Verdict& verdict,
                             double threshold);

}  // namespace tuner
