// Scores a strategy on a recorded space, where a trial is a look-up.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/status/status.h"

namespace tuner {

struct ReplayOptions {
  // A Kernel Tuner cache.
  fs::path space;
  // Recordings that stand for earlier searches. Their `problem_size` is their case.
  std::vector<fs::path> history;
  std::string strategy = "bayesian";
  int trials = 100;
  // Runs, with the seeds from `first_seed` on.
  int seeds = 10;
  uint64_t first_seed = 0;
  // The deviation of a timing's logarithm: 0.03 is 3%.
  double noise = 0;
  // Trials in flight at once. They finish in a random order.
  int pending = 1;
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

struct ReplayResult {
  // After each trial, the space's best time over the true time of the configuration that would win,
  // as the mean over seeds; 0 for a seed with nothing timed yet. Always `trials` long.
  std::vector<double> fraction_of_best;
  // The mean for one seed, without reading files or searching for the history.
  double cpu_seconds_per_run = 0;
  size_t configurations = 0;
  double best_time_us = 0;
};

// Drives the strategy as `tuner search` does. With noise, each new leader is timed again and the
// winner is the best of three finalists over five rounds. Errors are kInvalidArgument.
absl::StatusOr<ReplayResult> Replay(const ReplayOptions& options);

}  // namespace tuner
