// RocksDB's files, read one at a time and whatever its manifest says.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/files/files.h"

namespace tuner {

// Each by its number, which grows with every file that RocksDB makes.
struct RecordFiles {
  static RecordFiles In(const fs::path& records);

  bool HoldRecords() const { return !tables.empty() || !logs.empty(); }

  std::map<uint64_t, fs::path> tables;
  std::map<uint64_t, fs::path> logs;
  // Of the newest OPTIONS file, the last thing that a writer makes when it opens. 0 for none.
  uint64_t options = 0;
};

using EntryVisitor = std::function<void(std::string_view key, std::string_view value)>;

// Both visit every entry that can still be read, and give whether nothing was passed over. A log's
// last write may be cut off, as by a kill. Deletions are not visited.
bool ReadTable(const fs::path& table, const EntryVisitor& visit);
bool ReadWriteAheadLog(const fs::path& log, const EntryVisitor& visit);

}  // namespace tuner
