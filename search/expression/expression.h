// Expressions that read like Python's. Parsed once, and never handed to an interpreter.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"

namespace tuner {

struct Syntax;

// Whether the language keeps `name` for itself, as it does `and` and `True`.
bool IsReservedWord(std::string_view name);

// Immutable, cheap to copy, and safe to share between threads. Errors are kInvalidArgument.
class Expression {
 public:
  static constexpr size_t kMaxLength = 65536;
  // Of brackets, calls, signs, powers and conditionals inside each other.
  static constexpr int kMaxDepth = 100;

  // The error names the column.
  static absl::StatusOr<Expression> Parse(std::string_view text);

  const std::string& text() const;
  // Each name that it reads, once, such as "tile_m" or "hw.l1_bytes".
  const std::vector<std::string>& names() const;

  // Refuses a name that is not in `known`, even on a branch never taken, and suggests near ones.
  absl::Status CheckNames(const std::vector<std::string>& known) const;

  // For each `<`, `<=`, `>` or `>=` of a condition, alone or joined by `and` or `or`, its left side
  // over its right. They keep its text and names.
  std::vector<Expression> Ratios() const;

  absl::StatusOr<Value> Evaluate(const Values& scope) const;
  // For conditions: the result must be a bool, or an int that is true unless 0.
  absl::StatusOr<bool> Holds(const Values& scope) const;

  // For many evaluations, with no look-up by name: names()[i] is *slots[slot_of_name[i]]. Reading
  // a null slot is an error.
  absl::StatusOr<Value> Evaluate(std::span<const Value* const> slots,
                                 std::span<const uint32_t> slot_of_name) const;
  absl::StatusOr<bool> Holds(std::span<const Value* const> slots,
                             std::span<const uint32_t> slot_of_name) const;

 private:
  explicit Expression(std::shared_ptr<const Syntax> syntax) : syntax_(std::move(syntax)) {}

  std::shared_ptr<const Syntax> syntax_;
};

}  // namespace tuner
