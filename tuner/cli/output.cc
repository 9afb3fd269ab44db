#include "tuner/cli/output.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdio>

#include <fmt/core.h>
#include "common/records/outcome.h"
#include "common/text/text.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

bool BaselineWon(const v1::Verdict& verdict) {
  return std::ranges::any_of(verdict.finalists(), [&](const v1::Verdict::Finalist& finalist) {
    return finalist.baseline() && FromWire(finalist.configuration()) == FromWire(verdict.winner());
  });
}

}  // namespace

std::vector<Row> DescribeChoice(const Choice& choice) {
  std::vector<Row> rows = {
      {"time", fmt::format("{}, {}{}", choice.time_us > 0 ? FormatTime(choice.time_us) : "unknown",
                           choice.verdict ? "confirmed" : "not confirmed",
                           choice.verified ? "" : ", UNVERIFIED: never checked")}};
  if (!choice.verdict) return rows;
  const v1::Verdict& verdict = *choice.verdict;
  if (BaselineWon(verdict)) {
    rows.push_back({"speed-up", "1.00x: nothing beat the baseline by more than the noise"});
  } else if (verdict.has_speedup()) {
    rows.push_back(
        {"speed-up", fmt::format("{:.2f}x over the baseline's {} (99% interval {:.2f} to {:.2f})",
                                 verdict.speedup().ratio(), FormatTime(verdict.baseline_time_us()),
                                 verdict.speedup().low(), verdict.speedup().high())});
  }
  if (IsUsableTime(verdict.reference_time_us())) {
    rows.push_back({"reference", fmt::format("{:.2f}x the speed of the reference's {}",
                                             verdict.reference_time_us() / verdict.time_us(),
                                             FormatTime(verdict.reference_time_us()))});
  }
  return rows;
}

void PrintTable(const std::vector<Row>& rows, const std::string& indent) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], DisplayWidth(Printable(row[i])));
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

void PrintProgress(const std::string& text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void PrintNotice(const std::string& text) { PrintProgress("note: " + Printable(text) + "\n"); }

}  // namespace tuner
