// What the database holds of the study's other cases, devices and revisions, for the strategy.
#pragma once

#include <vector>

#include "store/service/store_client.h"
#include "tuner/scheduler/strategy_link.h"

namespace tuner {

// Reads the stored searches that are nearest to `running`, the keys of the cases that are searched
// together. The result teaches them to a strategy.
absl::StatusOr<StrategyLink::Update> ReadWarmStart(const StoreClient& store,
                                                   const std::vector<v1::Key>& running);

}  // namespace tuner
