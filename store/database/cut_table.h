// Reading a table that has lost its end. RocksDB cannot open one, since the index is there.
#pragma once

#include "store/database/record_files.h"

namespace tuner {

// Visits the entries of the blocks from the file's start, for as long as their checksums hold.
void ReadTableFromStart(const fs::path& table, const EntryVisitor& visit);

}  // namespace tuner
