// The fused-MoE configuration files of vLLM and SGLang, whose names say what they are for.
#pragma once

#include "tuner/formats/import/naming.h"
#include "tuner/formats/import/results.h"

namespace tuner {

inline constexpr const char* kMoeFormat = "fused-MoE configuration";

// Adds the case and the device that the file's name states, and gives all the study's own names.
absl::Status CompleteMoeResults(ResultsFile& file, const ImportOptions& options,
                                const KnownStudy& known);

}  // namespace tuner
