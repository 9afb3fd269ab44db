// The default strategy: expected improvement under a Gaussian process.
#pragma once

#include "search/strategies/strategy.h"

namespace tuner {

// It allocates its model at the first proposal: up to some tens of megabytes.
std::unique_ptr<Strategy> MakeBayesian(std::shared_ptr<const Space> space,
                                       const StrategyOptions& options);

}  // namespace tuner
