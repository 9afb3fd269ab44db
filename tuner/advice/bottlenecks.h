// Advice from measurements. For a stored winner:
//
//   ASSIGN_OR_RETURN(const Rulebook rules, Rulebook::Load(language));
//   ASSIGN_OR_RETURN(const Observed winner, ObserveWinner(store, search, key, configuration));
//   for (const Finding& finding : TopBottlenecks(rules, winner)) ...
#pragma once

#include <vector>

#include "tuner/advice/finding.h"
#include "tuner/advice/observed.h"
#include "tuner/advice/rulebook.h"

namespace tuner {

inline constexpr size_t kBottlenecksShown = 5;

// What each rule that concerns these measurements comes to, in the order of the rules. A rule has a
// result for each kind of core, or each edge, that it judges.
std::vector<Finding> JudgeMeasurements(const Rulebook& rules, const Observed& observed);

// The share of the time in which a pipe, such as "mte2", works on the kind of core that uses it
// most. Nothing if it was not measured.
std::optional<double> ShareOfPipe(const Observed& observed, const std::string& pipe);

// Those that were found, the greatest expected gain first.
std::vector<Finding> RankFindings(std::vector<Finding> findings);

// The first five of them. Fewer, or none, where fewer thresholds are passed.
std::vector<Finding> TopBottlenecks(const Rulebook& rules, const Observed& observed);

}  // namespace tuner
