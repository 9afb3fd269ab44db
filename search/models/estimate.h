// A study's rough formula for the time, and the fitting of its unknown constants.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "search/expression/expression.h"
#include "search/space/quantities.h"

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
  struct Timing {
    size_t member = 0;
    Point point;
    double log_time = 0;
  };

  explicit EstimateModel(Estimate estimate);

  // Members are numbered from 0. `space` outlives the model, and may be another case's.
  void AddMember(const Space& space, const Values& case_values);
  void RemoveLastMember() { members_.pop_back(); }
  // The logarithm of the formula, or nothing where it has no positive value.
  std::optional<double> LogAt(size_t member, const Point& point);
  // Sets the constants by robust least squares on the logarithms, up to a factor for each member,
  // with a pull toward the first guesses.
  void Fit(std::span<const Timing> timings);

  const Values& constants() const { return *constants_; }

 private:
  Estimate estimate_;
  std::unique_ptr<Values> constants_;
  std::deque<Quantities> members_;
};

}  // namespace tuner
