// Reads tables of results: msTuner's, PyPTO's, our own, and any other with a time column.
#pragma once

#include <optional>
#include <string_view>

#include "tuner/formats/import/naming.h"
#include "tuner/formats/import/results.h"

namespace tuner {

// `unit_us` is what --unit gives. Errors name the file.
absl::StatusOr<ResultsFile> ReadTableResults(std::string_view text, std::optional<double> unit_us,
                                             const ImportOptions& options, const KnownStudy& known);

}  // namespace tuner
