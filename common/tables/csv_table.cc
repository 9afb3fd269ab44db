#include "common/tables/csv_table.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <csv.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "common/values/text.h"

namespace tuner {
namespace {

constexpr size_t kQuotedBytes = 40;

std::string Folded(std::string_view name) {
  std::string folded = absl::AsciiStrToLower(std::string(name));
  std::erase(folded, ' ');
  return folded;
}

bool AreEmpty(auto first, auto last) {
  return std::all_of(first, last, [](const std::string& cell) { return cell.empty(); });
}

// Gathers what libcsv finds.
struct Collector {
  std::vector<CsvTable::Row> rows;
  CsvTable::Row row{.line = 1};

  static void EndCell(void* bytes, size_t size, void* self) {
    const absl::string_view cell(static_cast<const char*>(bytes), size);
    static_cast<Collector*>(self)->row.cells.emplace_back(absl::StripAsciiWhitespace(cell));
  }

  static void EndRow(int /*terminator*/, void* self) {
    auto& [rows, row] = *static_cast<Collector*>(self);
    if (!AreEmpty(row.cells.begin(), row.cells.end())) rows.push_back(row);
    row.cells.clear();
  }
};

absl::StatusOr<std::vector<CsvTable::Row>> SplitRows(std::string_view text,
                                                     const std::string& name) {
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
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

}  // namespace

absl::StatusOr<CsvTable> CsvTable::Parse(std::string_view text, std::string name) {
  if (text.find('\0') != std::string_view::npos) return BadInput("{}: is not UTF-8 text", name);
  CsvTable table;
  ASSIGN_OR_RETURN(table.rows_, SplitRows(WithoutBom(text), name));
  if (table.rows_.empty()) return BadInput("{}: is empty", name);
  table.columns_ = std::move(table.rows_.front().cells);
  table.rows_.erase(table.rows_.begin());
  while (table.columns_.back().empty()) table.columns_.pop_back();
  const size_t width = table.columns_.size();
  for (auto& [line, cells] : table.rows_) {
    if (cells.size() < width || !AreEmpty(cells.begin() + width, cells.end())) {
      return BadInput("{}:{}: {}: it has {} cells, and the header has {}", name, line,
                      cells.size() < width ? "the line is cut off" : "the line is too long",
                      cells.size(), width);
    }
    cells.resize(width);
  }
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
    const auto found = std::ranges::find(columns_, Folded(name), Folded);
    if (found != columns_.end()) return found - columns_.begin();
  }
  return std::nullopt;
}

absl::StatusOr<size_t> CsvTable::Require(std::initializer_list<std::string_view> names) const {
  if (const std::optional<size_t> column = Find(names)) return *column;
  return BadInput(
      "{}: the header has no column '{}'{}", name_, *names.begin(),
      columns_.size() == 1 ? "; it must come first, with commas between the names" : "");
}

absl::StatusOr<double> CsvTable::Amount(const Row& row, size_t column) const {
  const std::optional<double> number = NumberIn(row.cells[column]);
  if (number && *number >= 0) return *number;
  return BadInput("{}:{}: {} is '{}', not a number of 0 or more", name_, row.line, columns_[column],
                  Printable(row.cells[column].substr(0, kQuotedBytes)));
}

bool IsMissingCell(std::string_view cell) {
  const std::string folded = Folded(cell);
  return folded.empty() || folded == "na" || folded == "n/a";
}

std::optional<double> NumberIn(std::string_view cell) {
  double number = 0;
  if (absl::SimpleAtod({cell.data(), cell.size()}, &number) && std::isfinite(number)) return number;
  return std::nullopt;
}

}  // namespace tuner
