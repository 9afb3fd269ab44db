// Opening RocksDB, tuned for quick opens, and safely beside a writer.
#pragma once

#include <memory>

#include "common/files/files.h"

namespace rocksdb {
class DB;
class Status;
}  // namespace rocksdb

namespace tuner {

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToWrite(const fs::path& records);

// Sees every write that was synced before the call, and none that starts after it.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToRead(const fs::path& records);

// In plain words, naming the database.
absl::Status FromRocks(const rocksdb::Status& status, const fs::path& records);

}  // namespace tuner
