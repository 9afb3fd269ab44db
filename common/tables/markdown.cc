#include "common/tables/markdown.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

namespace tuner {
namespace {

std::vector<std::string> MarkdownCells(absl::string_view line) {
  // A zero byte stands for an escaped bar meanwhile. No table's text has one.
  const absl::string_view kept_bar("\0", 1);
  const std::string text = absl::StrReplaceAll(line, {{"\\|", kept_bar}, {"**", ""}, {"`", ""}});
  std::vector<std::string> cells;
  for (const absl::string_view cell :
       absl::StrSplit(absl::StripSuffix(absl::StripPrefix(text, "|"), "|"), '|')) {
    cells.push_back(absl::StrReplaceAll(absl::StripAsciiWhitespace(cell), {{kept_bar, "|"}}));
  }
  return cells;
}

}  // namespace

std::vector<std::vector<CsvTable::Row>> FindMarkdownTables(std::string_view text) {
  static const RE2 rule(R"(\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?)");
  std::vector<std::vector<CsvTable::Row>> tables;
  if (text.find('|') == std::string_view::npos) return tables;
  bool in_table = false;
  absl::string_view above;
  size_t number = 0;
  for (absl::string_view line : absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (!absl::StrContains(line, '|')) {
      in_table = false;
    } else if (in_table) {
      tables.back().push_back({number, MarkdownCells(line)});
    } else if (absl::StrContains(above, '|') && RE2::FullMatch(std::string(line), rule)) {
      in_table = true;
      tables.emplace_back().push_back({number - 1, MarkdownCells(above)});
    }
    above = line;
  }
  return tables;
}

}  // namespace tuner
