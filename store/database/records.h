// Reading and writing RocksDB's keys, for the files of this folder alone.
#pragma once

#include <rocksdb/db.h>
#include <rocksdb/snapshot.h>

#include <functional>
#include <optional>
#include <string>

#include "store/database/folder.h"
#include "store/database/last_write.h"
#include "store/database/rocks.h"

namespace tuner {

// Reads the database as it was at one moment.
class RecordReader {
 public:
  RecordReader(rocksdb::DB& db, const fs::path& records)
      : db_(db), records_(records), snapshot_(&db) {
    options_.snapshot = snapshot_.snapshot();
  }

  absl::StatusOr<std::optional<std::string>> Find(const std::string& key) const {
    std::string value;
    const rocksdb::Status status = db_.Get(options_, key, &value);
    if (status.IsNotFound()) return std::optional<std::string>();
    RETURN_IF_ERROR(FromRocks(status, records_));
    return std::optional(std::move(value));
  }

  template <typename Message>
  absl::StatusOr<Message> Parse(const std::optional<std::string>& bytes) const {
    Message message;
    if (!bytes || !message.ParseFromString(*bytes)) {
      return FromRocks(rocksdb::Status::Corruption("missing or unreadable", message.GetTypeName()),
                       records_);
    }
    return message;
  }

  template <typename Message>
  absl::StatusOr<Message> Get(const std::string& key) const {
    ASSIGN_OR_RETURN(const std::optional<std::string> bytes, Find(key));
    return Parse<Message>(bytes);
  }

  // Whether the values under a prefix are records, or the keys of records.
  enum class Holds { kRecords, kKeys };

  // Where a scan starts, and which way it goes.
  struct Course {
    bool backwards;
    // A whole key, which is not visited. Empty for the first or the last of the prefix.
    std::string past;
  };

  template <typename Message>
  absl::Status Scan(const std::string& prefix, Holds holds,
                    const std::function<absl::StatusOr<bool>(Message)>& visit,
                    const Course& course = {}) const {
    return ScanBytes(
        prefix,
        [&](const std::string& /*rest*/, const std::string& value) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(Message message,
                           holds == Holds::kKeys ? Get<Message>(value) : Parse<Message>(value));
          return visit(std::move(message));
        },
        course);
  }

  // Visits the rest of each key that has the prefix, and its value.
  absl::Status ScanBytes(
      const std::string& prefix,
      const std::function<absl::StatusOr<bool>(const std::string&, const std::string&)>& visit,
      const Course& course = {}) const {
    const std::unique_ptr<rocksdb::Iterator> entry(db_.NewIterator(options_));
    if (course.backwards) {
      // What follows such a prefix is a time, whose first byte is never so high.
      entry->SeekForPrev(course.past.empty() ? prefix + '\xff' : course.past);
    } else {
      entry->Seek(course.past.empty() ? prefix : course.past);
    }
    for (; entry->Valid() && entry->key().starts_with(prefix);
         course.backwards ? entry->Prev() : entry->Next()) {
      if (entry->key() == course.past) continue;
      ASSIGN_OR_RETURN(const bool go_on, visit(entry->key().ToString().substr(prefix.size()),
                                               entry->value().ToString()));
      if (!go_on) break;
    }
    return FromRocks(entry->status(), records_);
  }

 private:
  rocksdb::DB& db_;
  const fs::path& records_;
  rocksdb::ManagedSnapshot snapshot_;
  rocksdb::ReadOptions options_;
};

// Every write of a database goes through this, one at a time.
inline absl::Status WriteSynced(rocksdb::DB& db, const DatabaseFolder& folder,
                                rocksdb::WriteBatch& batch) {
  if (batch.Count() == 0) return absl::OkStatus();
  // Asked first, since a flush may start a new log just after the write.
  std::unique_ptr<rocksdb::LogFile> log;
  const bool knows_log = db.GetCurrentWalFile(&log).ok();
  rocksdb::WriteOptions options;
  options.sync = true;
  RETURN_IF_ERROR(FromRocks(db.Write(options, &batch), folder.records));
  if (knows_log) NoteLastWrite(folder.last_write, {log->LogNumber(), db.GetLatestSequenceNumber()});
  return absl::OkStatus();
}

}  // namespace tuner
