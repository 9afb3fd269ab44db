// Gathering what can still be read of a damaged database.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"

namespace tuner {

struct Salvage {
  uint64_t trials = 0;
  // By the counts that could be read. More may be lost with a file that is missing or cut off.
  uint64_t trials_lost = 0;
  // Those of which some or all could not be read.
  std::vector<std::string> damaged_files;
};

// Only reads `damaged`. `scratch` becomes a database that is fit to be dumped, and for nothing
// else: it has no derived records.
absl::StatusOr<Salvage> SalvageRecords(const fs::path& damaged, const fs::path& scratch);

}  // namespace tuner
