// How a command declares its flags.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tuner/cli/commands.h"

namespace tuner {

class CommandTable {
 public:
  CommandTable(CLI::App& app, CommonArguments& common) : app_(app), common_(common) {}

  // A command with the flags that all have. The arguments live as long as the app.
  template <typename Arguments>
  std::pair<CLI::App&, Arguments&> Add(const std::string& name, const std::string& purpose,
                                       const std::string& example,
                                       absl::Status (*run)(const CommonArguments&,
                                                           const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    return {AddCommand(name, purpose, example, [=, this] { return run(common_, *arguments); }),
            *arguments};
  }

  // After parsing: the command that was named, if one was.
  const std::function<absl::Status()>& chosen() const { return chosen_; }

 private:
  CLI::App& AddCommand(const std::string& name, const std::string& purpose,
                       const std::string& example, std::function<absl::Status()> run);
  void AddAccess(CLI::App& group);

  CLI::App& app_;
  CommonArguments& common_;
  std::function<absl::Status()> chosen_;
};

// CLI11's own check reports its limits as numbers of 300 digits.
CLI::Validator Number(double least, double most = 1e9);

// One value each time that it is given, so that it never swallows a positional argument.
CLI::Option* AddRepeatable(CLI::App& command, const std::string& flag,
                           std::vector<std::string>& values, const std::string& type,
                           const std::string& help);
void AddStudyFile(CLI::App& command, std::string& file);
void AddStudyName(CLI::App& command, std::string& name);
void AddCases(CLI::App& command, std::vector<std::string>& cases);
void AddRunners(CLI::App& command, RunnerChoice& runners);
void AddReader(CLI::App& command, ReaderOptions& arguments);

// The groups of commands, each in its `*_flags.cc`.
void AddTuningCommands(CommandTable& table);
void AddRoundCommands(CommandTable& table);
void AddProgramCommands(CommandTable& table);
void AddAnswerCommands(CommandTable& table);
void AddTeamCommands(CommandTable& table);
void AddImportCommand(CommandTable& table);
void AddAdviseCommand(CommandTable& table);
void AddReportCommands(CommandTable& table);
void AddDatabaseCommands(CommandTable& table);
void AddDoctorCommand(CommandTable& table);

}  // namespace tuner
