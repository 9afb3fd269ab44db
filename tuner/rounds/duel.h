// Checks a rewrite, and times it in turn with the accepted source on one device.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "search/confirmation/rewrite.h"
#include "tuner/rounds/contender.h"
#include "tuner/scheduler/recorder.h"

namespace tuner {

struct DuelOptions {
  const Contender* rewrite = nullptr;
  // Null if the rewrite is to be the original.
  const Contender* accepted = nullptr;
  // Null if it is the accepted source.
  const Contender* original = nullptr;
  // Timed in place of the rewrite's own values, unless they fail.
  CaseConfigurations tuned;
  // They were tuned for other source, so the rewrite's own are also taken if they are faster.
  bool tuned_may_be_stale = false;
  // End once the rewrite has run on each case.
  bool only_checks = false;
  // The original's.
  MetricLimits limits;
  RewriteRules rules;
  std::string label;
  std::string device_model;
  double wait_seconds = 60;
  std::vector<std::string> command_line;
  std::function<void(const std::string&)> notify;
  // Gets the number of each repeat that ends.
  std::function<void(int)> on_repeat;
};

// What became of one contender on one case.
struct DuelEntry {
  Values configuration;
  // One for each repeat that it took part in.
  std::vector<double> times_us;
  // The one that failed, or else the one that has the profile. Empty if none ran.
  v1::Trial trial;
};

struct DuelResult {
  // Each has an item for each case; those of absent contenders have no times.
  std::vector<DuelEntry> rewrite, accepted, original, reference;
  // For the rewrite's first failure: the reason, and what the step printed.
  std::string failure_log;
  // None without an accepted source, or if the rewrite failed.
  std::optional<RewriteVerdict> verdict;
  // The rewrite's.
  Recorder recorder;
};

// Stores every trial. Handles SIGINT while it runs. A failure of the rewrite is a result, and one
// of the accepted source is an error.
absl::StatusOr<DuelResult> RunDuel(const Runners& runners, const StoreClient& store,
                                   const DuelOptions& options);

}  // namespace tuner
