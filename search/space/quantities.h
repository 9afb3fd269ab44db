// Evaluates expressions over a space's names at many points, for any case.
#pragma once

#include <span>
#include <vector>

#include "search/expression/expression.h"
#include "search/space/space.h"

namespace tuner {

// Not thread-safe.
class Quantities {
 public:
  // `case_values` replace those of `space`. The expressions may also read `more`, whose values may
  // change but not its names. The space and `more` outlive this.
  Quantities(const Space& space, Values case_values, std::vector<Expression> expressions,
             const Values* more = nullptr);
  Quantities(const Quantities&) = delete;

  // The value of each expression, or NaN where it is no number. Valid until the next call.
  std::span<const double> At(const Point& point);

 private:
  const Rules& rules_;
  Values case_values_;
  std::vector<Expression> expressions_;
  std::vector<std::vector<uint32_t>> slots_of_expression_;
  // As in Rules, and then those of `more`.
  std::vector<const Value*> slots_;
  // The derived values that are read, in order.
  std::vector<uint32_t> needed_;
  std::vector<Value> derived_;
  std::vector<double> results_;
};

}  // namespace tuner
