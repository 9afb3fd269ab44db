// Turns results into the targets that the Bayesian strategy models.
#pragma once

#include <optional>
#include <vector>

#include "search/strategies/ledger.h"

namespace tuner {

struct Scores {
  // For each entry: standardised, and higher the faster it ran. Nothing if it teaches nothing.
  std::vector<std::optional<double>> targets;
  // About how much a target rises from no speed at all to the best so far.
  double span = 1;
};

// The scale stretches the fast end and flattens the slow one, where differences do not matter.
// `foreseen` marks the failures that the failure model accounts for. They get no target, since the
// best configurations often lie right beside such a limit; other failures count as middling.
// As `guidance` goes from 0 to 1 the scale turns into plain speed, since guided trials are all fast
// and their spread says nothing about the space's. At least one entry is timed.
Scores Score(const std::vector<Ledger::Entry>& entries, const std::vector<bool>& foreseen,
             double guidance);

}  // namespace tuner
