// What an export holds, whatever its format: a configuration for each case.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tuner/catalogue/catalogue.h"

namespace tuner {

struct ExportOptions {
  // Only these cases, as `--case` names them. Default: all.
  std::vector<std::string> selectors;
  // Cases that get a row although they were not tuned.
  std::vector<Values> inferred_cases;
  // At most so many configurations, the baseline aside. Default: each case's own best.
  std::optional<size_t> size;
  bool allow_stale = false;
  bool allow_unverified = false;
};

struct ExportTable {
  struct Row {
    Values case_values;
    // Places in `configurations`: its choice, and the baseline of its case.
    size_t configuration = 0;
    std::optional<size_t> baseline;
    // 0 if the choice never ran on this case.
    double time_us = 0;
    bool verified = false;
    // The choice has failed a check on another case, so no other case may borrow it.
    bool exact_only = false;
    // Where the choice was made.
    v1::Key key;
    bool stale = false;
  };

  std::string study;
  std::string revision;
  std::string device_model;
  std::string toolchain;
  // Empty for the work in progress.
  std::string release;
  // Distinct, each with the same names in the same order.
  std::vector<Values> configurations;
  // The study's. Here and in a row, none if it has failed a check on any case.
  std::optional<size_t> baseline;
  // At least one, in ascending order of their cases.
  std::vector<Row> rows;
  StudyFormulas formulas;
  // For the user: what was left out, and why.
  std::vector<std::string> notices;
};

// The same for the same records. kNotFound, naming the flag, for a row that the options forbid.
absl::StatusOr<ExportTable> MakeExportTable(const Catalogue& catalogue,
                                            const ExportOptions& options);

}  // namespace tuner
