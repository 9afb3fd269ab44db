// A study's rough formula for the time, and the fitting of its unknown constants.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "search/expression/expression.h"
#include "search/space/space.h"

namespace tuner {

namespace v1 {
class Estimate;
}

struct Estimate {
  Expression expression;
  // Positive floats.
  Values constants;
};

// Checks the names and constants, and that the formula is positive on a sample of the space.
// Errors carry the field "estimate.expression" or "estimate.constants".
absl::StatusOr<Estimate> MakeEstimate(const v1::Estimate& message, const Space& space);
absl::StatusOr<Estimate> MakeEstimate(std::string_view expression, std::string_view constants,
                                      const Space& space);

// Not thread-safe.
class EstimateModel {
 public:
  // `space` outlives the model, and is not empty.
  EstimateModel(const Space& space, Estimate estimate);

  // The logarithm of the formula, or nothing where it has no positive value.
  std::optional<double> LogAt(const Point& point);
  // Sets the constants by robust least squares on the logarithms, up to a common factor, with a
  // pull toward the first guesses.
  void Fit(std::span<const Point> points, std::span<const double> log_times);

  // In the order of Estimate::constants.
  const std::vector<Value>& constants() const { return constants_; }

 private:
  const Space& space_;
  Estimate estimate_;
  std::vector<Value> constants_;
  // For each name of the expression: the parameter that it is, if any, and else its value.
  std::vector<std::optional<size_t>> parameter_of_name_;
  Values scope_;
  // Whether a derived value that changes from point to point is read.
  bool needs_scope_ = false;
  std::vector<std::optional<size_t>> constant_of_name_;
  std::vector<const Value*> slots_;
  std::vector<uint32_t> slot_of_name_;
};

}  // namespace tuner
