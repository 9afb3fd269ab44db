// `msprof op`, on a device and in the simulator.
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/tables/csv_table.h"
#include "common/text/text.h"
#include "runners/profiles/formats.h"
#include "runners/profiles/launches.h"

namespace tuner {
namespace {

// Where two have the same column, the first wins.
constexpr const char* kMetricFiles[] = {
    "PipeUtilization", "ArithmeticUtilization", "L2Cache", "Memory", "MemoryL0",
    "MemoryUB",        "ResourceConflictRatio"};
constexpr std::pair<const char*, const char*> kBasicMetrics[] = {{"block_dim", "Block Dim"},
                                                                 {"mix_block_dim", "Mix Block Dim"},
                                                                 {"current_mhz", "Current Freq"},
                                                                 {"rated_mhz", "Rated Freq"}};

// "aic" for a cube core, "aiv" for a vector core, or else empty.
std::string SideOf(const std::string& core) {
  const std::string name = absl::AsciiStrToLower(core);
  if (absl::StrContains(name, "cube")) return "aic";
  return absl::StrContains(name, "vec") ? "aiv" : "";
}

void AddColumn(const CsvTable& table, size_t column, Metrics& metrics) {
  const std::string name = MetricName(table.columns()[column]);
  if (name.empty() || name == "block_id") return;
  const std::optional<size_t> core = table.Find({"sub_block_id"});
  const bool names_side = name.starts_with("aic_") || name.starts_with("aiv_");
  MetricMeans all;
  MetricMeans sides;
  std::vector<double> values;
  for (const CsvTable::Row& row : table.rows()) {
    const std::optional<double> value = NumberIn(row.cells[column]);
    if (!value) continue;
    values.push_back(*value);
    all.Add(name, *value);
    const std::string side = core && !names_side ? SideOf(row.cells[*core]) : "";
    if (!side.empty()) sides.Add(fmt::format("{}_{}", side, name), *value);
  }
  Metrics found = all.Means();
  if (Metrics apart = sides.Means(); apart.size() > 1) found.merge(apart);
  if (name == "aic_time(us)" || name == "aiv_time(us)") AddSpread(name.substr(0, 3), values, found);
  metrics.merge(found);
}

absl::StatusOr<Metrics> ReadMetricsBeside(const fs::path& basic_info) {
  // By the name before any timestamp.
  std::map<std::string, fs::path> files;
  std::error_code ignored;
  for (const fs::path& file :
       fs::directory_iterator(fs::absolute(basic_info).parent_path(), ignored)) {
    const std::string name = absl::AsciiStrToLower(file.filename().native());
    if (name.ends_with(".csv")) files[name.substr(0, name.find_first_of("_."))] = file;
  }
  Metrics metrics;
  for (const char* name : kMetricFiles) {
    const auto file = files.find(absl::AsciiStrToLower(name));
    if (file == files.end()) continue;
    ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Read(file->second));
    if (table.rows().empty()) return BadInput("{}: has a header and no rows", table.name());
    for (size_t column = 0; column < table.columns().size(); ++column)
      AddColumn(table, column, metrics);
  }
  return metrics;
}

absl::StatusOr<Launch> ReadLaunch(const fs::path& basic_info) {
  ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Read(basic_info));
  ASSIGN_OR_RETURN(const size_t name, table.Require({"Op Name"}));
  ASSIGN_OR_RETURN(const size_t duration, table.Require({"Task Duration(us)"}));
  if (table.rows().size() != 1) {
    return BadInput("{}: has {} rows, not the one of a launch", table.name(), table.rows().size());
  }
  const CsvTable::Row& row = table.rows().front();
  const auto cell = [&](std::string_view heading) -> std::string {
    const std::optional<size_t> column = table.Find({heading});
    return column && !IsMissingCell(row.cells[*column]) ? ValidUtf8(row.cells[*column]) : "";
  };
  Launch launch{.name = ValidUtf8(row.cells[name]),
                .core_type = cell("Op Type"),
                .device_id = cell("Device Id")};
  ASSIGN_OR_RETURN(launch.duration_us, table.Amount(row, duration));
  ASSIGN_OR_RETURN(launch.metrics, ReadMetricsBeside(basic_info));
  for (const auto& [metric, heading] : kBasicMetrics) {
    if (const std::optional<double> value = NumberIn(cell(heading)))
      launch.metrics[metric] = *value;
  }
  return launch;
}

