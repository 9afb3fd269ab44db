// Gaussian process regression (Rasmussen and Williams, 2006, chapters 2 and 5).
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace tuner {

// One input of a model, with the medians of its two hyperparameters' priors.
struct Feature {
  // Values are whole numbers that are only the same or different. Otherwise they span about 1.
  bool categorical = false;
  // How much a difference in it makes two points unalike. 0 leaves it out of the distance.
  double weight = 0;
  // The variance of the target's slope along it or, if it is categorical, of what each value adds.
  // 0 for none.
  double effect = 0;
};

// The features of several points, point after point.
using FeatureRows = std::vector<float>;

// What sets the results of one case apart. Variances are those of targets.
struct CaseTraits {
  std::vector<float> features;
  // From 1, for a case that follows the others as far as their features say, to 0.
  double trust = 1;
  // Beyond that of all results.
  double noise = 0;
  // Of an unknown amount that is added to all of its targets.
  double level = 0;
};

// Results of one or more cases, with standardised targets.
struct Sample {
  static Sample OfOneCase(FeatureRows rows, std::vector<double> targets);

  // Predictions are for the first.
  std::vector<CaseTraits> cases;
  std::vector<uint32_t> case_of_row;
  FeatureRows rows;
  // Of the first rows. A later row, such as a pending trial, is believed to turn out as predicted:
  // it lowers the variance near it and leaves the mean alone.
  std::vector<double> targets;
};

// The covariance of two results is that of their configurations times the correlation of their
// cases (Bonilla, Chai and Williams, "Multi-task Gaussian process prediction", 2008). The first is
// Matérn 5/2 over the weighted distance, plus the effects.
struct CovarianceFunction {
  // With every hyperparameter at its prior's median.
  explicit CovarianceFunction(std::vector<Feature> priors, std::vector<Feature> case_priors = {});

  // Of two different cases.
  double Correlation(const CaseTraits& a, const CaseTraits& b) const;

  std::vector<Feature> features;
  std::vector<Feature> case_features;
  double variance;
  double noise;
  // The variance that cases of all sizes share, and that each has alone, beside 1 for what changes
  // smoothly with the sizes.
  double common;
  double peculiar;
};

// The most probable covariance function under log-normal priors, within bounds. The samples count
// as independent. Every fit starts from the priors' medians: going on from the last fit kept
// searches in the optimum that their first trials suggested.
CovarianceFunction FitCovariance(const CovarianceFunction& medians,
                                 std::span<const Sample> samples);

// For each trust and noise that the first case might have, how well its targets follow from those
// of the other cases. Up to a constant.
std::vector<double> LogLikelihoods(const CovarianceFunction& covariance_function, Sample sample,
                                   std::span<const CaseTraits> hypotheses);

struct Prediction {
  std::vector<float> means;
  // Without the noise.
  std::vector<float> variances;
};

class Posterior {
 public:
  Posterior(CovarianceFunction covariance_function, Sample sample);
  Posterior(Posterior&&) noexcept;
  ~Posterior();

  Prediction Predict(const FeatureRows& rows, bool with_variances) const;
  // The share of the targets' variance that is explained when each is predicted from the others.
  // Every row has a target.
  double Explained() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tuner
