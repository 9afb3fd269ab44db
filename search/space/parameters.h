// Turns the study's parameters into lists of values.
#pragma once

#include <vector>

#include "common/status/status.h"
#include "search/space/space.h"

namespace tuner {

inline constexpr int kMaxParameters = 256;
// Over all parameters.
inline constexpr size_t kMaxValues = 4'000'000;
inline constexpr size_t kMaxValuesOfParameter = 1'048'576;

// Errors carry the field at fault. Names are not checked here.
absl::StatusOr<std::vector<Parameter>> ReadParameters(const v1::Study& study);

// Values that a user wrote, in the parameters' order and with their types. They need not be among
// the parameters' values.
absl::StatusOr<Values> ToConfiguration(const std::vector<Parameter>& parameters,
                                       const Values& written);

}  // namespace tuner
