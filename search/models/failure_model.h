// Which configurations fail.
#pragma once

#include <span>
#include <vector>

#include "search/models/gaussian_process.h"

namespace tuner {

// A failure is foreseen if the model gives it less than this chance of running.
inline constexpr double kForeseen = 0.5;

// Logistic regression on the numeric features. Most failures are a product of sizes passing a
// limit of the device, which is a plane among their logarithms.
class FailureModel {
 public:
  explicit FailureModel(const std::vector<Feature>& features);

  // Goes on from the last fit.
  void Fit(const FeatureRows& rows, const std::vector<bool>& failed);
  double ChanceOfRunning(const float* row) const;

 private:
  double LogOdds(const float* row) const;

  size_t width_;
  std::vector<size_t> inputs_;
  // One for each input, and then the intercept.
  std::vector<double> slopes_;
};

}  // namespace tuner
