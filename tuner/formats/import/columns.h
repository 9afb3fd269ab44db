// What each column of a table of results holds: told by the flags, the study, the tool that wrote
// it, or else guessed from its heading and cells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/tables/csv_table.h"
#include "tuner/formats/import/naming.h"

namespace tuner {

enum class TableFormat { kPlain, kMsTuner, kPyPto, kOurTrials, kOurExport };

// A table whose columns may be added to.
struct ResultsTable {
  TableFormat format = TableFormat::kPlain;
  std::vector<std::string> headings;
  std::vector<CsvTable::Row> rows;
  bool is_markdown = false;
};

enum class ColumnRole {
  kCase,
  kParameter,
  kTime,
  kMetric,
  kIgnored,
  // Text that says how it ran.
  kStatus,
  // No, or not 0, is a failed run.
  kSuccess,
  kExitCode,
  // Yes is a passed check. No is no check for the first, and a failed one for the second.
  kVerified,
  kCorrect,
  // No is a model's prediction.
  kMeasured,
  // A model, or a number on the host.
  kDevice,
  kDate,
  kNote,
  kReason,
  kPurpose,
};

TableFormat FormatOfTable(const std::vector<std::string>& headings);

bool IsTimeHeading(std::string_view heading);

// Microseconds in the unit of "time (ms)" or "median_us".
std::optional<double> UnitInHeading(std::string_view heading);

// Exactly one is kTime; where that is in doubt, the error names the flag to give.
absl::StatusOr<std::vector<ColumnRole>> RolesOfColumns(const ResultsTable& table,
                                                       const NameMeanings& meanings,
                                                       const ImportOptions& options,
                                                       const KnownStudy& known);

}  // namespace tuner
