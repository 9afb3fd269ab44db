// Expressions that read like Python's. Parsed once, and never handed to an interpreter.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"

namespace tuner {

// Immutable, cheap to copy, and safe to share between threads. Errors are kInvalidArgument.
class Expression {
 public:
  // The error names the column.
  static absl::StatusOr<Expression> Parse(std::string_view text);

  const std::string& text() const;
  // Each name that it reads, once, such as "tile_m" or "hw.l1_bytes".
  const std::vector<std::string>& names() const;

  // Refuses a name that is not in `known`, even on a branch never taken, and suggests near ones.
  absl::Status CheckNames(const std::vector<std::string>& known) const;

  absl::StatusOr<Value> Evaluate(const Values& scope) const;
  // For conditions: the result must be a bool, or an int that is true unless 0.
  absl::StatusOr<bool> Holds(const Values& scope) const;
};

}  // namespace tuner
