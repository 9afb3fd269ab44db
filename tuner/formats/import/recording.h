// Reads Kernel Tuner's cache files, in which every configuration of a space has its time.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "search/models/observation.h"
#include "search/space/space.h"

namespace tuner {

struct Recording {
  struct Result {
    Point point;
    // Finite and positive, or nothing for a failure.
    std::optional<double> time_us;
    // Those that are finite and positive.
    std::vector<double> samples_us;
    // The file's word for a failure, such as "CompilationFailedConfig", if it has one.
    std::string failure;
    BuildFacts facts;
  };

  // Either may be empty.
  std::string device;
  std::string kernel;
  // Holds `problem_size`, a list, if the file gives it in whole numbers.
  Values case_values;
  std::vector<Parameter> parameters;
  // At least one, and each point once, in ascending order.
  std::vector<Result> results;
};

// After unpacking.
inline constexpr size_t kMaxRecordingBytes = size_t{1} << 30;

// Gzipped or not, told by content. Errors are kInvalidArgument and name the file and the cause.
absl::StatusOr<Recording> ReadRecording(const fs::path& path);

}  // namespace tuner
