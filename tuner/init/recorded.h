// The studies of the kernels in a recording, which python/tuner/program has made.
#pragma once

#include "common/values/json.h"
#include "tuner/init/scaffold.h"

namespace tuner {

struct RecordedKernel {
  struct Case {
    // Some of its whole-number arguments, as pairs.
    std::string label;
    int64_t calls = 0;
    // What a launch must be like for the case's winner to be used.
    Json signature;
    // Keywords that a tuned launch gets beside the winner's.
    Json fixed;
  };

  std::string name;
  // The name of its study, and of that study's folder.
  std::string study;
  // Of the time of all kernels.
  double share = 0;
  int64_t calls = 0;
  // Why it has no study, if it has none.
  std::string skipped;
  // The study's files.
  std::map<std::string, std::string> files;
  std::vector<std::string> tuned;
  std::vector<LeftConstant> left;
  // Its source, device and toolchain, as a table has them.
  Json identity;
  // In the study's order.
  std::vector<Case> cases;
};

// The one with the largest share first.
absl::StatusOr<std::vector<RecordedKernel>> DraftRecordedStudies(const fs::path& recording);

}  // namespace tuner
