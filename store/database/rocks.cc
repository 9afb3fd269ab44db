#include "store/database/rocks.h"

#include <rocksdb/cache.h>
#include <rocksdb/table.h>

#include "store/database/folder.h"

namespace tuner {
namespace {

class NoLog : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*list*/) override {}
};

}  // namespace

rocksdb::Options RocksOptions() {
  rocksdb::Options options;
  options.info_log = std::make_shared<NoLog>();
  // A reader holds every table open from the start, so the writer may delete them under it.
  options.max_open_files = -1;
  options.max_file_opening_threads = 1;
  // Every reader replays the log, which is no larger than this.
  options.write_buffer_size = 1 << 20;
  options.max_bytes_for_level_base = 8 << 20;
  options.target_file_size_base = 16 << 20;
  options.compression = rocksdb::kLZ4Compression;
  options.allow_fallocate = false;
  // A write that a kill cut off was never acknowledged. Damage elsewhere in the log is an error.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // Opening then reads only the top of each table's index, however large the table.
  rocksdb::BlockBasedTableOptions table;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  // Small, so that a server's memory stops growing early; the system caches the files anyway.
  table.block_cache = rocksdb::NewLRUCache(2 << 20, /*num_shard_bits=*/1);
  table.cache_index_and_filter_blocks = true;
  table.metadata_cache_options.partition_pinning = rocksdb::PinningTier::kNone;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

absl::Status FromRocks(const rocksdb::Status& status, const fs::path& records) {
  if (status.ok()) return absl::OkStatus();
  const std::string database = records.parent_path();
  if (status.IsNoSpace()) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "cannot write to the database {}: no space left on its disk. Every trial shown as "
                 "done is stored; free some space and run the same command again",
                 database);
  }
  if (status.IsCorruption()) return Damaged(database, status.ToString());
  return Error(absl::StatusCode::kInternal, "the database {}: {}", database, status.ToString());
}

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

}  // namespace tuner
