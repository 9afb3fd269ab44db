#include "common/tables/numbers.h"

#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>

namespace tuner {
namespace {

// No-break spaces, which separate thousands in French.
constexpr const char* kSpace = "\u00a0";
constexpr const char* kNarrowSpace = "\u202f";

std::string NumberPattern(std::string_view thousands, std::string_view decimal) {
  return fmt::format(R"(-?(\d+|[1-9]\d{{0,2}}([{}{}{}]\d{{3}})+)([{}]\d+)?([eE][-+]?\d+)?)",
                     thousands, kSpace, kNarrowSpace, decimal);
}

bool FitsPoint(const std::string& cell) {
  static const RE2 pattern(NumberPattern(",", "."));
  return RE2::FullMatch(cell, pattern);
}

bool FitsComma(const std::string& cell) {
  static const RE2 pattern(NumberPattern(".", ","));
  return RE2::FullMatch(cell, pattern);
}

// How many cells of a column show each spelling.
struct Spellings {
  // 1.5 and 1,5: these have one reading.
  size_t points = 0;
  size_t commas = 0;
  // 1.234 and 1,234: these have two.
  size_t unclear_points = 0;
  size_t unclear_commas = 0;
  // 32,8,1
  size_t lists = 0;
  // 1,024 and 1,234.5, which no list looks like.
  size_t thousands = 0;

  void Count(const std::string& cell, char separator) {
    const bool has_comma = cell.find(',') != std::string::npos;
    const bool has_point = cell.find('.') != std::string::npos;
    const bool has_space =
        cell.find(kSpace) != std::string::npos || cell.find(kNarrowSpace) != std::string::npos;
    if (!has_comma && !has_space && (!has_point || separator == ',')) return;
    const bool point = FitsPoint(cell);
    const bool comma = FitsComma(cell);
    points += point && !comma && has_point;
    commas += comma && !point && has_comma;
    unclear_points += point && comma && has_point;
    unclear_commas += point && comma && has_comma;
    lists += !comma && !has_point && std::ranges::count(cell, ',') > 1;
    thousands +=
        point && (has_space || (has_comma && has_point) || cell.find(",0") != std::string::npos);
  }
};

bool HasDecimalCommas(const std::vector<Spellings>& columns, char separator) {
  Spellings all;
  for (const Spellings& column : columns) {
    all.points += column.points;
    all.unclear_points += column.unclear_points;
    if (column.lists > 0) continue;
    all.commas += column.commas;
    all.unclear_commas += column.unclear_commas;
  }
  if (separator == ',') return false;
  // Spreadsheets separate by semicolons where the comma is the decimal mark.
  return all.commas > all.points ||
         (separator == ';' && all.unclear_commas > 0 && all.points + all.unclear_points == 0);
}

}  // namespace

absl::Status RespellNumbers(std::vector<CsvTable::Row>& rows, char separator,
                            const std::string& name) {
  std::vector<Spellings> columns(rows.empty() ? 0 : rows[0].cells.size());
  for (const CsvTable::Row& row : rows) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].Count(row.cells[i], separator);
  }
  const bool decimal_commas = HasDecimalCommas(columns, separator);
  for (auto& [line, cells] : rows) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const Spellings& column = columns[i];
      std::string& cell = cells[i];
      if (!decimal_commas || column.points > column.commas) {
        if (column.thousands == 0 || !FitsPoint(cell)) continue;
        absl::StrReplaceAll({{",", ""}, {kSpace, ""}, {kNarrowSpace, ""}}, &cell);
      } else if (column.lists == 0 && FitsComma(cell)) {
        if (column.commas + column.unclear_commas == 0 && cell.find('.') != std::string::npos) {
          return BadInput(
              "{}:{}: the point in '{}' may mark decimals or thousands, since other columns have "
              "decimal commas; save numbers without thousands separators, and lists as [8,1]",
              name, line, cell);
        }
        absl::StrReplaceAll({{",", "."}, {".", ""}, {kSpace, ""}, {kNarrowSpace, ""}}, &cell);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tuner
