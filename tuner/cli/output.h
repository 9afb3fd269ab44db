// How commands print: times, tables, CSV and notices.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tuner {

using Row = std::vector<std::string>;

// Four significant digits in the unit that suits: "48.61 us", "31.40 ms".
std::string FormatTime(double time_us);
// The same, or "-" for no time.
std::string FormatTimeIfAny(double time_us);
// "+4.2%" for 4.2% longer than `before_us`, or "-" if either is no time.
std::string FormatChange(double time_us, double before_us);
// "1 case", "2 searches".
std::string Counted(size_t count, const std::string& noun);
// "45s", "3m05s", "2h10m".
std::string FormatDuration(double seconds);
// "2026-03-01T09:30:00Z".
std::string FormatDate(int64_t unix_us);

// Columns as wide as their widest cell, to stdout.
void PrintTable(const std::vector<Row>& rows, const std::string& indent = "");
// A cell that a spreadsheet would run as a formula gets an apostrophe first.
std::string CsvLine(const Row& row);
void PrintCsvRow(const Row& row);

// To stderr, and never fails: a closed terminal must not end a search.
void PrintProgress(const std::string& text);
void PrintNotice(const std::string& text);

}  // namespace tuner
