#include "tuner/formats/export/constraint_code.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "search/expression/syntax.h"

namespace tuner {
namespace {

using enum Operator;

// Longer code goes into a variable: compilers limit how deeply calls may nest.
constexpr size_t kLongestCode = 240;

// In the order of Operator.
constexpr auto kFunctions = std::to_array<std::string_view>(
    {"add",     "subtract",  "multiply", "divide",   "floor_divide", "modulo",   "power",
     "equal",   "unequal",   "less",     "at_most",  "greater",      "at_least", "within",
     "outside", "both",      "either",   "negate",   "choose",       "item",     "smaller",
     "larger",  "magnitude", "length",   "ceil_div", "round_up",     "logarithm"});
static_assert(kFunctions.size() == kSpellings.size());

class ConstraintWriter {
 public:
  ConstraintWriter(const StudyFormulas& formulas, const CodeDialect& dialect)
      : formulas_(formulas), dialect_(dialect), code_of_name_(dialect.parameters) {
    code_of_name_.insert(dialect.case_values.begin(), dialect.case_values.end());
    for (const auto& [name, value] : formulas.constants)
      code_of_name_.emplace(name, dialect.literal(value));
  }

  absl::StatusOr<std::vector<ConstraintStatement>> Write() {
    std::set<std::string> varying;
    for (const auto& [name, code] : dialect_.case_values) varying.insert(name);
    const auto varies = [&](const Expression& expression) {
      return std::ranges::any_of(expression.names(),
                                 [&](const auto& name) { return varying.contains(name); });
    };
    for (const auto& [name, expression] : formulas_.derived) {
      if (varies(expression)) varying.insert(name);
    }
    std::set<std::string> needed;
    for (const Expression& constraint : formulas_.constraints) {
      if (varies(constraint)) needed.insert(constraint.names().begin(), constraint.names().end());
    }
    for (auto derived = formulas_.derived.rbegin(); derived != formulas_.derived.rend();
         ++derived) {
      if (needed.contains(derived->first))
        needed.insert(derived->second.names().begin(), derived->second.names().end());
    }
    for (const auto& [name, expression] : formulas_.derived) {
      if (!needed.contains(name)) continue;
      ASSIGN_OR_RETURN(const std::string code, CodeOf(expression));
      code_of_name_[name] = Define(code, name + " = " + expression.text());
    }
    for (const Expression& constraint : formulas_.constraints) {
      if (!varies(constraint)) continue;
      ASSIGN_OR_RETURN(const std::string code, CodeOf(constraint));
      statements_.push_back({"", code, constraint.text()});
    }
    return std::move(statements_);
  }

 private:
  absl::StatusOr<std::string> CodeOf(const Expression& expression) {
    ASSIGN_OR_RETURN(const Syntax syntax, ParseSyntax(expression.text()));
    names_.clear();
    for (const std::string& name : syntax.names) {
      if (!code_of_name_.contains(name))
        return BadInput("'{}' reads '{}', which these cases lack", expression.text(), name);
      names_.push_back(code_of_name_[name]);
    }
    return CodeOf(syntax.root);
  }

  std::string Define(const std::string& code, const std::string& source) {
    return statements_
        .emplace_back(ConstraintStatement{fmt::format("v{}", statements_.size()), code, source})
        .variable;
  }

  std::string Call(std::string_view function, const std::vector<std::string>& arguments) {
    const std::string code = fmt::format("{}({})", function, absl::StrJoin(arguments, ", "));
    return code.size() > kLongestCode ? Define(code, "") : code;
  }
  std::string Call(Operator op, const std::vector<std::string>& arguments) {
    return Call(kFunctions[static_cast<size_t>(op)], arguments);
  }

  std::vector<std::string> CodesOf(const std::vector<Node>& nodes) {
    std::vector<std::string> codes;
    codes.reserve(nodes.size());
    for (const Node& node : nodes) codes.push_back(CodeOf(node));
    return codes;
  }

  // f(f(a, b), c).
  std::string Fold(Operator op, const std::vector<std::string>& codes) {
    std::string result = codes.front();
    for (size_t i = 1; i < codes.size(); ++i) result = Call(op, {result, codes[i]});
    return result;
  }

  std::string CodeOf(const Node& node) {
    switch (node.kind) {
      case Node::Kind::kLiteral:
        return dialect_.literal(node.literal);
      case Node::Kind::kName:
        return names_[node.name];
      case Node::Kind::kList:
        return Call("list_of", {dialect_.several(CodesOf(node.operands))});
      case Node::Kind::kUnary:
        if (node.operators[0] == kNot) return Call(kNot, CodesOf(node.operands));
        return Call(node.operators[0], {dialect_.literal(int64_t{0}), CodeOf(node.operands[0])});
      case Node::Kind::kConditional:
        return Call(kIf, CodesOf(node.operands));
      case Node::Kind::kComparison:
        return Comparisons(node);
      case Node::Kind::kCall:
        return FunctionCall(node);
      default:
        return Chain(node);
    }
  }

  // A list that is written out may hold any values, here and below.
  std::string Chain(const Node& node) {
    const bool picks =
        node.kind == Node::Kind::kIndex && node.operands[0].kind == Node::Kind::kList;
    std::string result = picks ? Call("pick", {dialect_.several(CodesOf(node.operands[0].operands)),
                                               CodeOf(node.operands[1])})
                               : CodeOf(node.operands[0]);
    for (size_t i = picks ? 2 : 1; i < node.operands.size(); ++i) {
      result = Call(node.operators[i - 1], {result, CodeOf(node.operands[i])});
    }
    return result;
  }

  std::string Comparisons(const Node& node) {
    std::vector<std::string> links;
    for (size_t i = 0; i < node.operators.size(); ++i) {
      const Operator op = node.operators[i];
      const std::string left = CodeOf(node.operands[i]);
      const Node& right = node.operands[i + 1];
      if ((op != kIn && op != kNotIn) || right.kind != Node::Kind::kList) {
        links.push_back(Call(op, {left, CodeOf(right)}));
        continue;
      }
      const std::string found = Call("among", {left, dialect_.several(CodesOf(right.operands))});
      links.push_back(op == kIn ? found : Call(kNot, {found}));
    }
    return Fold(kAnd, links);
  }

  std::string FunctionCall(const Node& node) {
    const Operator op = node.operators[0];
    if (op != kMin && op != kMax) return Call(op, CodesOf(node.operands));
    const Node& first = node.operands[0];
    if (node.operands.size() > 1) return Fold(op, CodesOf(node.operands));
    if (first.kind == Node::Kind::kList && !first.operands.empty())
      return Fold(op, CodesOf(first.operands));
    return Call(op == kMin ? "least" : "most", {CodeOf(first)});
  }

  const StudyFormulas& formulas_;
  const CodeDialect& dialect_;
  std::map<std::string, std::string> code_of_name_;
  // The code of each name of the expression at hand.
  std::vector<std::string> names_;
  std::vector<ConstraintStatement> statements_;
};

}  // namespace

absl::StatusOr<std::vector<ConstraintStatement>> WriteConstraints(const StudyFormulas& formulas,
                                                                  const CodeDialect& dialect) {
  return ConstraintWriter(formulas, dialect).Write();
}

}  // namespace tuner
