// How a search picks the next case and configuration: propose, observe, and nothing else.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/status/status.h"
#include "search/models/estimate.h"
#include "search/models/observation.h"
#include "search/space/space.h"

namespace tuner {

struct WorkloadCase {
  std::shared_ptr<const Space> space;
  double weight = 1;
  // Where `coordinate` starts: the baseline, or if that is outside the space, the nearest point.
  std::optional<Values> baseline;
};

struct Proposal {
  // A move of coordinate search.
  struct Step {
    Point from;
    // The move is kept if it is timed below this: the largest double if `from` has no time.
    double keep_below_us = 0;
  };

  Point point;
  std::optional<Step> step;
  size_t case_index = 0;
};

// What may still be begun.
struct Allowance {
  // For each case. One with 0 gets no proposal.
  std::vector<int64_t> trials;
  // For all cases together; at least 1.
  int64_t total_trials = std::numeric_limits<int64_t>::max();
  // How many builds can run side by side.
  int build_jobs = 1;
};

struct Decision {
  // A legal point that is neither pending nor observed on its case, and is pending from now on.
  // Nothing means that the strategy waits for a pending result or, if none is pending, has
  // finished.
  std::optional<Proposal> proposal;
  // Cases for which it has nothing until it hears more of them.
  std::vector<size_t> idle;
  // Cases on which more trials are unlikely to gain anything.
  std::vector<size_t> settled;
};

// Seconds that a trial took.
struct TrialCost {
  // Building and preparing, which leave the device free.
  double build_seconds = 0;
  double device_seconds = 0;
};

// Pure and seeded: the same calls give the same proposals. Not thread-safe.
class Strategy {
 public:
  virtual ~Strategy() = default;

  virtual Decision Propose(const Allowance& allowance) = 0;

  // Says that a legal point which was not proposed is being measured.
  virtual void MarkPending(size_t case_index, const Point& point) = 0;

  // Takes a result for any legal point, proposed or not, in any order; a resumed search starts with
  // many. A later result for the same point, such as a re-timing, replaces the earlier one.
  virtual void Observe(size_t case_index, const Point& point, const Observation& observation) = 0;

  // Says what the first measurement of a pending point took. Only `bayesian` uses it.
  virtual void NoteCost(size_t /*case_index*/, const Point& /*point*/, const TrialCost& /*cost*/) {}

  // Says what the build of a point reported. Only `bayesian` uses it.
  virtual void NoteFacts(size_t /*case_index*/, const Point& /*point*/,
                         const BuildFacts& /*facts*/) {}

  // Takes a result of an earlier search. It is matched by parameter name, and may have values or
  // parameters that this space lacks. Only `bayesian` uses it.
  virtual void Learn(const Source& /*source*/, const Values& /*configuration*/,
                     const Observation& /*observation*/) {}
};

struct StrategyOptions {
  // One of StrategyNames().
  std::string name = "bayesian";
  uint64_t seed = 0;
  // `coordinate` also keeps a change that is no slower.
  bool keep_no_slower = false;
  // Guides `bayesian`. From MakeEstimate.
  std::optional<Estimate> estimate;
  // `bayesian` gives each case a model of its own.
  bool cases_apart = false;
  // `bayesian` settles a case when more trials are unlikely to gain this share of its speed. 0 for
  // never.
  double least_gain = 0;
};

std::vector<std::string> StrategyNames();

// There is at least one case, and their spaces have the same parameters.
absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(const std::vector<WorkloadCase>& cases,
                                                       const StrategyOptions& options);

}  // namespace tuner
