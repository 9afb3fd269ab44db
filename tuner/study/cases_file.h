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

// One for each line that is not blank or a '#' comment. Errors name the file and the line.
absl::StatusOr<std::vector<CaseLine>> ReadCasesFile(const fs::path& path);

// The same for cases that are asked about, which may also be lines of `name=value` pairs, or CSV
// with the names in its header.
absl::StatusOr<std::vector<Values>> ReadAskedCases(const fs::path& path);

}  // namespace tuner
