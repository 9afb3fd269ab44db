// What a recheck compares: a winner as its search left it, and the same configuration now.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/catalogue/answer.h"

namespace tuner {

struct EarlierWinner {
  Values configuration;
  // 0 for an import, whose times were taken by other means than ours.
  double time_us = 0;
  // None if it was never confirmed.
  std::vector<double> round_times_us;
  // It was chosen for other cases too, so it may always have been slower than the baseline here.
  bool is_guest = false;
  // Under which it had that time. Empty if it has none.
  std::string revision;
};

// By the case's identity: its winner, or for a regression case every winner that passed on it; what
// `best` answers today; and `applied`, which the source holds. Only searches and imports say what
// the winners were, so a regression stays one until the next search. They are those of the
// revision that starts with `against`, or by default of the one that the source comes from.
using RecheckPlan = std::map<std::string, std::vector<EarlierWinner>>;
absl::StatusOr<RecheckPlan> PlanRecheck(const Catalogue& catalogue, const Study& on_disk,
                                        const std::vector<StudyCase>& cases,
                                        const std::optional<Values>& applied,
                                        const std::string& against);

// The same for a release's catalogue: what it answers for each case.
absl::StatusOr<RecheckPlan> PlanRecheckOfRelease(const Catalogue& catalogue,
                                                 const std::vector<StudyCase>& cases);
// Adds to each case of the plan the configuration that `export --size` gives it.
absl::Status AddPortfolioMembers(const Catalogue& catalogue, size_t size, RecheckPlan& plan);

struct Rechecked {
  // Empty if it passed; else an outcome's name, or "illegal" if it is no longer in the space.
  std::string failure;
  double time_us = 0;
  double baseline_time_us = 0;
  // Past the threshold and beyond the noise: than it was, and than the baseline is.
  bool slower_than_before = false;
  bool slower_than_baseline = false;

  bool regressed() const { return !failure.empty() || slower_than_before || slower_than_baseline; }
};

// `after` was read after the recheck, and `verdict` is the recheck's, or empty if everything
// failed. A `threshold` of 0.05 is 5% slower.
absl::StatusOr<Rechecked> CompareWithEarlier(const Catalogue& after, const StudyCase& study_case,
                                             const EarlierWinner& earlier,
                                             const v1::Verdict& verdict, double threshold);

}  // namespace tuner
