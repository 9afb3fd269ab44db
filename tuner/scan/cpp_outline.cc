#include "tuner/scan/cpp_outline.h"

#include <algorithm>
#include <initializer_list>

namespace tuner {
namespace {

using Assignment = CppOutline::Assignment;

bool IsAnyOf(Code token, std::initializer_list<Code> choices) {
  return std::ranges::find(choices, token) != choices.end();
}

bool HasAnyWord(Code code, std::initializer_list<Code> words) {
  return std::ranges::any_of(words, [&](Code word) { return HasWord(code, word); });
}

bool EndsStatement(Code token) { return token.empty() || IsAnyOf(token, {";", "{", "}", "\n"}); }

class OutlineReader {
 public:
  OutlineReader(Code code, CppOutline& outline) : tokens_(code), outline_(outline) {}

  void Read() {
    for (size_t at = 0; at < tokens_.size(); ++at) {
      const Code token = tokens_[at];
      if (token[0] == '#' && token.size() > 1) {
        at = ReadDirective(at);
      } else if (token == "template") {
        at = ReadTemplateHead(at);
      } else if (token == "enum") {
        at = ReadEnum(at);
      } else if (token == "for" || token == "while") {
        ReadLoop(at);
      } else if (IsWord(token) && !ReadFunction(at)) {
        ReadAssignment(at);
        ReadExtents(at);
        ReadCall(at);
      }
    }
  }

 private:
  size_t Find(size_t from, std::initializer_list<Code> ends) const {
    while (from < tokens_.size() && !IsAnyOf(tokens_[from], ends)) from = tokens_.Next(from);
    return std::min(from, tokens_.size());
  }

  // Stops at the bracket of a list that holds `at`.
  size_t StatementStart(size_t at) const {
    while (!EndsStatement(tokens_[at - 1]) && !IsAnyOf(tokens_[at - 1], {"(", ":"})) {
      at = std::min(at - 1, tokens_.Partner(at - 1));
    }
    return at;
  }

  // Each of these gives the last token that needs no more reading.
  size_t ReadDirective(size_t at) {
    size_t end = at;
    while (end < tokens_.size() && tokens_[end] != "\n") ++end;
    if (tokens_[at].ends_with("pragma")) {
      outline_.pragmas.push_back(tokens_.Text(at + 1, end));
      return end;
    }
    const Code name = tokens_[at + 1];
    if (tokens_[at + 2] == "(" && tokens_[at + 2].data() == name.end()) {
      const size_t close = tokens_.Partner(at + 2);
      outline_.functions.push_back({.name = name,
                                    .parameters = tokens_.Items(at + 3, close),
                                    .whole = tokens_.Text(at + 1, end),
                                    .body = tokens_.Text(close + 1, end),
                                    .is_macro = true});
      return close;
    }
    if (at + 2 < end) {
      outline_.assignments.push_back(
          {Assignment::kConstant, tokens_.Text(at, end), name, tokens_.Text(at + 2, end)});
    }
    return at + 1;
  }

  size_t ReadTemplateHead(size_t at) {
    const size_t close = tokens_.AnglePartner(at + 1);
    if (close == at + 1) return at;
    const std::vector<Code> parameters = tokens_.Items(at + 2, close);
    for (const Code parameter : parameters) {
      const size_t equals = parameter.find('=');
      if (equals == Code::npos) continue;
      outline_.assignments.push_back({Assignment::kDefaultArgument, parameter,
                                      DeclaredName(parameter),
                                      Trimmed(parameter.substr(equals + 1))});
    }
    const bool is_type = IsAnyOf(tokens_[close + 1], {"class", "struct", "using"});
    const size_t name = is_type ? close + 2 : Find(close + 1, {"(", ";", "="}) - 1;
    outline_.templates.push_back({tokens_[name], parameters});
    return close;
  }

