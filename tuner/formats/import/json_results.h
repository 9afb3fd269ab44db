// Reads Kernel Tuner's cache files, T4 (the Open Autotuning Results Schema), and fused-MoE files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/space/space.h"
#include "tuner/formats/import/results.h"

namespace tuner {

struct KernelTunerCache {
  // May be empty.
  std::string kernel;
  // With the values that the file declares.
  std::vector<Parameter> parameters;
  // At least one. The case is `problem_size`, if the file gives it in whole numbers.
  std::vector<ForeignResult> results;
};

// Errors here and below do not name the file.
absl::StatusOr<KernelTunerCache> ReadKernelTunerCache(std::string text);

// Whether the text starts as JSON does.
bool StartsAsJson(std::string_view text);

// Any of the formats, told by content. `unit_us` is what --unit gives.
absl::StatusOr<ResultsFile> ReadJsonResults(std::string text, std::optional<double> unit_us);

}  // namespace tuner
