#include "search/expression/expression.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <forward_list>
#include <limits>
#include <numeric>

#include "common/status/suggest.h"
#include "search/expression/syntax.h"

namespace tuner {
namespace {

using enum Operator;

// Of a text or a list made by `+`.
constexpr size_t kMaxJoinedLength = 65536;

// A value that is free to copy, which makes evaluation several times faster than with Value.
struct Operand {
  // In the order of Value's alternatives.
  enum class Type { kInt, kFloat, kBool, kText, kList };

  Type type = Type::kInt;
  union {
    int64_t whole = 0;
    double real;
    const Value* held;
  };

  static Operand Int(int64_t number) { return {.type = Type::kInt, .whole = number}; }
  static Operand Float(double number) { return {.type = Type::kFloat, .real = number}; }
  static Operand Bool(bool truth) { return {.type = Type::kBool, .whole = truth ? 1 : 0}; }
  static Operand Of(const Value& value) {
    if (const auto* number = std::get_if<int64_t>(&value)) return Int(*number);
    if (const auto* number = std::get_if<double>(&value)) return Float(*number);
    if (const auto* truth = std::get_if<bool>(&value)) return Bool(*truth);
    return {.type = static_cast<Type>(value.index()), .held = &value};
  }

  bool IsWhole() const { return type == Type::kInt || type == Type::kBool; }
  bool IsNumber() const { return type <= Type::kBool; }
  bool IsText() const { return type == Type::kText; }
  bool IsList() const { return type == Type::kList; }
  double AsReal() const { return IsWhole() ? static_cast<double>(whole) : real; }
  // Wide enough to hold any int exactly.
  long double AsWide() const { return IsWhole() ? static_cast<long double>(whole) : real; }
  const std::string& text() const { return std::get<std::string>(*held); }
  const IntList& list() const { return std::get<IntList>(*held); }
  size_t Length() const { return IsText() ? text().size() : list().size(); }

  Value ToValue() const {
    if (type == Type::kInt) return whole;
    if (type == Type::kFloat) return real;
    if (type == Type::kBool) return whole != 0;
    return *held;
  }
  std::string_view TypeText() const { return TypeName(ToValue()); }
};

// Walks a tree once. After an error it goes on with zeros, and keeps the first error.
class Evaluator {
 public:
  Evaluator(const Syntax& syntax, std::span<const Value* const> slots,
            std::span<const uint32_t> slot_of_name)
      : syntax_(syntax), slots_(slots), slot_of_name_(slot_of_name) {}

  const absl::Status& error() const { return error_; }

  Operand Evaluate(const Node& node) {
    if (node.kind == Node::Kind::kLiteral) return Operand::Of(node.literal);
    if (node.kind != Node::Kind::kName) return Compound(node);
    if (const Value* value = slots_[slot_of_name_[node.name]]) return Operand::Of(*value);
    return Fail("unknown name '{}'", syntax_.names[node.name]);
  }

 private:
  template <typename... Args>
  [[gnu::cold, gnu::noinline]] Operand Fail(fmt::format_string<Args...> format, Args&&... args) {
    if (error_.ok()) error_ = BadInput(format, std::forward<Args>(args)...);
    return {};
  }
  [[gnu::cold]] Operand WrongType(Operator op, Operand a) {
    return Fail("'{}' cannot take {}", SpellingOf(op), a.TypeText());
  }
  [[gnu::cold]] Operand WrongTypes(Operator op, Operand a, Operand b) {
    return Fail("'{}' cannot take {} and {}", SpellingOf(op), a.TypeText(), b.TypeText());
  }
  [[gnu::cold]] Operand Undefined(std::string_view what, Operator op, Operand a, Operand b) {
    return Fail("{} in '{}' of {} {} and {} {}", what, SpellingOf(op), a.TypeText(),
                ToText(a.ToValue()), b.TypeText(), ToText(b.ToValue()));
  }

  Operand Hold(Value value) { return Operand::Of(held_.emplace_front(std::move(value))); }

  bool Truth(Operator op, Operand a) { return (a.IsWhole() ? a : WrongType(op, a)).whole != 0; }

  Operand Compound(const Node& node) {
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Node::Kind::kArithmetic: {
        Operand result = Evaluate(operands[0]);
        for (size_t i = 0; i < node.operators.size(); ++i) {
          result = Arithmetic(node.operators[i], result, Evaluate(operands[i + 1]));
        }
        return result;
      }
      case Node::Kind::kLogic:
        for (size_t i = 0; i < node.operators.size(); ++i) {
          const Operand result = Evaluate(operands[i]);
          if (Truth(node.operators[i], result) == (node.operators[i] == kOr)) return result;
        }
        return Evaluate(operands.back());
      case Node::Kind::kComparison:
        return Operand::Bool(Comparisons(node));
      case Node::Kind::kConditional:
        return Evaluate(operands[Truth(kIf, Evaluate(operands[1])) ? 0 : 2]);
      case Node::Kind::kUnary:
        return Unary(node.operators[0], Evaluate(operands[0]));
      case Node::Kind::kIndex:
        return Indexed(node);
      case Node::Kind::kCall:
        return Call(node);
      default:
        return List(node);
    }
  }

