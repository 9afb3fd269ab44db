// Which of the host's accelerators this process can reach, and which it should leave alone.
#pragma once

#include <string>
#include <vector>

#include "runners/devices/chips.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

struct Accelerator {
  // Its id is the one that this process's children must use.
  v1::Device description;
  Chip chip;
};

struct Accelerators {
  // NPUs first.
  std::vector<Accelerator> found;
  // For each driver's tool that is there but failed: its kind, no id, and the reason.
  std::vector<v1::Device> failures;
};

// Those of `kind`, or of any if it is empty, that $ASCEND_RT_VISIBLE_DEVICES and
// $CUDA_VISIBLE_DEVICES leave.
absl::StatusOr<Accelerators> FindAccelerators(const std::string& kind);

// What to use although it would be left alone.
struct Tolerance {
  bool busy = false;
  bool unhealthy = false;
};

// Sets the health, `busy` and `unusable_reason` from a fresh listing of its kind. It must hold only
// other people's processes.
void SetCondition(const absl::StatusOr<std::vector<Chip>>& listing, const std::string& place,
                  const Tolerance& tolerance, v1::Device& description);

}  // namespace tuner
