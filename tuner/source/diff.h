// Differences between two states of some files.
#pragma once

#include <string>

#include "tuner/source/source_tree.h"

namespace tuner {

// A unified diff that `git apply` and `patch -p1` take in the folder where the paths start. A file
// on one side only is added or removed. Empty if nothing differs.
absl::StatusOr<std::string> UnifiedDiff(const FileTexts& before, const FileTexts& after);

}  // namespace tuner
