// RocksDB's options, tuned for quick opens, and its errors in plain words.
#pragma once

#include <rocksdb/options.h>

#include "common/files/files.h"

namespace tuner {

rocksdb::Options RocksOptions();

// Names the database. Damage is kDataLoss.
absl::Status FromRocks(const rocksdb::Status& status, const fs::path& records);

// As RocksDB writes numbers in its logs.
uint64_t LittleEndian(std::string_view bytes);

}  // namespace tuner
