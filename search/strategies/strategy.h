// How a search picks configurations: propose, observe, and nothing else.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/status/status.h"
#include "search/models/estimate.h"
#include "search/models/observation.h"
#include "search/space/space.h"

namespace tuner {

struct Proposal {
  // A move of coordinate search.
  struct Step {
    Point from;
    // The move is kept if it is timed below this: the largest double if `from` has no time.
    double keep_below_us = 0;
  };

  Point point;
  std::optional<Step> step;
};

// Pure and seeded: the same calls give the same proposals. Not thread-safe.
class Strategy {
 public:
  virtual ~Strategy() = default;

  // A legal point that is neither pending nor observed, and is pending from now on. Nothing means
  // that the strategy waits for a pending result or, if none is pending, that it has finished.
  virtual std::optional<Proposal> Propose() = 0;

  // Says that a legal point which was not proposed is being measured.
  virtual void MarkPending(const Point& point) = 0;

  // Takes a result for any legal point, proposed or not, in any order; a resumed search starts with
  // many. A later result for the same point, such as a re-timing, replaces the earlier one.
  virtual void Observe(const Point& point, const Observation& observation) = 0;

  // Takes a result from another case, device or revision, at any time; a repeat replaces. It is
  // matched by parameter name, and may have values or parameters that this space lacks. Only
  // `bayesian` uses it, and keeps only the nearest sources, so any number may be offered.
  virtual void Learn(const Source& /*source*/, const Values& /*configuration*/,
                     const Observation& /*observation*/) {}

  // Says that a build exists for the parameters of `configuration` that are not run-time ones.
  // Between equals, `bayesian` prefers such points.
  virtual void NoteBuilt(const Values& /*configuration*/) {}
};

struct StrategyOptions {
  // One of StrategyNames().
  std::string name = "bayesian";
  uint64_t seed = 0;
  // Where `coordinate` starts: the baseline, or if that is outside the space, the nearest point.
  std::optional<Values> baseline;
  // `coordinate` also keeps a change that is no slower.
  bool keep_no_slower = false;
  // Guides `bayesian`. From MakeEstimate, for the same space.
  std::optional<Estimate> estimate;
};

std::vector<std::string> StrategyNames();

absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(std::shared_ptr<const Space> space,
                                                       const StrategyOptions& options);

}  // namespace tuner
