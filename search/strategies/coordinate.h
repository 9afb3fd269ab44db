// What engineers do by hand: change one parameter, keep a gain, roll back a loss.
#pragma once

#include "search/strategies/case_strategy.h"

namespace tuner {

// Sweeps the parameters in the study's order. A size doubles until a step fails or loses, and
// halves if the first doubling did; any other parameter tries each value. When a sweep gains
// nothing, sizes move to their adjacent values instead, and when that gains nothing either, it
// ends. One trial is pending at a time. Observed points are stepped through without being proposed.
std::unique_ptr<CaseStrategy> MakeCoordinate(const WorkloadCase& searched,
                                             const StrategyOptions& options);

}  // namespace tuner
