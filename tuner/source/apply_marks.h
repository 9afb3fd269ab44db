// How what `tuner apply` leaves inside source_dir is known, so that it never changes a revision.
#pragma once

#include <string_view>

namespace tuner {

// Starts a diff. `git apply` and `patch` pass over it.
inline constexpr std::string_view kDiffMark = "Made by `tuner apply` for the study";

// An empty file in a copy that lies inside its own source.
inline constexpr const char* kCopyMarkFile = ".tuner-copy";

}  // namespace tuner
