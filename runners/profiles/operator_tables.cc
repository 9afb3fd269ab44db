// The tables of torch_npu's profiler and of plain `msprof`.
#include <absl/strings/match.h>

#include <algorithm>

#include "common/tables/csv_table.h"
#include "common/text/text.h"
#include "runners/profiles/formats.h"
#include "runners/profiles/launches.h"

namespace tuner {
namespace {

// Rounding leaves a whole table's Ratio(%) column far nearer to 100 than this.
constexpr double kLeastPercentOfWhole = 99;

using Column = std::optional<size_t>;

std::string TextIn(const CsvTable::Row& row, Column column) {
  return column && !IsMissingCell(row.cells[*column]) ? ValidUtf8(row.cells[*column]) : "";
}

absl::StatusOr<CsvTable> ReadOnlyTable(const ProfileInput& input) {
  if (input.files.size() > 1) {
    return BadInput("there are {} profiles, and the path must choose one: {}, {}",
                    input.files.size(), input.files[0].native(), input.files[1].native());
  }
  ASSIGN_OR_RETURN(CsvTable table, CsvTable::Read(input.files.front()));
  if (table.rows().empty())
    return BadInput("{}: has a header and no rows: no kernel ran", table.name());
  return table;
}

// The columns of one kind of core. They hold zeros for a launch that did not use it.
class CoreColumns {
 public:
  CoreColumns(const CsvTable& table, const std::vector<std::string>& prefixes, Column time)
      : time_(time) {
    for (size_t column = 0; column < table.columns().size(); ++column) {
      std::string name = MetricName(table.columns()[column]);
      const auto starts = [&](const std::string& prefix) { return name.starts_with(prefix); };
      if (std::ranges::any_of(prefixes, starts)) names_[column] = std::move(name);
    }
  }

  void AddTo(Metrics& metrics, const CsvTable::Row& row) const {
    if (time_ && NumberIn(row.cells[*time_]).value_or(0) <= 0) return;
    for (const auto& [column, name] : names_) {
      if (const std::optional<double> value = NumberIn(row.cells[column])) metrics[name] = *value;
    }
  }

 private:
  Column time_;
  std::map<size_t, std::string> names_;
};

absl::StatusOr<Inspection> ReadLaunchTable(const ProfileInput& input, Grouping grouping) {
  ASSIGN_OR_RETURN(const CsvTable table, ReadOnlyTable(input));
  ASSIGN_OR_RETURN(const size_t name, table.Require({"Name", "Op Name"}));
  ASSIGN_OR_RETURN(const size_t duration, table.Require({"Duration(us)", "Task Duration(us)"}));
  const Column type = table.Find({"Type", "OP Type"});
  const Column core_type = table.Find({"Accelerator Core", "Task Type"});
  const Column device = table.Find({"Device_id"});
  const Column step = table.Find({"Step Id"});
  const Column blocks = table.Find({"Block Dim", "Block Num"});
  const CoreColumns cube(table, {"aic_", "aicore_", "cube_"}, table.Find({"aicore_time(us)"}));
  const CoreColumns vector(table, {"aiv_"}, table.Find({"aiv_time(us)"}));
  std::vector<Launch> launches;
  for (const CsvTable::Row& row : table.rows()) {
    Launch launch{.name = ValidUtf8(row.cells[name]),
                  .type = TextIn(row, type),
                  .core_type = TextIn(row, core_type),
                  .device_id = TextIn(row, device),
                  .step = TextIn(row, step)};
    ASSIGN_OR_RETURN(launch.duration_us, table.Amount(row, duration));
    if (const auto count = NumberIn(TextIn(row, blocks))) launch.metrics["block_dim"] = *count;
    cube.AddTo(launch.metrics, row);
    vector.AddTo(launch.metrics, row);
    launches.push_back(std::move(launch));
  }
  return InspectLaunches(launches, grouping, input.reader);
}

}  // namespace

absl::StatusOr<Inspection> ReadOpStatistic(const ProfileInput& input) {
  constexpr double kMostLaunches = 1e15;
  ASSIGN_OR_RETURN(const CsvTable table, ReadOnlyTable(input));
  ASSIGN_OR_RETURN(const size_t name, table.Require({"OP Type"}));
  ASSIGN_OR_RETURN(const size_t count, table.Require({"Count"}));
  ASSIGN_OR_RETURN(const size_t total, table.Require({"Total Time(us)"}));
  const Column core_type = table.Find({"Core Type"});
  const Column device = table.Find({"Device_id"});
  const Column ratio = table.Find({"Ratio(%)"});
  std::vector<Launch> launches;
  double percent = 0;
  for (const CsvTable::Row& row : table.rows()) {
    // A sum that someone added in a spreadsheet.
    if (absl::EqualsIgnoreCase(row.cells[name], "total")) continue;
    Launch launch{.name = ValidUtf8(row.cells[name]),
                  .core_type = TextIn(row, core_type),
                  .device_id = TextIn(row, device)};
    ASSIGN_OR_RETURN(launch.duration_us, table.Amount(row, total));
    ASSIGN_OR_RETURN(const double launched, table.Amount(row, count));
    launch.count = static_cast<int64_t>(std::min(launched, kMostLaunches));
    percent += NumberIn(TextIn(row, ratio)).value_or(100);
    launches.push_back(std::move(launch));
  }
  if (percent < kLeastPercentOfWhole) {
    return BadInput("{}: is cut off: its rows make up {:.1f}% of the time", table.name(), percent);
  }
  return InspectLaunches(launches, Grouping::kTotals, input.reader);
}

absl::StatusOr<Inspection> ReadKernelDetails(const ProfileInput& input) {
  return ReadLaunchTable(input, Grouping::kByStep);
}

absl::StatusOr<Inspection> ReadOpSummary(const ProfileInput& input) {
  return ReadLaunchTable(input, Grouping::kByLaunch);
}

}  // namespace tuner