  // The members of an enum with a name are tags, and no numbers.
  size_t ReadEnum(size_t at) {
    const size_t open = Find(at, {"{", ";", ")"});
    if (tokens_[open] != "{") return at;
    if (IsWord(tokens_[at + 1])) return tokens_.Partner(open);
    for (const Code member : tokens_.Items(open + 1, tokens_.Partner(open))) {
      const size_t equals = member.find('=');
      if (equals == Code::npos) continue;
      outline_.assignments.push_back({Assignment::kConstant, member, DeclaredName(member),
                                      Trimmed(member.substr(equals + 1))});
    }
    return tokens_.Partner(open);
  }

  void ReadLoop(size_t at) {
    const size_t close = tokens_.Partner(at + 1);
    if (tokens_[at + 1] != "(") return;
    const size_t from = tokens_[at] == "for" ? Find(at + 2, {";", ")"}) + 1 : at + 2;
    if (from > close) return;
    const size_t to = Find(from, {";", ")"});
    CppOutline::Loop loop{.condition = tokens_.Text(from, to)};
    if (const size_t less = Find(from, {"<", "<=", "!=", ";", ")"}); less < to) {
      loop.bound = tokens_.Text(less + 1, Find(less + 1, {"&&", "||", ";", ")"}));
    }
    if (const size_t add = Find(to, {"+=", "-=", ")"}); add < close) {
      loop.step = tokens_.Text(add + 1, Find(add + 1, {",", ")"}));
    } else if (tokens_[to + 2] == "=" && tokens_[to + 3] == tokens_[to + 1] && to + 5 < close) {
      loop.step = tokens_.Text(to + 5, close);
    }
    outline_.loops.push_back(loop);
  }

  // The brace of the body that follows the parameters which end at `close`, or 0.
  size_t BodyAfter(size_t close) const {
    size_t at = close + 1;
    while (IsAnyOf(tokens_[at], {"const", "noexcept", "override", "final"})) ++at;
    if (tokens_[at] == "->") at = Find(at, {"{", ";"});
    if (tokens_[at] == ":") {
      // Braces after a name initialise a member.
      do {
        at = Find(tokens_.Next(at), {"{", ";"});
      } while (tokens_[at] == "{" && IsWord(tokens_[at - 1]));
    }
    return tokens_[at] == "{" && tokens_.Partner(at) > at ? at : 0;
  }

  bool ReadFunction(size_t at) {
    if (at < function_end_ || IsAnyOf(tokens_[at], {"if", "switch", "catch", "constexpr"})) {
      return false;
    }
    size_t open = tokens_[at + 1] == "<" ? tokens_.Next(at + 1) : at + 1;
    if (tokens_[at] == "operator" && tokens_[open] == "(") open = Find(open + 2, {"(", ";"});
    if (tokens_[open] != "(") return false;
    const size_t body = BodyAfter(tokens_.Partner(open));
    if (body == 0) return false;
    function_end_ = tokens_.Partner(body);
    const Code head = tokens_.Text(StatementStart(at), at);
    const bool is_kernel = HasAnyWord(head, {"__global__", "CATLASS_GLOBAL"});
    outline_.functions.push_back(
        {.name = tokens_[at].substr(0, tokens_[at].find('#')),
         .parameters = tokens_.Items(open + 1, tokens_.Partner(open)),
         .whole = tokens_.Text(at, function_end_ + 1),
         .body = tokens_.Text(body, function_end_ + 1),
         .is_kernel = is_kernel,
         .is_on_device = is_kernel || HasAnyWord(head, {"__aicore__", "__device__", "__simd_vf__",
                                                        "__simt_vf__", "CATLASS_DEVICE"})});
    return true;
  }

  // Whether the name at `at` follows a type, or is a later one of the same declaration.
  bool IsDeclared(size_t start, size_t at) const {
    if (start == at || !IsWord(tokens_[start]) ||
        IsAnyOf(tokens_[start], {"return", "else", "if", "for", "while", "do", "case", "using"})) {
      return false;
    }
    const Code before = tokens_[at - 1];
    if (before == ",") return IsWord(tokens_[start + 1]) && tokens_[start - 1] != "(";
    return IsWord(before) || IsAnyOf(before, {">", "&", "*"});
  }

