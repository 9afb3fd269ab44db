#include "common/values/pairs.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include "common/text/text.h"

namespace tuner {
namespace {

struct Word {
  std::string text;
  bool quoted = false;
};

absl::StatusOr<std::vector<Word>> SplitWords(std::string_view text) {
  std::vector<Word> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && absl::ascii_isspace(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    Word& word = words.back();
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == c)));
    if (escapes) {
      word.text += text[++i];
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
      word.quoted = true;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      word.text += c;
    }
  }
  if (quote != 0) return BadInput("the quote {} is never closed in: {}", quote, text);
  return words;
}

absl::Status AddPair(const Word& word, Values& values) {
  const size_t equals = word.text.find('=');
  if (equals == std::string::npos) return BadInput("expected name=value, found '{}'", word.text);
  const std::string name = word.text.substr(0, equals);
  const std::string text = word.text.substr(equals + 1);
  if (!IsIdentifier(name)) {
    return BadInput("'{}' in '{}' is not a name: use letters, digits and '_'", name, word.text);
  }
  if (values.Find(name) != nullptr) return BadInput("'{}' is given twice", name);
  Value value = InferValue(text);
  if (word.quoted && ToText(value) != text) value = text;
  values.Set(name, std::move(value));
  return absl::OkStatus();
}

std::string Quoted(std::string_view text) {
  return "'" + absl::StrReplaceAll(std::string(text), {{"'", R"('\'')"}}) + "'";
}

}  // namespace

absl::StatusOr<Values> ParsePairs(std::string_view text) {
  ASSIGN_OR_RETURN(const std::vector<Word> words, SplitWords(text));
  Values values;
  for (const Word& word : words) RETURN_IF_ERROR(AddPair(word, values));
  return values;
}

absl::StatusOr<Values> ParsePairArguments(const std::vector<std::string>& arguments) {
  Values values;
  for (const std::string& argument : arguments) {
    const bool holds_pairs = ParsePairs(argument).ok();
    for (const Word& word : holds_pairs ? *SplitWords(argument) : std::vector<Word>{{argument}}) {
      RETURN_IF_ERROR(AddPair(word, values));
    }
  }
  return values;
}

Values SpeltLike(const Values& typed, const std::vector<std::string>& known) {
  Values values;
  for (const auto& [name, value] : typed) {
    const auto meant = std::ranges::find(known, FoldedName(name), FoldedName);
    const bool is_slip = std::ranges::count(known, name) == 0 && meant != known.end() &&
                         typed.Find(*meant) == nullptr;
    values.Set(is_slip ? *meant : name, value);
  }
  return values;
}

std::string FormatPairs(const Values& values) {
  std::string line;
  for (const auto& [name, value] : values) {
    const std::string text = ToText(value);
    const bool reads_back = ToText(InferValue(text)) == text;
    line += (line.empty() ? "" : " ") + name + "=" + (reads_back ? ShellWord(text) : Quoted(text));
  }
  return line;
}

std::string ShellWord(std::string_view text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+.,:/@%=").find(c) != std::string::npos;
  });
  return plain ? std::string(text) : Quoted(text);
}

}  // namespace tuner
