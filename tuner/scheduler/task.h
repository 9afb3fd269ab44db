// One attempt that a search wants made.
#pragma once

#include <optional>
#include <string>

#include "common/values/value.h"
#include "search/confirmation/device_speeds.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

struct Task {
  // A move of coordinate search.
  struct Step {
    Values changed_from;
    double keep_below_us = 0;
  };

  // For the reference, the configuration in whose build it runs.
  Values configuration;
  v1::Purpose purpose = v1::PURPOSE_SEARCH;
  // Of confirmation, from 1.
  int round = 0;
  std::optional<Step> step;
  std::string label;
  // Build again whatever the cache holds.
  bool rebuild = false;
  bool keep_profile = false;
  // Only build and prepare, so that the trial itself finds that done.
  bool build_only = false;
  bool built_ahead = false;
  // The strategy chose it, and nothing is lost if it never runs.
  bool proposed = false;
  bool fresh_worker = false;
  // Its time replaces the configuration's earlier ones.
  bool voids_earlier_timings = false;
  // It runs a configuration that is known to work, so its failure is the device's.
  bool tests_device = false;
  // As in the job; 0 is off.
  double too_slow_us = 0;
  double check_below_us = 0;
  // What the best so far takes on this device. 0 if all samples are wanted.
  double best_us = 0;
};

}  // namespace tuner