// The durations in one of the simulator's tables, by SideOf.
using CoreTable = std::map<std::string, std::vector<double>>;

absl::StatusOr<std::vector<CoreTable>> ParseCoreTables(const std::string& log) {
  static const RE2 row(R"(\s*(core\d+\S*)\s+(\d+\.?\d*)\s+\d+\.?\d*\s*)");
  static const RE2 row_start(R"(^\s*core\d)");
  std::vector<CoreTable> tables;
  for (const absl::string_view piece : absl::StrSplit(log, '\n')) {
    const std::string line(piece);
    if (absl::StrContains(line, kSimulatorTableTitle)) tables.emplace_back();
    if (tables.empty() || !RE2::PartialMatch(line, row_start)) continue;
    std::string core;
    double duration_us = 0;
    if (!RE2::FullMatch(line, row, &core, &duration_us)) {
      return BadInput("the simulator's table is cut off at '{}'", Printable(ValidUtf8(line)));
    }
    tables.back()[SideOf(core)].push_back(duration_us);
  }
  if (std::ranges::any_of(tables, &CoreTable::empty))
    return BadInput("the simulator's table has no rows");
  return tables;
}

// Pipes overlap, so these sums are not durations.
absl::StatusOr<Metrics> ReadInstructions(const fs::path& file) {
  ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Read(file));
  ASSIGN_OR_RETURN(const size_t pipe, table.Require({"pipe"}));
  ASSIGN_OR_RETURN(const size_t cycles, table.Require({"cycles"}));
  const std::string side = SideOf(file.filename());
  const std::string prefix = side.empty() ? "" : side + "_";
  Metrics sums = {{prefix + "instructions", table.rows().size()}};
  for (const CsvTable::Row& row : table.rows()) {
    ASSIGN_OR_RETURN(const double amount, table.Amount(row, cycles));
    sums[prefix + MetricName(row.cells[pipe]) + "_cycles"] += amount;
  }
  return sums;
}

}  // namespace

absl::StatusOr<Inspection> ReadMsprofOp(const ProfileInput& input) {
  std::vector<Launch> launches;
  for (const fs::path& file : input.files) {
    ASSIGN_OR_RETURN(launches.emplace_back(), ReadLaunch(file));
  }
  return InspectLaunches(launches, Grouping::kByLaunch, input.reader);
}

absl::StatusOr<Inspection> ReadSimulator(const ProfileInput& input) {
  std::string log = input.output;
  MetricMeans means;
  for (const fs::path& file : input.files) {
    if (absl::EndsWithIgnoreCase(file.native(), ".csv")) {
      ASSIGN_OR_RETURN(const Metrics sums, ReadInstructions(file));
      means.Add(sums);
    } else if (input.output.empty()) {
      ASSIGN_OR_RETURN(const std::string saved, ReadProfileText(file));
      log += saved + "\n";
    }
  }
  ASSIGN_OR_RETURN(const std::vector<CoreTable> tables, ParseCoreTables(log));
  Inspection inspection{.metrics = means.Means()};
  if (absl::StrContains(log, kSimulatorTimeoutText) || absl::StrContains(log, "manually stopped")) {
    inspection.duration_us = NotFound("the simulator was stopped before the kernel ended");
    return inspection;
  }
  if (tables.empty() || (tables.size() > 1 && input.reader.kernels().empty())) {
    inspection.duration_us = absl::FailedPreconditionError(
        tables.empty()
            ? "the simulator's files hold no duration, and its printed table of cores is missing"
            : fmt::format("the simulator ran {} kernels; name '*' to sum them", tables.size()));
    return inspection;
  }
  double total_us = 0;
  for (const CoreTable& table : tables) {
    double slowest_us = 0;
    for (const auto& [side, times_us] : table) {
      slowest_us = std::max(slowest_us, std::ranges::max(times_us));
      if (!side.empty() && tables.size() == 1) AddSpread(side, times_us, inspection.metrics);
    }
    total_us += slowest_us;
  }
  inspection.samples_us = {total_us};
  return inspection;
}

}  // namespace tuner
