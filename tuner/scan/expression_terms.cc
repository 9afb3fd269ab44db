// TermsOf: the part that each name plays in an expression.
#include <re2/re2.h>

#include <algorithm>

#include "tuner/scan/value_flow.h"

namespace tuner {
namespace {

constexpr int kMostNesting = 40;

// The part of a name whose own expression plays the part `outer`.
Term::Part Within(Term::Part outer, Term::Part inner) {
  if (inner == Term::kAlignment || inner == Term::kOther) return inner;
  if (outer == Term::kDivisor) return inner <= Term::kFactor ? outer : Term::kOther;
  if (outer == Term::kDividend && inner == Term::kAddend) return outer;
  return std::max(outer, inner);
}

class TermReader {
 public:
  explicit TermReader(Code expression) : tokens_(expression) {}

  std::vector<Term> Read() {
    Expression({0, tokens_.size()}, Term::kWhole);
    return std::move(terms_);
  }

 private:
  struct Span {
    size_t from;
    size_t to;
  };

  std::vector<Span> Split(Span span, std::initializer_list<Code> operators) const {
    std::vector<Span> pieces;
    size_t start = span.from;
    for (size_t at = span.from; at < span.to; at = tokens_.Next(at)) {
      if (at == start || tokens_.AnglePartner(at) != at) continue;
      if (std::ranges::count(operators, tokens_[at]) == 0) continue;
      pieces.push_back({start, at});
      start = at + 1;
    }
    pieces.push_back({start, span.to});
    return pieces;
  }

  void Expression(Span span, Term::Part part) {
    if (++depth_ < kMostNesting) Choice(span, part);
    --depth_;
  }

  void Choice(Span span, Term::Part part) {
    for (const Span piece : Split(span, {"?", ":"})) {
      const std::vector<Span> sides =
          Split(piece, {"<", ">", "<=", ">=", "==", "!=", "&&", "||", "&", "|", "^", "<<", ","});
      const bool is_test = sides.size() > 1 || tokens_[piece.to] == "?";
      for (const Span side : sides) {
        const std::vector<Span> addends = Split(side, {"+", "-"});
        for (const Span addend : addends) {
          Product(addend, is_test               ? Term::kOther
                          : addends.size() == 1 ? part
                                                : Within(part, Term::kAddend));
        }
      }
    }
  }

  Code TextOf(Span span) const { return tokens_.Text(span.from, span.to); }

  bool IsFixed(Span span) const {
    return HasWord(TextOf(span), "sizeof") || (span.to == span.from + 1 && IsNumber(TextOf(span)));
  }

  void Product(Span span, Term::Part part) {
    const std::vector<Span> factors = Split(span, {"*", "/", "%"});
    const auto after = [&](Span one, Code sign) {
      return one.from > span.from && tokens_[one.from - 1] == sign;
    };
    // As in `n / 32 * 32`.
    const auto rounds = [&](Span one) {
      const auto twin_after = [&](Code sign) {
        return std::ranges::any_of(
            factors, [&](Span twin) { return after(twin, sign) && TextOf(twin) == TextOf(one); });
      };
      return twin_after("/") && twin_after("*");
    };
    Term::Part usual = Term::kWhole;
    int named = 0;
    for (const Span one : factors) {
      if (IsFixed(one) || rounds(one)) continue;
      if (++named > 1) usual = std::max(usual, Term::kFactor);
      if (after(one, "/")) usual = std::max(usual, Term::kDividend);
      if (after(one, "%")) usual = Term::kOther;
    }
    for (const Span one : factors) {
      Primary(one, Within(part, rounds(one)       ? Term::kAlignment
                                : after(one, "/") ? Term::kDivisor
                                                  : usual));
    }
  }

  void Primary(Span span, Term::Part part) {
    // Past casts, objects and namespaces, to the last piece.
    size_t last = span.from;
    for (size_t at = span.from; at < span.to; at = tokens_.Next(at)) {
      const bool is_call = tokens_[at] == "(" && at > span.from && tokens_[at - 1] != ")";
      if (IsWord(tokens_[at]) || IsNumber(tokens_[at]) || (tokens_[at] == "(" && !is_call)) {
        last = at;
      }
    }
    if (last >= span.to) return;
    if (tokens_[last] == "(") return Expression({last + 1, tokens_.Partner(last)}, part);
    if (!IsWord(tokens_[last]) || tokens_[last] == "sizeof") return;
    const size_t open = tokens_[last + 1] == "<" ? tokens_.Next(last + 1) : last + 1;
    if (open < span.to && tokens_[open] == "(") return Call(last, open, part);
    terms_.push_back({tokens_[last], part});
  }

  void Call(size_t name, size_t open, Term::Part part) {
    static const RE2 passes(R"((?i)_*(min|max)(imum)?|\w+_cast|u?int\w*|size_t|unsigned|long)");
    static const RE2 divides(
        R"((?i)\w*(ceil|floor|up|round)_?div\w*|\w*div_?(ceil|up|round)\w*|cdiv|ceil)");
    static const RE2 aligns(R"((?i)\w*(align|round)\w*)");
    const Code callee = tokens_[name];
    if (callee.starts_with("get_")) return terms_.push_back({FieldName(callee), part});
    Term::Part first = Term::kOther;
    Term::Part rest = Term::kOther;
    std::vector<Span> arguments = Split({open + 1, tokens_.Partner(open)}, {","});
    if (RE2::FullMatch(callee, passes)) {
      first = rest = part;
    } else if (const bool division = RE2::FullMatch(callee, divides);
               division || RE2::FullMatch(callee, aligns)) {
      first = division ? Within(part, Term::kDividend) : part;
      rest = Within(part, division ? Term::kDivisor : Term::kAlignment);
      // As in `CeilDiv<TILE>(n)`.
      if (arguments.size() == 1 && open > name + 1) arguments.push_back({name + 2, open - 1});
    }
    for (size_t i = 0; i < arguments.size(); ++i) Expression(arguments[i], i == 0 ? first : rest);
  }

  const Tokens tokens_;
  std::vector<Term> terms_;
  int depth_ = 0;
};

}  // namespace

std::vector<Term> TermsOf(Code expression) { return TermReader(expression).Read(); }

Code FieldName(Code name) {
  return name.starts_with("set_") || name.starts_with("get_") ? name.substr(4) : name;
}

}  // namespace tuner