  Operand List(const Node& node) {
    IntList list;
    for (const Node& item : node.operands) {
      const Operand value = Evaluate(item);
      if (!value.IsWhole()) return Fail("a list as a value holds ints, not {}", value.TypeText());
      list.push_back(value.whole);
    }
    return Hold(std::move(list));
  }

  Operand Unary(Operator op, Operand a) {
    if (op == kNot) return Operand::Bool(!Truth(op, a));
    if (op == kLen) {
      return a.IsNumber() ? WrongType(op, a) : Operand::Int(static_cast<int64_t>(a.Length()));
    }
    if (!a.IsNumber()) return WrongType(op, a);
    if (op == kLog2) {
      if (a.AsReal() > 0) return Operand::Float(std::log2(a.AsReal()));
      return Fail("'log2' needs a positive number, not {}", ToText(a.ToValue()));
    }
    const bool negate = op == kSubtract || (op == kAbs && a.AsReal() < 0);
    return Arithmetic(negate ? kSubtract : kAdd, Operand::Int(0), a);
  }

  Operand Arithmetic(Operator op, Operand a, Operand b) {
    if (a.IsWhole() && b.IsWhole()) return WholeArithmetic(op, a, b);
    if (a.IsNumber() && b.IsNumber()) return RealArithmetic(op, a, b);
    if (op != kAdd || a.type != b.type) return WrongTypes(op, a, b);
    return Join(a, b);
  }

  Operand Join(Operand a, Operand b) {
    if (a.Length() + b.Length() > kMaxJoinedLength) {
      return Fail("'+' makes a {} longer than the limit of {}", a.TypeText(), kMaxJoinedLength);
    }
    if (a.IsText()) return Hold(a.text() + b.text());
    IntList list = a.list();
    list.insert(list.end(), b.list().begin(), b.list().end());
    return Hold(std::move(list));
  }

  Operand WholeArithmetic(Operator op, Operand a, Operand b) {
    int64_t result = 0;
    bool overflow = false;
    switch (op) {
      case kAdd:
        overflow = __builtin_add_overflow(a.whole, b.whole, &result);
        break;
      case kSubtract:
        overflow = __builtin_sub_overflow(a.whole, b.whole, &result);
        break;
      case kMultiply:
        overflow = __builtin_mul_overflow(a.whole, b.whole, &result);
        break;
      case kDivide:
        return RealArithmetic(op, a, b);
      case kPower:
        return b.whole < 0 ? RealArithmetic(op, a, b) : WholePower(a, b);
      default:
        return WholeDivision(op, a, b);
    }
    return overflow ? Undefined("overflow", op, a, b) : Operand::Int(result);
  }

  Operand WholePower(Operand a, Operand b) {
    int64_t result = 1;
    int64_t base = a.whole;
    for (int64_t exponent = b.whole; exponent > 0; exponent /= 2) {
      if ((exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) ||
          (exponent > 1 && __builtin_mul_overflow(base, base, &base))) {
        return Undefined("overflow", kPower, a, b);
      }
    }
    return Operand::Int(result);
  }

  Operand WholeDivision(Operator op, Operand a, Operand b) {
    if (b.whole == 0) return Undefined("division by zero", op, a, b);
    if (b.whole == -1 && a.whole == std::numeric_limits<int64_t>::min()) {
      return op == kModulo ? Operand::Int(0) : Undefined("overflow", op, a, b);
    }
    int64_t quotient = a.whole / b.whole;
    int64_t remainder = a.whole % b.whole;
    // C++ rounds toward zero, Python down.
    if (remainder != 0 && (remainder < 0) != (b.whole < 0)) {
      --quotient;
      remainder += b.whole;
    }
    if (op == kModulo) return Operand::Int(remainder);
    if (op != kFloorDivide && remainder != 0) ++quotient;
    if (op == kRoundUp && __builtin_mul_overflow(quotient, b.whole, &quotient)) {
      return Undefined("overflow", op, a, b);
    }
    return Operand::Int(quotient);
  }

