#include "tuner/cli/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "common/values/text.h"
#include "common/values/value.h"

namespace tuner {
namespace {

std::string CsvCell(std::string text) {
  const bool is_formula =
      text.find_first_of("=+-@\t\r") == 0 && std::holds_alternative<std::string>(InferValue(text));
  if (is_formula) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  return "\"" + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + "\"";
}

}  // namespace

std::string FormatTime(double time_us) {
  const auto [value, unit] = time_us >= 1e6   ? std::pair(time_us / 1e6, "s")
                             : time_us >= 1e3 ? std::pair(time_us / 1e3, "ms")
                                              : std::pair(time_us, "us");
  const int decimals = value >= 100 ? 1 : value >= 10 ? 2 : value >= 1 ? 3 : 4;
  return fmt::format("{:.{}f} {}", value, decimals, unit);
}

std::string FormatTimeIfAny(double time_us) { return time_us > 0 ? FormatTime(time_us) : "-"; }

std::string FormatChange(double time_us, double before_us) {
  return time_us > 0 && before_us > 0 ? fmt::format("{:+.1f}%", 100 * (time_us / before_us - 1))
                                      : "-";
}

std::string Counted(size_t count, const std::string& noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string FormatDuration(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string FormatDate(int64_t unix_us) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(unix_us / 1'000'000));
}

void PrintTable(const std::vector<Row>& rows, const std::string& indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], Printable(row[i]).size());
  }
  for (const Row& row : rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      line += fmt::format("{:{}}  ", Printable(row[i]), widths[i]);
    }
    absl::StripTrailingAsciiWhitespace(&line);
    fmt::print("{}\n", line);
  }
}

std::string CsvLine(const Row& row) {
  Row cells;
  std::ranges::transform(row, std::back_inserter(cells), CsvCell);
  return absl::StrJoin(cells, ",") + "\n";
}

void PrintCsvRow(const Row& row) { fmt::print("{}", CsvLine(row)); }

void PrintProgress(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void PrintNotice(const std::string& text) { PrintProgress("note: " + Printable(text) + "\n"); }

}  // namespace tuner
