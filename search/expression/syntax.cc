#include "search/expression/syntax.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <span>

#include "common/status/suggest.h"
#include "search/expression/expression.h"

namespace tuner {
namespace {

using enum Operator;

constexpr std::array kOrRank{kOr};
constexpr std::array kAndRank{kAnd};
constexpr std::array kComparisonRank{kEqual, kNotEqual, kLessOrEqual, kGreaterOrEqual,
                                     kLess,  kGreater,  kIn,          kNotIn};
constexpr std::array kSumRank{kAdd, kSubtract};
constexpr std::array kProductRank{kMultiply, kFloorDivide, kDivide, kModulo};
constexpr std::array kFunctions{kMin, kMax, kAbs, kLen, kCeilDiv, kRoundUp, kLog2};

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

Node Literal(Value value) {
  Node node;
  node.literal = std::move(value);
  return node;
}

Node Branch(Node::Kind kind, Node first) {
  Node node;
  node.kind = kind;
  node.operands.push_back(std::move(first));
  return node;
}

// Recursive descent. The first error empties the rest of the input, which ends every loop.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text), rest_(text) {}

  absl::StatusOr<Syntax> Parse() {
    Node root = Conditional();
    if (!AtEnd()) Unexpected("an operator");
    if (!error_.ok()) return error_;
    return Syntax{std::string(text_), std::move(names_), std::move(root)};
  }

 private:
  using Rule = Node (Parser::*)();

  Node Fail(const std::string& cause) {
    if (error_.ok()) error_ = BadInput("column {}: {}", text_.size() - rest_.size() + 1, cause);
    rest_ = {};
    return {};
  }

  Node Unexpected(std::string_view expected) {
    if (AtEnd()) return Fail(fmt::format("expected {}, but the expression ends", expected));
    for (const auto& [typed, meant] : std::initializer_list<std::pair<const char*, const char*>>{
             {"&&", "and"}, {"||", "or"}, {"!", "not"}, {"=", "=="}, {"^", "**"}}) {
      if (rest_.starts_with(typed)) {
        return Fail(fmt::format("'{}' is not an operator; did you mean '{}'?", typed, meant));
      }
    }
    // The whole of a word, or of a character that takes several bytes.
    size_t length = std::max<size_t>(Word().size(), 1);
    while (length < rest_.size() && (rest_[length] & 0xC0) == 0x80) ++length;
    return Fail(fmt::format("expected {}, found '{}'", expected, rest_.substr(0, length)));
  }

  bool AtEnd() {
    while (!rest_.empty() && absl::ascii_isspace(rest_[0])) rest_.remove_prefix(1);
    return rest_.empty();
  }

  // The name or keyword that comes next, with any dots in it.
  std::string_view Word() const {
    const auto end =
        std::ranges::find_if(rest_, [](char c) { return !IsWordCharacter(c) && c != '.'; });
    return {rest_.begin(), end};
  }

  bool Take(std::string_view token) {
    if (AtEnd()) return false;
    if (IsWordCharacter(token[0]) ? Word() != token : !rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Take(token)) Unexpected(fmt::format("'{}'", token));
  }

  std::optional<Operator> TakeOneOf(std::span<const Operator> operators) {
    for (const Operator op : operators) {
      if (!Take(op == kNotIn ? "not" : SpellingOf(op))) continue;
      if (op == kNotIn) Expect("in");
      return op;
    }
    return std::nullopt;
  }

  Node Nested(Rule rule) {
    if (depth_ == Expression::kMaxDepth) {
      return Fail(fmt::format("nested deeper than the limit of {}", Expression::kMaxDepth));
    }
    ++depth_;
    Node node = (this->*rule)();
    --depth_;
    return node;
  }

  Node Run(Node::Kind kind, std::span<const Operator> operators, Rule operand) {
    Node node = Branch(kind, (this->*operand)());
    while (const auto op = TakeOneOf(operators)) {
      node.operators.push_back(*op);
      node.operands.push_back((this->*operand)());
    }
    if (node.operators.empty()) return std::move(node.operands[0]);
    return node;
  }

  Node Prefixed(Operator op, Rule operand) {
    Node node = Branch(Node::Kind::kUnary, Nested(operand));
    node.operators = {op};
    return node;
  }

  Node Conditional() {
    Node first = Run(Node::Kind::kLogic, kOrRank, &Parser::Conjunction);
    if (!Take("if")) return first;
    Node node = Branch(Node::Kind::kConditional, std::move(first));
    node.operands.push_back(Run(Node::Kind::kLogic, kOrRank, &Parser::Conjunction));
    Expect("else");
    node.operands.push_back(Nested(&Parser::Conditional));
    return node;
  }

  Node Conjunction() { return Run(Node::Kind::kLogic, kAndRank, &Parser::Negation); }

  Node Negation() {
    if (Take("not")) return Prefixed(kNot, &Parser::Negation);
    return Run(Node::Kind::kComparison, kComparisonRank, &Parser::Sum);
  }

  Node Sum() { return Run(Node::Kind::kArithmetic, kSumRank, &Parser::Product); }
  Node Product() { return Run(Node::Kind::kArithmetic, kProductRank, &Parser::Signed); }

  Node Signed() {
    if (const auto sign = TakeOneOf(kSumRank)) return Prefixed(*sign, &Parser::Signed);
    Node base = Indexed();
    if (!Take("**")) return base;
    Node node = Branch(Node::Kind::kArithmetic, std::move(base));
    node.operators = {kPower};
    node.operands.push_back(Nested(&Parser::Signed));
    return node;
  }

