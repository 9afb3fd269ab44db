// Trials as T4, the Open Autotuning Results Schema that Kernel Tuner and KTT share.
#pragma once

#include <string>
#include <vector>

#include "common/status/status.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

// The same bytes for the same trials in any order. They may be of several cases, and should come
// with their samples. `current` says where they came from. What the schema has no place for, the
// case above all, is in each result's member "tuner", and the reference's trials are in
// "references". kNotFound if no trial is of a configuration.
absl::StatusOr<std::string> WriteT4(const v1::Search& current,
                                    const std::vector<v1::Trial>& trials);

}  // namespace tuner
