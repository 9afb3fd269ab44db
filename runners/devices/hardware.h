// The descriptions of accelerators: resources/hardware, and over that CANN's own platform file.
#pragma once

#include <string>

#include "runners/devices/chips.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// `kind` is "npu" or "gpu". Sets the model, the kind, and those hw.* that are known.
absl::StatusOr<v1::Device> DescribeChip(const std::string& kind, const Chip& chip);

// Needs no device. Takes any letter case, and the name without "Ascend" or "NVIDIA ".
// kInvalidArgument lists the models.
absl::StatusOr<v1::Device> DescribeModel(const std::string& model);

}  // namespace tuner
