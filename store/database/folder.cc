#include "store/database/folder.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <sstream>

#include "common/files/database_marker.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "store/database/record_files.h"

namespace tuner {
namespace {

constexpr int kFormat = 1;
constexpr size_t kMaxMarkerBytes = 4096;

}  // namespace

absl::Status Damaged(const fs::path& database, std::string_view cause) {
  return Error(absl::StatusCode::kDataLoss,
               "the database {0} is damaged: {1}. Use a backup, or save what is left with `tuner "
               "repair NEW_FOLDER --db {0}`",
               database.native(), ValidUtf8(Printable(cause)));
}

absl::StatusOr<DatabaseFolder> InspectFolder(const fs::path& path) {
  const absl::StatusOr<std::string> marker = ReadFile(path / kDatabaseMarker, kMaxMarkerBytes);
  if (absl::IsPermissionDenied(marker.status())) return marker.status();
  if (!marker.ok() && IsUnusedFolder(path)) {
    return NotFound("there is no database at {}; `tuner search` makes one, and --db names another",
                    path.native());
  }
  std::istringstream words(marker.value_or(""));
  std::string label;
  int format = 0;
  DatabaseFolder folder{.records = RecordsFolder(path)};
  const bool has_format = words >> label >> format && label == "format";
  if (!marker.ok() && RecordFiles::In(folder.records).options == 0) {
    return BadInput("{} is not a tuner database, and was left as it is; name another with --db",
                    path.native());
  }
  if (has_format && format > kFormat) {
    return BadInput("the database {} has format {}, newer than this tuner's {}; upgrade tuner",
                    path.native(), format, kFormat);
  }
  if (has_format && format == kFormat && words >> label >> folder.id && label == "id" &&
      std::ranges::all_of(folder.id, absl::ascii_isxdigit) && !words.eof()) {
    return folder;
  }
  return Damaged(path, fmt::format("{} is {}", kDatabaseMarker,
                                   marker.ok() ? "cut off or garbled" : "missing"));
}

absl::StatusOr<DatabaseFolder> ClaimFolder(const fs::path& path) {
  if (const absl::Status status = InspectFolder(path).status(); !absl::IsNotFound(status)) {
    RETURN_IF_ERROR(status);
  }
  RETURN_IF_ERROR(MakeFolders(path));
  ASSIGN_OR_RETURN(Descriptor lock, OpenFile(path, O_RDONLY | O_DIRECTORY));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError(errno, path.native());
    return BadInput(
        "the database {} is in use by another search or a server; wait for it, or name another "
        "with --db. "
        "Queries work meanwhile",
        path.native());
  }
  if (absl::IsNotFound(InspectFolder(path).status())) {
    RETURN_IF_ERROR(WriteFileAtomically(path / kDatabaseMarker,
                                        fmt::format("format {} id {}\n", kFormat, NewId())));
    RETURN_IF_ERROR(WriteFileAtomically(path / ".gitignore", "*\n"));
  }
  ASSIGN_OR_RETURN(DatabaseFolder folder, InspectFolder(path));
  folder.lock = std::move(lock);
  return folder;
}

}  // namespace tuner
