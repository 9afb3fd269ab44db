// The tree that an expression is parsed into.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"

namespace tuner {

// Operators and functions, in the order of kSpellings.
enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kModulo,
  kPower,
  kEqual,
  kNotEqual,
  kLess,
  kLessOrEqual,
  kGreater,
  kGreaterOrEqual,
  kIn,
  kNotIn,
  kAnd,
  kOr,
  kNot,
  kIf,
  kIndex,
  kMin,
  kMax,
  kAbs,
  kLen,
  kCeilDiv,
  kRoundUp,
  kLog2,
};

inline constexpr auto kSpellings =
    std::to_array<std::string_view>({"+",      "-",   "*",   "/",        "//",       "%",   "**",
                                     "==",     "!=",  "<",   "<=",       ">",        ">=",  "in",
                                     "not in", "and", "or",  "not",      "if",       "[]",  "min",
                                     "max",    "abs", "len", "ceil_div", "round_up", "log2"});

inline std::string_view SpellingOf(Operator op) { return kSpellings[static_cast<size_t>(op)]; }

// A run of operators of one rank is one node, so that a long sum makes no deep tree.
struct Node {
  enum class Kind {
    kLiteral,
    kName,
    kList,
    // operators[0] applied to operands[0].
    kUnary,
    // In these four, operators[i] stands between operands[i] and operands[i + 1].
    kArithmetic,
    kComparison,
    kLogic,
    kIndex,
    // operands[0] if operands[1] else operands[2].
    kConditional,
    // operators[0] called with the operands.
    kCall,
  };

  Kind kind = Kind::kLiteral;
  Value literal;
  // A place in Syntax::names.
  uint32_t name = 0;
  std::vector<Operator> operators;
  std::vector<Node> operands;
};

struct Syntax {
  std::string text;
  std::vector<std::string> names;
  Node root;
};

absl::StatusOr<Syntax> ParseSyntax(std::string_view text);

}  // namespace tuner
