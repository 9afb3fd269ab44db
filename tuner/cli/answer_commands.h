// The commands that choose and ship configurations. See commands.h for what all commands share.
#pragma once

#include "tuner/cli/commands.h"

namespace tuner {

struct BestArguments {
  std::string study;
  // Pairs, or the name of a case.
  std::vector<std::string> case_values;
  std::string cases_file;
  std::string device_model;
  std::string study_file;
  size_t top = 1;
  bool exact = false;
};
absl::Status BestCommand(const CommonArguments& common, const BestArguments& arguments);

struct PortfolioArguments {
  std::string study;
  size_t size = 1;
  std::vector<std::string> cases;
  std::string device_model;
  // With it, what was guessed is run.
  std::string study_file;
  RunnerArguments runners;
};
absl::Status PortfolioCommand(const CommonArguments& common, const PortfolioArguments& arguments);

struct ExportArguments {
  std::string study;
  // One of ExportFormats(). Default: by the output's extension.
  std::string format;
  // Default: stdout.
  std::string output;
  std::string device_model;
  std::string study_file;
  std::vector<std::string> cases;
  std::string inferred_cases_file;
  std::optional<size_t> size;
  std::string name_space;
  bool allow_stale = false;
  bool allow_unverified = false;
};
std::vector<std::string> ExportFormats();
absl::Status ExportCommand(const CommonArguments& common, const ExportArguments& arguments);

struct ApplyArguments {
  std::string file;
  // Default: the one configuration that is best for all cases.
  std::string chosen_case;
  std::string device_model;
  // With neither, the diff is printed.
  std::string output;
  bool in_place = false;
  bool allow_unverified = false;
  RunnerArguments runners;
};
absl::Status ApplyCommand(const CommonArguments& common, const ApplyArguments& arguments);

struct RecheckArguments {
  std::string file;
  std::vector<std::string> cases;
  double threshold_percent = 5;
  RunnerArguments runners;
};
absl::Status RecheckCommand(const CommonArguments& common, const RecheckArguments& arguments);

}  // namespace tuner
