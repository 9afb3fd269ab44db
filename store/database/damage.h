// Finding the damage that RocksDB passes over. It takes a manifest or a log that has lost its end
// for the trace of a crash, and opens with fewer records.
#pragma once

#include <memory>

#include "common/files/files.h"

namespace rocksdb {
class DB;
}

namespace tuner {

// Opens to read. kNotFound if nothing was ever written, and kDataLoss if records are lost. The
// result holds only if the manifest did not change meanwhile.
absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenIfWhole(const fs::path& records);

// Verifies the checksums of as many tables as fit in `most_bytes`, the smallest first.
absl::Status VerifyTables(rocksdb::DB& db, const fs::path& records, uint64_t most_bytes);

}  // namespace tuner
