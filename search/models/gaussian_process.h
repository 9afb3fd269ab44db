// Gaussian process regression (Rasmussen and Williams, 2006, chapters 2 and 5).
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace tuner {

// One input of a model, with the medians of its two hyperparameters' priors.
struct Feature {
  // Values are whole numbers that are only the same or different. Otherwise they span about 1.
  bool categorical = false;
  // How much a difference in it makes two points unalike. 0 leaves it out of the distance.
  double weight = 0;
  // The variance of the target's slope along a feature that is not categorical. 0 for none.
  double effect = 0;
};

// The features of several points, point after point.
using FeatureRows = std::vector<float>;

// Matérn 5/2 over the weighted distance, plus the slopes. For standardised targets.
struct CovarianceFunction {
  // With every hyperparameter at its prior's median.
  explicit CovarianceFunction(const std::vector<Feature>& priors);

  std::vector<Feature> features;
  double variance;
  double noise;
};

// The most probable covariance function under log-normal priors, within bounds. Every fit starts
// from the priors' medians: going on from the last fit kept searches in the optimum that their
// first trials suggested.
CovarianceFunction FitCovariance(const std::vector<Feature>& priors, const FeatureRows& rows,
                                 std::span<const double> targets);

// The posterior mean alone, for a model whose data no longer changes.
class Regression {
 public:
  Regression(CovarianceFunction covariance_function, FeatureRows rows,
             std::span<const double> targets);

  const CovarianceFunction& covariance_function() const { return covariance_function_; }
  std::vector<float> Predict(const FeatureRows& rows) const;
  // The share of the targets' variance that is explained when each is predicted from the others.
  double explained() const { return explained_; }

 private:
  CovarianceFunction covariance_function_;
  FeatureRows rows_;
  std::vector<float> coefficients_;
  double explained_ = 0;
};

// The posterior at many candidates, kept up to date as rows arrive: one more row costs
// rows x candidates, where starting again costs rows x rows x candidates.
class Posterior {
 public:
  // There will never be more than `capacity` rows.
  Posterior(CovarianceFunction covariance_function, const FeatureRows& rows, size_t capacity);
  ~Posterior();

  void AddRow(const FeatureRows& row);
  // A target for each row. A row without one, such as a pending trial, is believed to turn out as
  // predicted: it lowers the variance near it and leaves the mean alone.
  void SetTargets(std::span<const std::optional<double>> targets);
  // Targets must have been set since the last row was added.
  void AddCandidates(const FeatureRows& rows);

  // By candidate, as of the last SetTargets. The variance leaves out the noise.
  const std::vector<float>& means() const;
  const std::vector<float>& variances() const;
  // The mean at each row.
  const std::vector<double>& fitted() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tuner
