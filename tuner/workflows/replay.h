// Scores a strategy on recorded spaces, where a trial is a look-up.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/status/status.h"

namespace tuner {

struct ReplayOptions {
  // Kernel Tuner caches of one kernel. Each is a case of the workload, with the weight 1.
  std::vector<fs::path> spaces;
  // More cases, whose results are dealt out at random, so that they mislead. They are not scored.
  std::vector<fs::path> shuffled;
  // Cases that get no trial, and are answered from the others as `tuner best` would.
  std::vector<fs::path> untuned;
  // Recordings that stand for earlier searches. Their `problem_size` is their case.
  std::vector<fs::path> history;
  std::string strategy = "bayesian";
  // As in a study's budget.
  std::optional<int> trials;
  std::optional<int> total_trials;
  bool cases_apart = false;
  // Runs, with the seeds from `first_seed` on.
  int seeds = 10;
  uint64_t first_seed = 0;
  // The deviation of a timing's logarithm: 0.03 is 3%.
  double noise = 0;
  // Trials in flight at once. By default 1, and where builds take time one more for each build job.
  std::optional<int> pending;
  // The simulated clock, and the parameters that need no build.
  double build_seconds = 0;
  double trial_seconds = 0;
  int build_jobs = 1;
  std::vector<std::string> run_time;
  // The strategy does not see the clock.
  bool ignore_seconds = false;
  // As the fields of a study's `estimate`. The formula may read `problem_size`, a list.
  std::string estimate;
  std::string estimate_constants;
  // 0 gives all of each history file. Otherwise only what a cold `bayesian` search of that many
  // trials saw of it; three such searches of each file serve the seeds in turn.
  int history_trials = 0;
  // Deals each history's results out at random among its configurations, so that it misleads.
  bool shuffle_history = false;
  // Seeds that run side by side. The scores do not depend on it.
  int threads = 1;
};

// All figures are means over the seeds.
struct ReplayResult {
  struct Case {
    fs::path space;
    size_t configurations = 0;
    double best_time_us = 0;
    // At the end.
    double fraction_of_best = 0;
    double trials = 0;
  };

  // After each trial of the budget, the mean over `cases` of the best time over the true time of
  // the configuration that would win; 0 for a case with nothing timed yet.
  std::vector<double> fraction_of_best;
  // The simulated clock after each trial.
  std::vector<double> seconds;
  std::vector<Case> cases;
  std::vector<Case> untuned;
  double builds = 0;
  // Without reading files or searching for the history.
  double cpu_seconds_per_run = 0;
};

// Errors are kInvalidArgument.
absl::StatusOr<ReplayResult> Replay(const ReplayOptions& options);

}  // namespace tuner
