// `tuner advise`.
#pragma once

#include "tuner/cli/commands.h"

namespace tuner {

struct AdviseArguments {
  // Each is a source, a profile or both if there is such a path, and else a stored study.
  std::vector<std::string> inputs;
  std::vector<std::string> sources;
  std::vector<std::string> profiles;
  std::string study;

  // Narrow the study.
  std::vector<std::string> cases;
  std::string device_model;
  // As for `inspect`.
  std::vector<std::string> kernels;
  std::optional<uint32_t> active_steps;

  // "en" or "zh".
  std::string language = "en";
  std::vector<std::string> rule_files;
  std::vector<std::string> fail_on;
  bool all = false;
};
absl::Status AdviseCommand(const CommonArguments& common, const AdviseArguments& arguments);

}  // namespace tuner
