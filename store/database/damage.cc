#include "store/database/damage.h"

#include <absl/strings/numbers.h>
#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/wal_filter.h>

#include <algorithm>

#include "store/database/folder.h"
#include "store/database/last_write.h"
#include "store/database/record_files.h"
#include "store/database/rocks.h"

namespace tuner {
namespace {

// Notes what an open replays.
struct LogReplay : rocksdb::WalFilter {
  const char* Name() const override { return "LogReplay"; }

  void ColumnFamilyLogNumberMap(const std::map<uint32_t, uint64_t>& logs,
                                const std::map<std::string, uint32_t>& /*names*/) override {
    first_log = logs.at(0);
  }

  WalProcessingOption LogRecordFound(unsigned long long /*log*/, const std::string& /*name*/,
                                     const rocksdb::WriteBatch& batch,
                                     rocksdb::WriteBatch* /*changed*/,
                                     bool* /*is_changed*/) override {
    next_sequence = LittleEndian(std::string_view(batch.Data()).substr(0, 8)) + batch.Count();
    return WalProcessingOption::kContinueProcessing;
  }

  // By the manifest, the logs before this one are in tables.
  uint64_t first_log = 0;
  uint64_t next_sequence = 0;
};

std::vector<rocksdb::LiveFileMetaData> LiveTables(rocksdb::DB& db) {
  std::vector<rocksdb::LiveFileMetaData> tables;
  db.GetLiveFilesMetaData(&tables);
  return tables;
}

uint64_t ManifestNumber(const fs::path& records) {
  const std::string name = ReadFile(records / "CURRENT").value_or("");
  uint64_t number = 0;
  return absl::SimpleAtoi(name.substr(name.find('-') + 1), &number) ? number : 0;
}

// Whether the oldest log that the manifest needs is there. After a flush the manifest has its
// number. Before, it is the log that the writer made when it opened, which precedes OPTIONS.
bool HasFirstLog(const RecordFiles& files, uint64_t first_log, uint64_t manifest) {
  const auto oldest = files.logs.lower_bound(first_log);
  if (oldest == files.logs.end()) return files.options == 0 && files.tables.empty();
  if (first_log > manifest) return oldest->first == first_log;
  return files.options < manifest || oldest->first < files.options;
}

// A table that the manifest has forgotten. A kill leaves unnamed tables too, but the database
// still has their records.
std::optional<fs::path> ForgottenTable(rocksdb::DB& db, RecordFiles files, uint64_t first_log) {
  if (files.logs.contains(first_log)) return std::nullopt;
  for (const auto& table : LiveTables(db)) files.tables.erase(table.file_number);
  for (const auto& [number, table] : files.tables) {
    if (number < first_log) continue;
    bool has_more = false;
    ReadTable(table, [&](std::string_view key, std::string_view /*value*/) {
      std::string value;
      has_more = has_more || db.Get({}, key, &value).IsNotFound();
    });
    if (has_more) return table;
  }
  return std::nullopt;
}

std::optional<std::string> FindLoss(rocksdb::DB& db, const fs::path& records,
                                    const RecordFiles& files, const LogReplay& replay,
                                    const std::optional<LastWrite>& last_write) {
  if (const std::optional<fs::path> table = ForgottenTable(db, files, replay.first_log)) {
    return fmt::format("its MANIFEST is cut off, and does not name the table {}",
                       table->filename().native());
  }
  if (!HasFirstLog(files, replay.first_log, ManifestNumber(records))) {
    return "a write-ahead log (records/*.log) is missing, or its MANIFEST is cut off";
  }
  if (last_write && last_write->sequence > 0) {
    if (last_write->log < replay.first_log || last_write->sequence < replay.next_sequence) {
      return std::nullopt;
    }
    return fmt::format("the last writes are missing from the write-ahead log {:06}.log",
                       last_write->log);
  }
  // RocksDB takes a garbled length for the log's end, so look for writes beyond it.
  for (const auto& [number, log] : files.logs) {
    if (number >= replay.first_log && !ReadWriteAheadLog(log, [](auto, auto) {})) {
      return fmt::format("the write-ahead log {} is garbled", log.filename().native());
    }
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenIfWhole(const fs::path& records) {
  const fs::path database = records.parent_path();
  // Both before the open, which then sees at least as much.
  const absl::StatusOr<std::optional<LastWrite>> last_write = ReadLastWrite(database);
  const RecordFiles files = RecordFiles::In(records);
  if (absl::IsDataLoss(last_write.status())) {
    return Damaged(database, MessageOf(last_write.status()));
  }
  RETURN_IF_ERROR(last_write.status());
  if (std::error_code error; !fs::exists(records / "CURRENT", error)) {
    if (error) return SystemError(error.value(), records.native());
    if (*last_write || files.HoldRecords()) {
      return Damaged(database, "records/CURRENT is missing");
    }
    return NotFound("the database {} holds nothing yet", database.native());
  }

  LogReplay replay;
  rocksdb::Options options = RocksOptions();
  options.wal_filter = &replay;
  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(options, records, &opened);
  std::unique_ptr<rocksdb::DB> db(opened);
  if (!status.ok() && (!status.IsIOError() || status.IsPathNotFound())) {
    return Damaged(database, status.ToString());
  }
  RETURN_IF_ERROR(FromRocks(status, records));
  if (const auto loss = FindLoss(*db, records, files, replay, *last_write)) {
    return Damaged(database, *loss);
  }
  return db;
}

absl::Status VerifyTables(rocksdb::DB& db, const fs::path& records, uint64_t most_bytes) {
  std::vector<rocksdb::LiveFileMetaData> tables = LiveTables(db);
  std::ranges::sort(tables, {}, &rocksdb::LiveFileMetaData::size);
  for (const rocksdb::LiveFileMetaData& table : tables) {
    if (table.size > most_bytes) break;
    most_bytes -= table.size;
    rocksdb::SstFileReader reader(RocksOptions());
    // The database has opened it already. If it is gone now, a writer has compacted it.
    if (!reader.Open(records / table.relative_filename).ok()) continue;
    RETURN_IF_ERROR(FromRocks(reader.VerifyChecksum(), records));
  }
  return absl::OkStatus();
}

}  // namespace tuner
