#include "store/database/open.h"

#include <absl/strings/ascii.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>

#include <chrono>
#include <thread>

namespace tuner {
namespace {

constexpr auto kReadPatience = std::chrono::seconds(20);
// A file can vanish just after the manifest let go of it, so one failure proves nothing.
constexpr int kQuietFailuresBelieved = 3;

class NoLog : public rocksdb::Logger {
 public:
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
  void Logv(rocksdb::InfoLogLevel /*level*/, const char* /*format*/, va_list /*list*/) override {}
};

rocksdb::Options CommonOptions() {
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

// Changes whenever the writer adds or drops a file.
std::string ManifestState(const fs::path& records) {
  std::string manifest = ReadFile(records / "CURRENT").value_or("");
  absl::StripAsciiWhitespace(&manifest);
  std::error_code ignored;
  return fmt::format("{} {}", manifest, fs::file_size(records / manifest, ignored));
}

}  // namespace

absl::Status FromRocks(const rocksdb::Status& status, const fs::path& records) {
  if (status.ok()) return absl::OkStatus();
  const std::string database = records.parent_path();
  if (status.IsNoSpace()) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "cannot write to the database {}: no space left on its disk. Every trial shown as "
                 "done is stored; free some space and run the same command again",
                 database);
  }
  return Error(status.IsCorruption() ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal,
               "the database {}: {}", database, status.ToString());
}

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToWrite(const fs::path& records) {
  rocksdb::Options options = CommonOptions();
  options.create_if_missing = true;
  // A write that a kill cut off was never acknowledged. Damage elsewhere in the log is an error.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  rocksdb::DB* opened = nullptr;
  RETURN_IF_ERROR(FromRocks(rocksdb::DB::Open(options, records, &opened), records));
  return std::unique_ptr<rocksdb::DB>(opened);
}

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToRead(const fs::path& records) {
  if (std::error_code ignored; !fs::exists(records / "CURRENT", ignored)) {
    return NotFound("the database {} holds nothing yet", records.parent_path().native());
  }
  // An open that overlaps a flush or a compaction can fail, or silently miss records.
  const auto deadline = std::chrono::steady_clock::now() + kReadPatience;
  int quiet_failures = 0;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::string before = ManifestState(records);
    rocksdb::DB* opened = nullptr;
    const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(CommonOptions(), records, &opened);
    std::unique_ptr<rocksdb::DB> db(opened);
    if (ManifestState(records) == before) {
      if (status.ok()) return db;
      if (++quiet_failures == kQuietFailuresBelieved) return FromRocks(status, records);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return Error(absl::StatusCode::kUnavailable, "the database {} kept changing while it was opened",
               records.parent_path().native());
}

}  // namespace tuner
