#include "common/files/database_marker.h"

#include <algorithm>

namespace tuner {

bool IsUnusedFolder(const fs::path& path) {
  std::error_code error;
  const fs::directory_iterator entries(path, error);
  if (error) return error == std::errc::no_such_file_or_directory;
  return std::ranges::all_of(entries, [](const fs::directory_entry& entry) {
    return entry.path().filename().native().starts_with(kDatabaseMarker) ||
           entry.path().filename() == "lost+found";
  });
}

bool IsDatabaseFolder(const fs::path& path) {
  std::error_code ignored;
  if (fs::exists(path / kDatabaseMarker, ignored)) return true;
  // One whose making was cut off.
  return IsUnusedFolder(path) && !fs::is_empty(path, ignored);
}

}  // namespace tuner
