// The kinds of `tuner init`. Each is bad input where the folder holds nothing of its kind.
#pragma once

#include "tuner/init/scaffold.h"

namespace tuner {

// A program that launches an Ascend C kernel.
absl::StatusOr<Scaffold> InitAscendCStudy(const SourceFolder& folder, const InitTarget& target);
// A program that launches a Catlass kernel, such as one of Catlass's examples.
absl::StatusOr<Scaffold> InitCatlassStudy(const SourceFolder& folder, const InitTarget& target);
// A Python package around a kernel of either of those kinds.
absl::StatusOr<Scaffold> InitTorchExtensionStudy(const SourceFolder& folder,
                                                 const InitTarget& target);
// Any program that a command builds and times.
absl::StatusOr<Scaffold> InitCommandStudy(const SourceFolder& folder, const InitTarget& target);

// PyPTO operators: config.pb for tiles and loops, and runtime.pb for the runtime options.
absl::StatusOr<Scaffold> InitPyptoStudy(const SourceFolder& folder, const InitTarget& target);
// Triton kernels, for Ascend and CUDA alike.
absl::StatusOr<Scaffold> InitTritonStudy(const SourceFolder& folder, const InitTarget& target);

}  // namespace tuner
