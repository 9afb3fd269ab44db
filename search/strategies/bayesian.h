// The default strategy: the case and configuration with the highest expected gain for each second,
// under one model of the whole workload.
#pragma once

#include "search/strategies/strategy.h"

namespace tuner {

std::unique_ptr<Strategy> MakeBayesian(const std::vector<WorkloadCase>& cases,
                                       const StrategyOptions& options);

}  // namespace tuner
