// Whether a quantity explains how the same configurations fare from one case to the next.
#pragma once

#include <cstddef>
#include <vector>

namespace tuner {

// Weighted least squares of log times on one quantity, with a free constant for each case and for
// each group of configurations: what is left is only how groups change places between cases.
class FixedEffects {
 public:
  struct Cell {
    size_t case_index = 0;
    size_t group = 0;
    double weight = 0;
    double log_time = 0;
  };

  struct Slope {
    // From 0 to 1.
    double value = 0;
    // Twice the logarithm of how much likelier it makes the times than no slope does.
    double evidence = 0;
  };

  explicit FixedEffects(std::vector<Cell> cells);

  // `quantity` has a value for each cell. Where the cells say little, the slope stays at `guess`.
  Slope Fit(std::vector<double> quantity, double guess) const;

 private:
  void RemoveConstants(std::vector<double>& values) const;

  std::vector<Cell> cells_;
  std::vector<double> case_weights_;
  std::vector<double> group_weights_;
  std::vector<double> residuals_;
  double freedom_ = 0;
};

}  // namespace tuner