  void ReadAssignment(size_t at) {
    const Code next = tokens_[at + 1];
    const Code before = tokens_[at - 1];
    const bool is_update = IsAnyOf(next, {"++", "--"}) || IsAnyOf(before, {"++", "--"}) ||
                           (before == "&" && IsAnyOf(tokens_[at - 2], {"(", ",", ")"}));
    if (is_update) {
      outline_.assignments.push_back({Assignment::kUpdate, tokens_[at], tokens_[at], {}});
      return;
    }
    const bool assigns = next.ends_with('=') && !IsAnyOf(next, {"==", "!=", "<=", ">="});
    if (!assigns && next != "{") return;
    const size_t start = StatementStart(at);
    if (IsAnyOf(tokens_[start], {"using", "class", "struct", "namespace", "union"})) return;
    const bool declares = IsDeclared(start, at);
    if (!assigns && (!declares || tokens_[start - 1] == ":" || tokens_[at] == "const")) return;
    const size_t from = at + 2;
    const size_t to = Find(from, {";", ",", ")", "}", "]", "\n"});
    if (from >= to || (!assigns && tokens_[to] != "}")) return;
    Assignment::Kind kind = assigns && next != "=" ? Assignment::kUpdate : Assignment::kStore;
    if (declares) {
      const bool is_parameter = tokens_[start - 1] == "(" && tokens_[start - 2] != "for";
      kind = is_parameter ? Assignment::kDefaultArgument
             : HasAnyWord(tokens_.Text(start, at), {"const", "constexpr"}) ? Assignment::kConstant
                                                                           : Assignment::kVariable;
    }
    outline_.assignments.push_back(
        {kind, tokens_.Text(start, to), tokens_[at], tokens_.Text(from, to)});
  }

  void ReadExtents(size_t at) {
    if (tokens_[at + 1] != "[" || !(IsWord(tokens_[at - 1]) || tokens_[at - 1] == ",")) return;
    const size_t start = StatementStart(at);
    if (!IsDeclared(start, at)) return;
    for (size_t open = at + 1; tokens_[open] == "["; open = tokens_.Next(open)) {
      const Code size = tokens_.Text(open + 1, tokens_.Partner(open));
      if (!size.empty()) outline_.extents.push_back({tokens_.Text(start, at + 1), size});
    }
  }

  // The start of `a.b()->c::` before a name.
  size_t ChainStart(size_t at) const {
    while (IsAnyOf(tokens_[at - 1], {".", "->", "::"})) {
      size_t object = at - 2;
      if (tokens_[object] == ")") object = tokens_.Partner(object) - 1;
      if (!IsWord(tokens_[object])) break;
      at = object;
    }
    return at;
  }

  void ReadCall(size_t at) {
    CppOutline::Call call{.name = tokens_[at]};
    size_t next = at + 1;
    if (const size_t close = tokens_.AnglePartner(next); close != next) {
      call.options = tokens_.Items(next + 1, close);
      next = close + 1;
    }
    if (tokens_[next] == "<<<") {
      const size_t close = Find(next + 1, {">", ";"});
      call.launch = tokens_.Items(next + 1, close);
      next = close + 3;
    }
    if (tokens_[next] == "(") {
      call.arguments = tokens_.Items(next + 1, tokens_.Partner(next));
      next = tokens_.Next(next);
    }
    if (next == at + 1) return;
    call.whole = tokens_.Text(ChainStart(at), next);
    outline_.calls.push_back(std::move(call));
  }

  const Tokens tokens_;
  CppOutline& outline_;
  size_t function_end_ = 0;
};

}  // namespace

CppOutline::CppOutline(Code code) { OutlineReader(code, *this).Read(); }

const CppOutline::Function* CppOutline::FunctionAt(Code code) const {
  auto at = std::ranges::upper_bound(functions, code.data(), std::less<>(),
                                     [](const Function& one) { return one.whole.data(); });
  // Only macros stand inside a function.
  while (at != functions.begin()) {
    if (Encloses((--at)->whole, code)) return &*at;
    if (!at->is_macro) break;
  }
  return nullptr;
}

Code DeclaredName(Code parameter) {
  const Tokens tokens(parameter.substr(0, parameter.find_first_of("=[")));
  return tokens[tokens.size() - 1];
}

}  // namespace tuner
