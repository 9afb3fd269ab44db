// A few configurations for many cases, chosen from the stored trials.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tuner/catalogue/answer.h"

namespace tuner {

struct PortfolioOptions {
  // At most so many configurations.
  size_t size = 1;
  // Trials of other revisions and toolchains count as none.
  bool current_only = false;
  // Use a configuration only where it has run.
  bool measured_only = false;
  // The same for some pairs only: the identities of a case and of a configuration.
  std::set<std::pair<std::string, std::string>> no_guess;
};

struct Portfolio {
  struct Entry {
    // Whether it is slower than the baseline, by more than timings commonly differ.
    bool regresses() const;

    StudyCase study_case;
    // A place in `members`; none if no member is legal and works here.
    std::optional<size_t> member;
    // The member's, 0 if it never ran here; the case's own answer's; and the baseline's.
    double time_us = 0;
    double best_time_us = 0;
    double baseline_time_us = 0;
    // Whether the member passed a check here.
    bool verified = false;
    // Whether the times are of another revision or toolchain than the current one.
    bool stale = false;
    // Where the times come from; none for a case that has no trial.
    std::optional<v1::Key> key;
  };

  struct Step {
    // The weighted mean over the cases, partly predicted unless every entry has run.
    double fraction_of_best = 0;
    size_t unserved = 0;
  };

  // At least one; the one that serves the most weight first.
  std::vector<Values> members;
  // In the order of the cases.
  std::vector<Entry> entries;
  // For one configuration, for two, and so on to a few more than the members.
  std::vector<Step> steps;
};

// No member has failed a check on any case. kNotFound if there is no such configuration.
absl::StatusOr<Portfolio> ChoosePortfolio(const Catalogue& catalogue,
                                          const std::vector<StudyCase>& cases,
                                          const PortfolioOptions& options);

// The study's cases that have trials, in its order, and then the others that have. Of those others
// the stale ones will never be brought up to date, so they come only `with_forgotten`.
std::vector<StudyCase> StoredCases(const Catalogue& catalogue, const StoredStudy& study,
                                   bool with_forgotten);

}  // namespace tuner
