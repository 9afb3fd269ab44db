// From a duel's timings to the record of its round.
#pragma once

#include "tuner/rounds/duel.h"

namespace tuner {

// Fills in the verdict, its reason and the cases. `history` is empty for an original.
void ConcludeRound(const DuelOptions& options, const DuelResult& result,
                   const RoundHistory& history, v1::Round& round);

// Lets `tuner best` answer with an accepted round's confirmed times, on the cases that no search
// has confirmed a winner for.
absl::Status StoreAnswers(const StoreClient& store, const Contender& rewrite,
                          const DuelResult& result);

MetricLimits LimitsOf(const v1::Round& original);

}  // namespace tuner
