// The commands that write reports. See commands.h for what all commands share.
#pragma once

#include "tuner/cli/commands.h"

namespace tuner {

// Where a document goes, and in which language.
struct DocumentArguments {
  // Empty for Markdown on stdout.
  std::string output;
  std::string language = "en";
};

struct ReportArguments {
  std::string study;
  DocumentArguments document;
  std::string team_folder;
  std::string device_model;
  std::vector<std::string> cases;
};
absl::Status ReportCommand(const CommonArguments& common, const ReportArguments& arguments);

struct CompareArguments {
  std::string before;
  std::string after;
  std::string study;
  DocumentArguments document;
  // How to read profiles; its path is not used.
  InspectArguments reader;
};
absl::Status CompareCommand(const CommonArguments& common, const CompareArguments& arguments);

}  // namespace tuner
