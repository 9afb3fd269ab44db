// The few configurations that serve many cases best.
#pragma once

#include <cstddef>
#include <vector>

namespace tuner {

struct PortfolioProblem {
  // By candidate and then by case: the fraction of the case's best speed, 0 where it cannot serve.
  std::vector<std::vector<double>> fractions;
  // By case.
  std::vector<double> weights;
};

struct CandidateSet {
  std::vector<size_t> members;
  // The weighted mean over the cases of the best member's fraction.
  double fraction_of_best = 0;
  // Cases that no member can serve.
  size_t unserved = 0;
};

// The best set of one candidate, of two, and so on up to `most`; fewer once another gains nothing.
// Serving every case comes before speed, and ties go to the earlier candidate. Each set is the last
// one with the best addition, after every exchange of a member that improves it (Teitz and Bart,
// 1968).
std::vector<CandidateSet> ChooseSets(const PortfolioProblem& problem, size_t most);

}  // namespace tuner
