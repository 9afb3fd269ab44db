#include "common/text/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <utf8.h>

namespace tuner {
namespace {

constexpr size_t kOneLineBytes = 400;

}  // namespace

std::string ValidUtf8(std::string_view bytes) { return utf8::replace_invalid(bytes); }

std::string Printable(std::string_view text) {
  std::string line;
  for (const char c : text) {
    line += absl::ascii_iscntrl(c) ? absl::CEscape({&c, 1}) : std::string(1, c);
  }
  return line;
}

std::string Abridged(std::string_view text, size_t most_bytes) {
  std::string start = ValidUtf8(text.substr(0, most_bytes));
  if (text.size() <= most_bytes) return start;
  // The cut may have split a character.
  if (start.ends_with("\uFFFD")) start.resize(start.rfind("\uFFFD"));
  return start + "...";
}

std::string OneLine(std::string_view bytes) {
  static const RE2 colour_code(R"(\x1b\[[0-9;?]*(?s:.)?)");
  static const RE2 blanks(R"([\x00-\x20\x7f-\x9f]+)");
  std::string line = ValidUtf8(bytes);
  RE2::GlobalReplace(&line, colour_code, "");
  RE2::GlobalReplace(&line, blanks, " ");
  absl::StripAsciiWhitespace(&line);
  return Abridged(line, kOneLineBytes);
}

size_t DisplayWidth(std::string_view text) {
  // fmt pads by columns, and no text has more columns than bytes.
  return 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

std::vector<std::string> WordsOf(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char last = 0;
  for (const char c : absl::StrReplaceAll(std::string(text), {{"（", "("}, {"）", ")"}})) {
    // '?' is what a lossy save leaves of the 'µ' in "µs", which must not read as "s".
    const bool is_letter =
        absl::ascii_isalnum(c) || static_cast<unsigned char>(c) > 127 || c == '?';
    const bool is_hump = absl::ascii_islower(last) && absl::ascii_isupper(c);
    if (is_letter && (!in_word || is_hump)) words.emplace_back();
    if (is_letter) words.back() += absl::ascii_tolower(c);
    in_word = is_letter;
    last = c;
  }
  return words;
}

std::string FoldedName(std::string_view name) { return absl::StrJoin(WordsOf(name), ""); }

}  // namespace tuner
