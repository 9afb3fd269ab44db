// Makes a file's results fit the flags and an existing study: its names, its case and its types.
#pragma once

#include "tuner/formats/import/naming.h"
#include "tuner/formats/import/results.h"

namespace tuner {

// Afterwards every result has an outcome and proper names, and the file's notes say what was left
// out or does not fit. Gives the values of the file's case that all results share and that were
// left out of it. Errors do not name the file.
absl::StatusOr<Values> FitResults(ResultsFile& file, const ImportOptions& options,
                                  const KnownStudy& known);

}  // namespace tuner
