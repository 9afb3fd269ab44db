#include "search/shapes/portfolio.h"

#include <algorithm>
#include <numeric>

namespace tuner {
namespace {

constexpr double kRoundingError = 1e-12;

bool IsBetter(const CandidateSet& a, const CandidateSet& b) {
  return a.unserved != b.unserved ? a.unserved < b.unserved
                                  : a.fraction_of_best > b.fraction_of_best + kRoundingError;
}

// `kept` and the candidate that adds most to them.
CandidateSet WithBestAddition(const PortfolioProblem& problem, const std::vector<size_t>& kept) {
  const std::vector<double>& weights = problem.weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<double> reached(weights.size());
  for (const size_t member : kept) {
    for (size_t i = 0; i < reached.size(); ++i)
      reached[i] = std::max(reached[i], problem.fractions[member][i]);
  }
  CandidateSet best;
  for (size_t candidate = 0; candidate < problem.fractions.size(); ++candidate) {
    CandidateSet set{.members = {candidate}};
    for (size_t i = 0; i < reached.size(); ++i) {
      const double fraction = std::max(reached[i], problem.fractions[candidate][i]);
      set.fraction_of_best += fraction * weights[i] / total;
      if (fraction == 0) ++set.unserved;
    }
    if (candidate == 0 || IsBetter(set, best)) best = std::move(set);
  }
  best.members.insert(best.members.begin(), kept.begin(), kept.end());
  return best;
}

CandidateSet AfterExchanges(const PortfolioProblem& problem, CandidateSet set) {
  for (size_t leaving = 0; leaving < set.members.size();) {
    std::vector<size_t> kept = set.members;
    kept.erase(kept.begin() + static_cast<ptrdiff_t>(leaving++));
    if (CandidateSet other = WithBestAddition(problem, kept); IsBetter(other, set)) {
      set = std::move(other);
      leaving = 0;
    }
  }
  return set;
}

}  // namespace

std::vector<CandidateSet> ChooseSets(const PortfolioProblem& problem, size_t most) {
  std::vector<CandidateSet> sets;
  CandidateSet last{.unserved = problem.weights.size()};
  while (sets.size() < most && !problem.fractions.empty()) {
    const CandidateSet next = AfterExchanges(problem, WithBestAddition(problem, last.members));
    if (!IsBetter(next, last)) break;
    sets.push_back(last = next);
  }
  return sets;
}

}  // namespace tuner
