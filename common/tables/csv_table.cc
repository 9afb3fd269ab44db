#include "common/tables/csv_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <csv.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>

#include <absl/strings/str_join.h>
#include "common/tables/markdown.h"
#include "common/tables/numbers.h"
#include "common/text/text.h"
#include "common/values/value.h"

namespace tuner {
namespace {

constexpr size_t kQuotedBytes = 40;
// The header is among so many rows, which also tell the separator.
constexpr size_t kFirstRows = 50;

bool AreEmpty(auto first, auto last) {
  return std::all_of(first, last, [](const std::string& cell) { return cell.empty(); });
}

// How many of the first rows this separator splits alike, and how often it is in each.
std::pair<size_t, size_t> Regularity(std::string_view text, char separator) {
  std::map<size_t, size_t> rows_by_count;
  size_t rows = 0;
  size_t count = 0;
  bool quoted = false;
  for (size_t i = 0; i <= text.size() && rows < kFirstRows; ++i) {
    const char c = i < text.size() ? text[i] : '\n';
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == separator) ++count;
    if (c != '\n' && c != '\r') continue;
    if (i > 0 && text[i - 1] != '\n' && text[i - 1] != '\r') ++rows;
    if (count > 0) ++rows_by_count[std::exchange(count, 0)];
  }
  std::pair<size_t, size_t> best;
  for (const auto& [each, alike] : rows_by_count) best = std::max(best, {alike, each});
  return best;
}

char SeparatorOf(std::string_view text) {
  if (text.starts_with("sep=") && text.size() > 4) return text[4];
  // A tie goes against the comma, which titles and numbers hold too.
  const char best = std::ranges::max({';', '\t', ','}, {},
                                     [&](char separator) { return Regularity(text, separator); });
  return Regularity(text, best).first > 0 ? best : ',';
}

size_t HeaderOf(const std::vector<CsvTable::Row>& rows, bool (*is_heading)(std::string_view)) {
  size_t header = 0;
  std::pair<ptrdiff_t, bool> best;
  for (size_t i = 0; i < std::min(rows.size(), kFirstRows); ++i) {
    const std::vector<std::string>& cells = rows[i].cells;
    if (std::ranges::any_of(cells, [](const auto& cell) { return NumberIn(cell).has_value(); })) {
      continue;
    }
    const std::pair merit(std::ssize(cells) - std::ranges::count(cells, ""),
                          is_heading != nullptr && std::ranges::any_of(cells, is_heading));
    if (merit > best) std::tie(header, best) = std::tuple(i, merit);
  }
  return header;
}

// Gathers what libcsv finds.
struct Collector {
  std::vector<CsvTable::Row> rows;
  CsvTable::Row row{.line = 1};

  static void EndCell(void* bytes, size_t size, void* self) {
    const absl::string_view cell(static_cast<const char*>(bytes), size);
    std::vector<std::string>& cells = static_cast<Collector*>(self)->row.cells;
    if (cells.size() <= CsvTable::kMaxColumns) cells.emplace_back(absl::StripAsciiWhitespace(cell));
  }

  static void EndRow(int /*terminator*/, void* self) {
    auto& [rows, row] = *static_cast<Collector*>(self);
    if (!AreEmpty(row.cells.begin(), row.cells.end())) rows.push_back(row);
    row.cells.clear();
  }
};

absl::StatusOr<std::vector<CsvTable::Row>> SplitRows(std::string_view text, char separator,
                                                     const std::string& name) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  csv_set_delim(&parser, separator);
  // By default a tab is a blank, even where it is the separator.
  if (separator == '\t')
    csv_set_space_func(&parser, [](unsigned char c) -> int { return c == ' '; });
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  Collector found;
  // A line at a time, since libcsv does not count them.
  for (size_t line = 1; !text.empty(); ++line) {
    found.row.line = line;
    const size_t size = std::min(text.find('\n'), text.size() - 1) + 1;
    if (csv_parse(&parser, text.data(), size, Collector::EndCell, Collector::EndRow, &found) !=
        size) {
      return BadInput("{}:{}: a quote is out of place", name, line);
    }
    text.remove_prefix(size);
  }
  if (csv_fini(&parser, Collector::EndCell, Collector::EndRow, &found) != 0) {
    return BadInput("{}:{}: cut off inside quotes", name, found.row.line);
  }
  return std::move(found.rows);
}

