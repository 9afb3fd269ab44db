#include "search/models/trust.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace tuner {
namespace {

// What a case may be: like its kin, loosely so, a law to itself, or noise.
struct Hypothesis {
  double trust;
  double noise;
  double prior;
};
constexpr std::array<Hypothesis, 6> kHypotheses = {{{1, 0, 0.975},
                                                    {0.9, 0, 0.012},
                                                    {0.6, 0, 0.005},
                                                    {0, 0, 0.003},
                                                    {1, 0.2, 0.002},
                                                    {0, 1, 0.003}}};
// The model is only roughly right, so its likelihoods count for less.
constexpr double kTempering = 0.7;

}  // namespace

CaseTraits Judged(const CovarianceFunction& covariance_function, Sample sample, CaseTraits traits) {
  std::vector<CaseTraits> tried;
  tried.reserve(kHypotheses.size());
  for (const Hypothesis& each : kHypotheses) tried.push_back({{}, each.trust, each.noise});
  const std::vector<double> likelihoods =
      LogLikelihoods(covariance_function, std::move(sample), tried);
  const double highest = std::ranges::max(likelihoods);
  double total = 0;
  double trust = 0;
  double noise = 0;
  for (size_t h = 0; h < kHypotheses.size(); ++h) {
    const double weight = kHypotheses[h].prior * std::exp(kTempering * (likelihoods[h] - highest));
    total += weight;
    trust += weight * kHypotheses[h].trust;
    noise += weight * kHypotheses[h].noise;
  }
  if (!(total > 0)) return traits;
  traits.trust = trust / total;
  traits.noise = noise / total;
  return traits;
}

}  // namespace tuner
