#pragma once

#include "common/status/status.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// kInvalidArgument, naming the field, for a bad step, pattern, rule, number or variable. The
// device and the files are checked where they are looked up.
absl::Status ValidateJob(const v1::Job& job);

}  // namespace tuner
