// The readers behind InspectProfile, and what they share.
#pragma once

#include <string>
#include <vector>

#include "runners/profiles/profiler_files.h"

namespace tuner {

inline constexpr const char* kSimulatorTableTitle = "Core operator results run in simulator";

struct ProfileInput {
  const v1::Reader& reader;
  // The files that mark the format, with numbers in their paths in order.
  std::vector<fs::path> files;
  const std::string& output;
};

// Each leaves `duration_us` alone if it has samples, and otherwise puts the reason there.
absl::StatusOr<Inspection> ReadMsprofOp(const ProfileInput& input);
absl::StatusOr<Inspection> ReadSimulator(const ProfileInput& input);
absl::StatusOr<Inspection> ReadOpStatistic(const ProfileInput& input);
absl::StatusOr<Inspection> ReadKernelDetails(const ProfileInput& input);
absl::StatusOr<Inspection> ReadOpSummary(const ProfileInput& input);
absl::StatusOr<Inspection> ReadSwimlane(const ProfileInput& input);

// A whole file without its BOM. Any trouble is kInvalidArgument.
absl::StatusOr<std::string> ReadProfileText(const fs::path& path);

}  // namespace tuner
