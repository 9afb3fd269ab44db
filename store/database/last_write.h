// The file LAST_WRITE, which says how far the write-ahead log must reach. Without it, a log that
// lost its end would look like that of a writer that was killed.
#pragma once

#include <cstdint>
#include <optional>

#include "common/files/files.h"

namespace tuner {

struct LastWrite {
  // The number of the log that holds it, or of an earlier one.
  uint64_t log = 0;
  // RocksDB's sequence number.
  uint64_t sequence = 0;
};

// Nothing for a database that only the first release has written. kDataLoss if it is unreadable.
absl::StatusOr<std::optional<LastWrite>> ReadLastWrite(const fs::path& database);

// Makes the file if it is missing.
absl::StatusOr<Descriptor> OpenLastWrite(const fs::path& database);

// Only for a write that is synced. The file itself is not synced: it may lag, but never leads.
void NoteLastWrite(const Descriptor& file, const LastWrite& write);

}  // namespace tuner
