// What is known of one kernel on one case, for the rules to judge.
#pragma once

#include <string>
#include <vector>

#include "common/values/value.h"
#include "runners/profiles/profiler_files.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

class StoreClient;

// Any part may be empty.
struct Observed {
  // A parameter whose value is the least or the greatest that the study allows, where the
  // constraints would allow one beyond it.
  struct Edge {
    std::string parameter;
    Value value;
    Value beyond;
    bool is_greatest = false;
    // The best time of the trials with another value.
    double rival_us = 0;
  };

  // The reader's name, such as "msprof_op".
  std::string format;
  double time_us = 0;
  // False where the time is a sum, and the metrics are means, over several kernels.
  bool one_kernel = true;
  Metrics metrics;
  std::vector<Inspection::Task> longest_tasks;

  // Without the prefix "hw.".
  Values hardware;
  // The names of the study's parameters.
  std::vector<std::string> parameters;
  // The configuration, the case and the derived values.
  Values study_values;
  std::vector<Edge> edges;
};

Observed ObserveProfile(const Inspection& inspection);

// A stored trial, such as the baseline's. It reads no files, so it lacks the longest tasks.
Observed ObserveTrial(const v1::Search& search, const v1::Trial& trial);

// The same with the longest tasks of its stored swimlane.
absl::StatusOr<Observed> ObserveStored(const StoreClient& store, const v1::Search& search,
                                       const v1::Trial& trial);

// The winner under `key`: its newest trial that has metrics, the longest tasks of its stored
// swimlane, and its edges. `search` may be an import, or empty. kNotFound if it has no good trial.
absl::StatusOr<Observed> ObserveWinner(const StoreClient& store, const v1::Search& search,
                                       const v1::Key& key, const Values& configuration);

}  // namespace tuner
