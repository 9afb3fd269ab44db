// The folder around RocksDB's files: what marks it as ours, its format, and its one writer.
#pragma once

#include <string>

#include "common/files/files.h"

namespace tuner {

struct DatabaseFolder {
  // Where RocksDB keeps its files.
  fs::path records;
  // Random, and the same for as long as the database lives.
  std::string id;
  // Held by a writer.
  Descriptor lock;
  Descriptor last_write;
};

inline fs::path RecordsFolder(const fs::path& database) { return database / "records"; }

// kDataLoss, with the way to save what is left.
absl::Status Damaged(const fs::path& database, std::string_view cause);

// Writes nothing. kNotFound if there is no database; kInvalidArgument if the folder is someone
// else's, or of a newer format; kDataLoss if it has lost its marker.
absl::StatusOr<DatabaseFolder> InspectFolder(const fs::path& path);

// Also makes a database where the folder is missing or empty, and refuses one that has a writer.
absl::StatusOr<DatabaseFolder> ClaimFolder(const fs::path& path);

}  // namespace tuner