// Tables with one header are joined. If some have a heading that is looked for, the rest are left.
absl::StatusOr<std::vector<CsvTable::Row>> JoinMarkdownTables(
    std::vector<std::vector<CsvTable::Row>> tables, const std::string& name,
    bool (*is_heading)(std::string_view)) {
  const auto is_wanted = [&](const std::vector<CsvTable::Row>& table) {
    return is_heading != nullptr && std::ranges::any_of(table[0].cells, is_heading);
  };
  if (std::ranges::any_of(tables, is_wanted)) std::erase_if(tables, std::not_fn(is_wanted));
  std::vector<CsvTable::Row> rows = {tables[0][0]};
  for (const std::vector<CsvTable::Row>& table : tables) {
    if (table[0].cells != rows[0].cells) {
      return BadInput(
          "{}:{}: this Markdown table has other columns than the one on line {}; put "
          "each in a file of its own",
          name, table[0].line, rows[0].line);
    }
    rows.insert(rows.end(), table.begin() + 1, table.end());
  }
  std::erase_if(rows, [](const auto& row) { return AreEmpty(row.cells.begin(), row.cells.end()); });
  return rows;
}

}  // namespace

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text, std::string name,
                                         bool (*is_heading)(std::string_view cell)) {
  if (text.find('\0') != std::string_view::npos) return BadInput("{}: is not UTF-8 text", name);
  CsvTable table;
  auto markdown = FindMarkdownTables(WithoutBom(text));
  table.is_markdown_ = !markdown.empty();
  const char separator = table.is_markdown_ ? '|' : SeparatorOf(WithoutBom(text));
  ASSIGN_OR_RETURN(table.rows_, table.is_markdown_
                                    ? JoinMarkdownTables(std::move(markdown), name, is_heading)
                                    : SplitRows(WithoutBom(text), separator, name));
  if (table.rows_.empty()) return BadInput("{}: is empty", name);
  const auto header = table.rows_.begin() + HeaderOf(table.rows_, is_heading);
  table.columns_ = std::move(header->cells);
  table.rows_.erase(table.rows_.begin(), header + 1);
  while (table.columns_.back().empty()) table.columns_.pop_back();
  const size_t width = table.columns_.size();
  if (width > kMaxColumns)
    return BadInput("{}: has more than the limit of {} columns", name, kMaxColumns);
  for (auto& [line, cells] : table.rows_) {
    if (cells.size() < width || !AreEmpty(cells.begin() + width, cells.end())) {
      return BadInput("{}:{}: {}: it has {} cells, and the header has {}", name, line,
                      cells.size() < width ? "the line is cut off" : "the line is too long",
                      cells.size(), width);
    }
    cells.resize(width);
  }
  RETURN_IF_ERROR(RespellNumbers(table.rows_, separator, name));
  table.name_ = std::move(name);
  return table;
}

absl::StatusOr<CsvTable> CsvTable::Read(const fs::path& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxBytes);
  if (!text.ok()) return BadInput("{}", MessageOf(text.status()));
  return Parse(*text, path);
}

std::optional<size_t> CsvTable::Find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(columns_, FoldedName(name), FoldedName);
    if (found != columns_.end()) return found - columns_.begin();
  }
  return std::nullopt;
}

absl::StatusOr<size_t> CsvTable::Require(std::initializer_list<std::string_view> names) const {
  if (const std::optional<size_t> column = Find(names)) return *column;
  return BadInput(
      "{}: the header has no column '{}'{}", name_, *names.begin(),
      columns_.size() == 1 ? "; it needs commas, semicolons or tabs between the names" : "");
}

absl::StatusOr<double> CsvTable::Amount(const Row& row, size_t column) const {
  const std::optional<double> number = NumberIn(row.cells[column]);
  if (number && *number >= 0) return *number;
  return BadInput("{}:{}: {} is '{}', not a number of 0 or more", name_, row.line, columns_[column],
                  Printable(Abridged(row.cells[column], kQuotedBytes)));
}

std::string CsvLine(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    const bool is_formula = cell.find_first_of("=+-@\t\r") == 0 &&
                            std::holds_alternative<std::string>(InferValue(cell));
    if (is_formula) cell.insert(0, "'");
    if (cell.find_first_of(",\"\r\n") == std::string::npos) continue;
    std::string quoted(2 * cell.size() + 2, '\0');
    quoted.resize(csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
    cell = std::move(quoted);
  }
  return absl::StrJoin(cells, ",") + "\n";
}

bool IsMissingCell(std::string_view cell) {
  const std::string folded = absl::AsciiStrToLower(std::string(cell));
  return folded.empty() || folded == "na" || folded == "n/a";
}

std::optional<double> NumberIn(std::string_view cell) {
  double number = 0;
  if (absl::SimpleAtod({cell.data(), cell.size()}, &number) && std::isfinite(number)) return number;
  return std::nullopt;
}

}  // namespace tuner
