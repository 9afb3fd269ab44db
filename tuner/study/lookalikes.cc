#include "tuner/study/lookalikes.h"

#include <fmt/core.h>
#include <utf8.h>

#include <algorithm>

#include "common/text/text.h"

namespace tuner {
namespace {

// The ASCII character that was meant, or 0.
char PlainFormOf(char32_t c) {
  constexpr char32_t kFullWidthOffset = 0xfee0;
  constexpr std::pair<std::u32string_view, char> kForms[] = {
      {U"“”„«»「」", '"'}, {U"‘’", '\''}, {U"\u00a0\u2002\u2003\u2009\u202f\u3000", ' '},
      {U"–—−", '-'},       {U"【", '['},  {U"】", ']'},
      {U"、", ','},        {U"。", '.'},  {U"×", '*'}};
  if (c >= U'！' && c <= U'～') return static_cast<char>(c - kFullWidthOffset);
  for (const auto& [forms, plain] : kForms) {
    if (forms.find(c) != std::u32string_view::npos) return plain;
  }
  return 0;
}

std::string ComplaintAbout(char32_t c) {
  if (c == U'\ufffd') return "the text is not UTF-8; save the file as UTF-8";
  const std::string code = fmt::format("U+{:04X}", static_cast<uint32_t>(c));
  const std::string shown = utf8::utf32to8(std::u32string(1, c));
  const char plain = PlainFormOf(c);
  if (plain == ' ') return fmt::format("a no-break or wide space ({}); type a plain space", code);
  if (plain == '"' || plain == '\'') {
    return fmt::format("a curly quote {} ({}); type the straight quote {}", shown, code, plain);
  }
  if (plain != 0) return fmt::format("the sign {} ({}); type the plain {}", shown, code, plain);
  return fmt::format("the character '{}' ({}) may stand only inside quotes", shown, code);
}

// 0 if there is none.
char32_t FirstInLine(std::u32string_view line, bool (*counts)(char32_t)) {
  char32_t quote = 0;
  char32_t curly_end = 0;
  for (size_t i = 0; i < line.size() && (quote != 0 || line[i] != '#'); ++i) {
    const char32_t c = line[i];
    if (quote == 0 && c > 127 && counts(c)) return c;
    if (quote == 0) {
      if (c == '"' || c == '\'') quote = c;
    } else if (c == '\\') {
      ++i;
    } else if (c == quote) {
      quote = 0;
    } else if (static_cast<char32_t>(PlainFormOf(c)) == quote) {
      curly_end = c;
    }
  }
  return quote != 0 ? curly_end : 0;
}

std::optional<Lookalike> FindLookalike(std::string_view bytes, bool (*counts)(char32_t)) {
  const std::u32string text = utf8::utf8to32(ValidUtf8(bytes));
  int line = 1;
  for (size_t start = 0; start < text.size(); ++line) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const char32_t found =
        FirstInLine(std::u32string_view(text).substr(start, end - start), counts);
    if (found != 0) return Lookalike{line, ComplaintAbout(found)};
    start = end + 1;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Lookalike> FindLookalikeInCode(std::string_view text) {
  return FindLookalike(text, [](char32_t) { return true; });
}

std::optional<Lookalike> FindLookalikeInPairs(std::string_view text) {
  return FindLookalike(text, [](char32_t c) {
    return std::string_view(" \"'=").find(PlainFormOf(c)) != std::string_view::npos;
  });
}

}  // namespace tuner
