// How a database's folder is known, by the store and by the scan of a source that holds one.
#pragma once

#include "common/files/files.h"

namespace tuner {

// Holds "format <number> id <id>". It is written first, so nothing of ours is ever unmarked.
inline constexpr std::string_view kDatabaseMarker = "TUNER_DATABASE";

// Whether it is missing or empty, but for the marker's temporary file that a killed writer leaves.
bool IsUnusedFolder(const fs::path& path);

// Whether it holds a database of any format.
bool IsDatabaseFolder(const fs::path& path);

}  // namespace tuner
