#include "tuner/scan/cpp_tokens.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>

namespace tuner {
namespace {

// Template arguments that run on for longer are taken for a comparison.
constexpr size_t kMostTemplateTokens = 400;

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

size_t WordLength(Code rest) {
  const bool is_number = absl::ascii_isdigit(rest[0]);
  size_t length = 0;
  while (length < rest.size()) {
    const char c = rest[length];
    if (IsWordCharacter(c) || (is_number && (c == '.' || c == '\''))) {
      ++length;
    } else if (c == '#' && rest.substr(length).starts_with("##")) {
      length += 2;
    } else {
      break;
    }
  }
  return length;
}

size_t OperatorLength(Code rest) {
  if (rest.size() < 2 || Code("=<>:+-&|").find(rest[1]) == Code::npos) return 1;
  for (const Code one : {"<<<", "<<=", ">>=", "->", "::", "++", "--", "&&", "||", "<<"}) {
    if (rest.starts_with(one)) return one.size();
  }
  return rest[1] == '=' && Code("=!<>+-*/%&|^").find(rest[0]) != Code::npos ? 2 : 1;
}

// Up to the newline that no backslash continues.
size_t LogicalLineLength(Code rest) {
  size_t end = rest.find('\n');
  while (end != Code::npos && end > 0 && rest[end - 1] == '\\') end = rest.find('\n', end + 1);
  return std::min(end, rest.size());
}

}  // namespace

Code Trimmed(Code code) {
  while (!code.empty() && absl::ascii_isspace(code.front())) code.remove_prefix(1);
  while (!code.empty() && absl::ascii_isspace(code.back())) code.remove_suffix(1);
  return code;
}

bool Encloses(Code outer, Code inner) {
  const std::less_equal<> ordered;
  return ordered(outer.data(), inner.data()) && ordered(inner.end(), outer.end());
}

bool IsWord(Code token) {
  return !token.empty() && (absl::ascii_isalpha(token[0]) || token[0] == '_');
}

bool IsNumber(Code token) { return !token.empty() && absl::ascii_isdigit(token[0]); }

bool HasWord(Code code, Code name) {
  if (name.empty()) return false;
  for (size_t at = code.find(name); at != Code::npos; at = code.find(name, at + 1)) {
    const size_t end = at + name.size();
    if ((at == 0 || !IsWordCharacter(code[at - 1])) &&
        (end == code.size() || !IsWordCharacter(code[end]))) {
      return true;
    }
  }
  return false;
}

size_t LiteralLength(Code rest, bool raw) {
  if (const size_t open = raw ? rest.find('(') : Code::npos; open != Code::npos) {
    const std::string closing = ")" + std::string(rest.substr(1, open - 1)) + '"';
    const size_t end = rest.find(closing, open);
    if (end != Code::npos) return end + closing.size();
  }
  for (size_t at = 1; at < rest.size() && rest[at] != '\n'; ++at) {
    if (rest[at] == rest[0]) return at + 1;
    if (rest[at] == '\\') ++at;
  }
  return 1;
}

Tokens::Tokens(Code code) {
  const char* directive_end = nullptr;
  for (size_t at = 0; at < code.size();) {
    const Code rest(code.data() + at, code.size() - at);
    const char c = rest[0];
    size_t length = 1;
    if (rest.data() == directive_end) {
      directive_end = nullptr;
    } else if (absl::ascii_isspace(c) || c == '\\') {
      ++at;
      continue;
    } else if (IsWordCharacter(c)) {
      length = WordLength(rest);
    } else if (c == '"' || c == '\'') {
      length = LiteralLength(rest, c == '"' && at > 0 && code[at - 1] == 'R');
    } else if (c == '#' && directive_end == nullptr) {
      const Code line = rest.substr(0, LogicalLineLength(rest));
      const Code directive = Trimmed(line.substr(1));
      if (!directive.starts_with("define") && !directive.starts_with("pragma")) {
        at += line.size();
        continue;
      }
      directive_end = line.end();
      length = directive.data() + Code("define").size() - rest.data();
    } else {
      length = OperatorLength(rest);
    }
    tokens_.emplace_back(rest.data(), length);
    at += length;
  }
  PairBrackets();
}

void Tokens::PairBrackets() {
  partners_.resize(tokens_.size());
  std::iota(partners_.begin(), partners_.end(), 0);
  // Each kind apart, so that the branches of an #if upset no more than their own kind.
  std::vector<size_t> open[3];
  for (size_t at = 0; at < tokens_.size(); ++at) {
    const size_t kind = Code("([{)]}").find(tokens_[at][0]);
    if (kind == Code::npos) continue;
    std::vector<size_t>& waiting = open[kind % 3];
    if (kind < 3) {
      waiting.push_back(at);
    } else if (!waiting.empty()) {
      std::swap(partners_[at], partners_[waiting.back()]);
      waiting.pop_back();
    }
  }
}

Code Tokens::Text(size_t from, size_t to) const {
  to = std::min(to, tokens_.size());
  return from < to ? Code(tokens_[from].begin(), tokens_[to - 1].end()) : Code();
}

size_t Tokens::AnglePartner(size_t at) const {
  if ((*this)[at] != "<" || !IsWord((*this)[at - 1])) return at;
  int depth = 0;
  for (size_t i = at; i < std::min(size(), at + kMostTemplateTokens); ++i) {
    const Code token = tokens_[i];
    if (Code(";{})]?\n").find(token[0]) != Code::npos || token == "&&" || token == "||") break;
    depth += (token == "<") - (token == ">");
    if (depth == 0) return i;
    i = Partner(i);
  }
  return at;
}

size_t Tokens::Next(size_t at) const { return std::max({at, Partner(at), AnglePartner(at)}) + 1; }

std::vector<Code> Tokens::Items(size_t from, size_t to, Code separator) const {
  std::vector<Code> items;
  if (from >= to) return items;
  for (size_t at = from; at < to; at = Next(at)) {
    if ((*this)[at] != separator) continue;
    items.push_back(Text(from, at));
    from = at + 1;
  }
  items.push_back(Text(from, to));
  return items;
}

}  // namespace tuner