  static double RealDivision(Operator op, double x, double y) {
    if (op == kDivide) return x / y;
    double remainder = std::fmod(x, y);
    if (remainder != 0 && (remainder < 0) != (y < 0)) remainder += y;
    if (op == kModulo) return remainder;
    const double floor = std::round((x - remainder) / y);
    if (op == kFloorDivide) return floor;
    const double ceiling = remainder == 0 ? floor : floor + 1;
    return op == kCeilDiv ? ceiling : ceiling * y;
  }

  Operand RealArithmetic(Operator op, Operand a, Operand b) {
    const double x = a.AsReal();
    const double y = b.AsReal();
    double result = 0;
    if (op == kAdd) {
      result = x + y;
    } else if (op == kSubtract) {
      result = x - y;
    } else if (op == kMultiply) {
      result = x * y;
    } else if (op == kPower ? x == 0 && y < 0 : y == 0) {
      return Undefined("division by zero", op, a, b);
    } else {
      result = op == kPower ? std::pow(x, y) : RealDivision(op, x, y);
    }
    if (std::isfinite(result)) return Operand::Float(result);
    return Undefined(std::isnan(result) ? "no real result" : "overflow", op, a, b);
  }

  // Unlike in Python, values of different kinds are an error even for `==`: `tile == '16'` is a
  // slip.
  std::partial_ordering Order(Operator op, Operand a, Operand b) {
    if (a.IsWhole() && b.IsWhole()) return a.whole <=> b.whole;
    if (a.IsNumber() && b.IsNumber()) return a.AsWide() <=> b.AsWide();
    if (a.type == b.type) return a.IsText() ? a.text() <=> b.text() : a.list() <=> b.list();
    WrongTypes(op, a, b);
    return std::partial_ordering::unordered;
  }

  bool Compare(Operator op, Operand a, Operand b) {
    if (op == kIn || op == kNotIn) return Contains(op, a, b) == (op == kIn);
    const std::partial_ordering order = Order(op, a, b);
    if (std::is_eq(order)) return op == kEqual || op == kLessOrEqual || op == kGreaterOrEqual;
    if (std::is_lt(order)) return op == kNotEqual || op == kLess || op == kLessOrEqual;
    return op == kNotEqual || op == kGreater || op == kGreaterOrEqual;
  }

  bool Contains(Operator op, Operand item, Operand whole) {
    if (item.IsText() && whole.IsText()) return whole.text().find(item.text()) != std::string::npos;
    if (!item.IsNumber() || !whole.IsList()) return WrongTypes(op, item, whole).whole != 0;
    return std::ranges::find(whole.list(), item.AsWide()) != whole.list().end();
  }

  // A list that is written out is read item by item, here and below, so it may hold any values.
  bool Comparisons(const Node& node) {
    Operand left = Evaluate(node.operands[0]);
    for (size_t i = 0; i < node.operators.size(); ++i) {
      const Operator op = node.operators[i];
      const Node& next = node.operands[i + 1];
      if ((op == kIn || op == kNotIn) && next.kind == Node::Kind::kList &&
          i + 1 == node.operators.size()) {
        bool found = false;
        for (const Node& item : next.operands) found |= std::is_eq(Order(op, left, Evaluate(item)));
        return found == (op == kIn);
      }
      const Operand right = Evaluate(next);
      if (!Compare(op, left, right)) return false;
      left = right;
    }
    return true;
  }

  // The place that `index` means among `length` items, or `length` after an error.
  size_t Place(Operand index, size_t length) {
    const auto count = static_cast<int64_t>(length);
    if (!index.IsWhole()) {
      Fail("an index must be an int, not {}", index.TypeText());
    } else if (index.whole < -count || index.whole >= count) {
      Fail("index {} is out of range for length {}", index.whole, length);
    } else {
      return index.whole < 0 ? index.whole + count : index.whole;
    }
    return length;
  }

  Operand Indexed(const Node& node) {
    const Node* first = node.operands.data();
    size_t next = 1;
    if (first->kind == Node::Kind::kList) {
      const size_t place = Place(Evaluate(node.operands[next++]), first->operands.size());
      if (place == first->operands.size()) return {};
      first = &first->operands[place];
    }
    Operand result = Evaluate(*first);
    for (; next < node.operands.size(); ++next) {
      if (result.IsNumber()) return WrongType(kIndex, result);
      const size_t place = Place(Evaluate(node.operands[next]), result.Length());
      if (place == result.Length()) return {};
      result = result.IsText() ? Hold(result.text().substr(place, 1))
                               : Operand::Int(result.list()[place]);
    }
    return result;
  }