  Node Indexed() {
    Node node = Branch(Node::Kind::kIndex, Atom());
    while (Take("[")) {
      node.operators.push_back(kIndex);
      node.operands.push_back(Nested(&Parser::Conditional));
      Expect("]");
    }
    if (node.operators.empty()) return std::move(node.operands[0]);
    return node;
  }

  // Items up to `closer`. As in Python, one item in round brackets is a tuple only with a comma.
  Node Items(std::string_view closer, bool may_be_grouping) {
    Node list;
    list.kind = Node::Kind::kList;
    while (!Take(closer)) {
      list.operands.push_back(Nested(&Parser::Conditional));
      if (Take(",")) continue;
      Expect(closer);
      if (may_be_grouping && list.operands.size() == 1) return std::move(list.operands[0]);
      break;
    }
    return list;
  }

  Node Atom() {
    if (Take("(")) return Items(")", true);
    if (Take("[")) return Items("]", false);
    if (Take("True") || Take("true")) return Literal(true);
    if (Take("False") || Take("false")) return Literal(false);
    if (rest_.starts_with('\'') || rest_.starts_with('"')) return Text();
    const std::string_view word = Word();
    if (word.empty() || IsReservedWord(word)) return Unexpected("a value");
    if (absl::ascii_isdigit(word[0]) || word[0] == '.') return Number();

    const std::string_view start = rest_;
    rest_.remove_prefix(word.size());
    if (Take("(")) return Call(word, start);
    const auto [place, added] = places_.emplace(word, names_.size());
    if (added) names_.emplace_back(word);
    Node node;
    node.kind = Node::Kind::kName;
    node.name = place->second;
    return node;
  }

  Node Call(std::string_view name, std::string_view start) {
    const auto* function = std::ranges::find(kFunctions, name, SpellingOf);
    if (function == kFunctions.end()) {
      std::vector<std::string> known(kFunctions.size());
      std::ranges::transform(kFunctions, known.begin(), SpellingOf);
      rest_ = start;
      return Fail(fmt::format("unknown function '{}'{}", name, DidYouMean(name, known)));
    }
    Node node = Items(")", false);
    node.kind = Node::Kind::kCall;
    node.operators = {*function};
    const bool takes_more = *function == kMin || *function == kMax;
    const size_t wanted = *function == kCeilDiv || *function == kRoundUp ? 2 : 1;
    const size_t given = node.operands.size();
    if (given == wanted || (takes_more && given > wanted)) return node;
    rest_ = start;
    return Fail(fmt::format("'{}' takes {}{} argument{}, not {}", name,
                            takes_more ? "at least " : "", wanted, wanted == 1 ? "" : "s", given));
  }

  Node Number() {
    std::string_view word = Word();
    const bool hex = word.starts_with("0x") || word.starts_with("0X");
    if (!hex && (word.ends_with('e') || word.ends_with('E')) && word.size() < rest_.size()) {
      // The exponent's sign ended the word.
      word = rest_.substr(0, rest_.find_first_not_of("0123456789", word.size() + 1));
    }
    std::string digits(word.substr(hex ? 2 : 0));
    std::erase(digits, '_');
    const char* end = digits.data() + digits.size();
    int64_t whole = 0;
    double real = 0;
    const bool is_real = !hex && digits.find_first_of(".eE") != std::string::npos;
    const auto read = is_real ? std::from_chars(digits.data(), end, real)
                              : std::from_chars(digits.data(), end, whole, hex ? 16 : 10);
    if (read.ec == std::errc::result_out_of_range) {
      return Fail(fmt::format("the number {} is out of range", word));
    }
    if (read.ec != std::errc() || read.ptr != end) {
      return Fail(fmt::format("'{}' is not a number", word));
    }
    rest_.remove_prefix(word.size());
    return is_real ? Literal(real) : Literal(whole);
  }

  Node Text() {
    constexpr std::string_view kEscapes = "\\'\"nt";
    constexpr std::string_view kEscaped = "\\'\"\n\t";
    std::string text;
    for (size_t i = 1; i < rest_.size(); ++i) {
      if (rest_[i] == rest_[0]) {
        rest_.remove_prefix(i + 1);
        return Literal(std::move(text));
      }
      const bool backslash = rest_[i] == '\\' && i + 1 < rest_.size();
      const size_t escape = backslash ? kEscapes.find(rest_[i + 1]) : std::string_view::npos;
      if (escape == std::string_view::npos) {
        text += rest_[i];
      } else {
        text += kEscaped[escape];
        ++i;
      }
    }
    return Fail("the quote is never closed");
  }

  std::string_view text_;
  std::string_view rest_;
  int depth_ = 0;
  std::vector<std::string> names_;
  std::map<std::string_view, uint32_t> places_;
  absl::Status error_;
};

}  // namespace

bool IsReservedWord(std::string_view name) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"and", "or", "not", "in", "if", "else", "True", "False", "true", "false"});
  return std::ranges::find(kWords, name) != kWords.end();
}

absl::StatusOr<Syntax> ParseSyntax(std::string_view text) {
  if (text.size() > Expression::kMaxLength) {
    return BadInput("the expression has {} characters; the limit is {}", text.size(),
                    Expression::kMaxLength);
  }
  return Parser(text).Parse();
}

}  // namespace tuner
