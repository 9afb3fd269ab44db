// Opening RocksDB, safely beside a writer. A damaged database is kDataLoss, and is left as it is.
#pragma once

#include <memory>

#include "common/files/files.h"

namespace rocksdb {
class DB;
}  // namespace rocksdb

namespace tuner {

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToWrite(const fs::path& records);

// Sees every write that was synced before the call, and none that starts after it.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToRead(const fs::path& records);

}  // namespace tuner
