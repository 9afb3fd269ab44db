// A CSV file with a header line, as tools write it and as people save it.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/files.h"

namespace tuner {

// Commas, semicolons or tabs separate the cells. A BOM, CRLF, blank rows, a title above the header,
// blanks around a cell and a separator at each line's end make no difference. Numbers with decimal
// commas or thousands separators are respelt as plain ones. A Markdown table is read too.
// Errors are kInvalidArgument, and name the file and the line.
class CsvTable {
 public:
  static constexpr size_t kMaxBytes = 256 << 20;
  static constexpr size_t kMaxColumns = 16'384;

  struct Row {
    // From 1.
    size_t line = 0;
    // One for each column.
    std::vector<std::string> cells;
  };

  // Refuses text without a header, and a row with more or fewer cells than the header. The header
  // is the fullest of the first rows that hold no number; `is_heading` decides between equals.
  static absl::StatusOr<CsvTable> Parse(std::string_view text, std::string name,
                                        bool (*is_heading)(std::string_view cell) = nullptr);
  static absl::StatusOr<CsvTable> Read(const fs::path& path);

  const std::string& name() const { return name_; }
  bool is_markdown() const { return is_markdown_; }
  const std::vector<std::string>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }

  // The first of these spellings that is a column's name, in any letter case and spacing.
  std::optional<size_t> Find(std::initializer_list<std::string_view> names) const;
  absl::StatusOr<size_t> Require(std::initializer_list<std::string_view> names) const;

  // The cell as a finite number that is not negative.
  absl::StatusOr<double> Amount(const Row& row, size_t column) const;

 private:
  std::string name_;
  bool is_markdown_ = false;
  std::vector<std::string> columns_;
  std::vector<Row> rows_;
};

// A cell that a spreadsheet would run as a formula gets an apostrophe first.
std::string CsvLine(std::vector<std::string> cells);

// Whether the cell is empty, NA or N/A.
bool IsMissingCell(std::string_view cell);

// Nothing unless it is a finite number.
std::optional<double> NumberIn(std::string_view cell);

}  // namespace tuner
