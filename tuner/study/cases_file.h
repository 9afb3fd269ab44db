// Cases from JSONL, such as the `<op>_perf_cases.jsonl` that Ascend teams keep.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/values/value.h"

namespace tuner {

struct CaseLine {
  // From 1.
  int number = 0;
  std::string text;
  Values values;
};

// One for each line that is not blank. Errors name the file and the line.
absl::StatusOr<std::vector<CaseLine>> ReadCasesFile(const fs::path& path);

}  // namespace tuner
