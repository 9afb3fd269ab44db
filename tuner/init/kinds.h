// The kinds of `tuner init`. Each is bad input where the folder holds nothing of its kind.
#pragma once

#include "tuner/init/scaffold.h"

namespace tuner {

// Any program that a command builds and times.
absl::StatusOr<Scaffold> InitCommandStudy(const SourceFolder& folder);

}  // namespace tuner
