// The commands that choose and ship configurations. See commands.h for what all commands share.
#pragma once

#include "tuner/cli/commands.h"

namespace tuner {

struct BestArguments {
  std::string study;
  std::vector<std::string> case_values;
  std::string device_model;
  std::string study_file;
};
absl::Status BestCommand(const CommonArguments& common, const BestArguments& arguments);

}  // namespace tuner
