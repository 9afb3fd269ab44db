// What lets `tuner status` see a search, and `tuner cancel` stop it.
#pragma once

#include "tuner/workflows/context.h"

namespace tuner {

// RunSearch with the context's observer, telling the store of its progress every second.
SearchSummary RunWatchedSearch(const Context& context, EventLoop& loop, Planner& planner,
                               const Runners& runners, const StoreClient& store,
                               const SearchOptions& options);

}  // namespace tuner