  Operand Extreme(Operator op, const std::vector<Node>& items) {
    if (items.empty()) return Fail("'{}' of an empty list", SpellingOf(op));
    Operand best = Evaluate(items[0]);
    for (size_t i = 1; i < items.size(); ++i) {
      const Operand item = Evaluate(items[i]);
      const std::partial_ordering order = Order(op, best, item);
      if (op == kMin ? std::is_gt(order) : std::is_lt(order)) best = item;
    }
    return best;
  }

  Operand Call(const Node& node) {
    const Operator op = node.operators[0];
    const bool extreme = op == kMin || op == kMax;
    if (extreme && node.operands.size() > 1) return Extreme(op, node.operands);
    if (extreme && node.operands[0].kind == Node::Kind::kList) {
      return Extreme(op, node.operands[0].operands);
    }
    const Operand first = Evaluate(node.operands[0]);
    if (node.operands.size() == 2) return Arithmetic(op, first, Evaluate(node.operands[1]));
    if (!extreme) return Unary(op, first);
    if (!first.IsList()) return WrongType(op, first);
    if (first.list().empty()) return Extreme(op, {});
    return Operand::Int(op == kMin ? std::ranges::min(first.list())
                                   : std::ranges::max(first.list()));
  }

  const Syntax& syntax_;
  std::span<const Value* const> slots_;
  std::span<const uint32_t> slot_of_name_;
  // The texts and lists made on the way.
  std::forward_list<Value> held_;
  absl::Status error_;
};

// The slots for evaluating by name.
struct ScopeSlots {
  ScopeSlots(const std::vector<std::string>& names, const Values& scope) : places(names.size()) {
    for (const std::string& name : names) values.push_back(scope.Find(name));
    std::iota(places.begin(), places.end(), 0);
  }

  std::vector<const Value*> values;
  std::vector<uint32_t> places;
};

}  // namespace

absl::StatusOr<Expression> Expression::Parse(std::string_view text) {
  ASSIGN_OR_RETURN(Syntax syntax, ParseSyntax(text));
  return Expression(std::make_shared<const Syntax>(std::move(syntax)));
}

const std::string& Expression::text() const { return syntax_->text; }

const std::vector<std::string>& Expression::names() const { return syntax_->names; }

absl::Status Expression::CheckNames(const std::vector<std::string>& known) const {
  for (const std::string& name : names()) {
    if (std::ranges::find(known, name) == known.end()) {
      const char* lacking =
          name.starts_with("hw.")
              ? ": the device's description lacks it, and the study's `hardware` can give it"
              : "";
      return BadInput("unknown name '{}'{}{}", name, lacking, DidYouMean(name, known));
    }
  }
  return absl::OkStatus();
}

std::vector<Expression> Expression::Ratios() const {
  std::vector<Expression> ratios;
  for (std::vector<const Node*> left = {&syntax_->root}; !left.empty();) {
    const Node& node = *left.back();
    left.pop_back();
    if (node.kind == Node::Kind::kLogic) {
      for (const Node& operand : node.operands) left.push_back(&operand);
    }
    for (size_t i = 0; node.kind == Node::Kind::kComparison && i < node.operators.size(); ++i) {
      if (node.operators[i] < Operator::kLess || node.operators[i] > Operator::kGreaterOrEqual)
        continue;
      Node ratio{.kind = Node::Kind::kArithmetic,
                 .operators = {Operator::kDivide},
                 .operands = {node.operands[i], node.operands[i + 1]}};
      ratios.push_back(
          Expression(std::make_shared<const Syntax>(Syntax{text(), names(), std::move(ratio)})));
    }
  }
  return ratios;
}

absl::StatusOr<Value> Expression::Evaluate(const Values& scope) const {
  const ScopeSlots slots(names(), scope);
  return Evaluate(slots.values, slots.places);
}

absl::StatusOr<bool> Expression::Holds(const Values& scope) const {
  const ScopeSlots slots(names(), scope);
  return Holds(slots.values, slots.places);
}

absl::StatusOr<Value> Expression::Evaluate(std::span<const Value* const> slots,
                                           std::span<const uint32_t> slot_of_name) const {
  Evaluator evaluator(*syntax_, slots, slot_of_name);
  const Operand result = evaluator.Evaluate(syntax_->root);
  if (!evaluator.error().ok()) return evaluator.error();
  return result.ToValue();
}

absl::StatusOr<bool> Expression::Holds(std::span<const Value* const> slots,
                                       std::span<const uint32_t> slot_of_name) const {
  Evaluator evaluator(*syntax_, slots, slot_of_name);
  const Operand result = evaluator.Evaluate(syntax_->root);
  if (!evaluator.error().ok()) return evaluator.error();
  if (!result.IsWhole()) return BadInput("a condition must be a bool, not {}", result.TypeText());
  return result.whole != 0;
}

}  // namespace tuner
