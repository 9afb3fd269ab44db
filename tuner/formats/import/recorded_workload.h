// Reads several recordings of one kernel as the cases of a workload.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"
#include "search/replay/simulation.h"

namespace tuner {

struct RecordedWorkload {
  // Of the first recording. Either may be empty.
  std::string device;
  std::string kernel;
  // One for each file. Each parameter has the values of all files. A case that was recorded on
  // another device than the first also has the value `device`. All have the first's `hw.*`, if
  // its model is known.
  std::vector<RecordedCase> cases;
};

// There is at least one path. `run_time` names the parameters that need no build. Errors are
// kInvalidArgument and name the file and the cause.
absl::StatusOr<RecordedWorkload> ReadWorkload(const std::vector<fs::path>& paths,
                                              const std::vector<std::string>& run_time);

}  // namespace tuner
