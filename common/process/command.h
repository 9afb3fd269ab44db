// Running one command to its end, with a deadline.
#pragma once

#include "common/process/process.h"

namespace tuner {

struct Command {
  // The first is looked for on the PATH of `environment`.
  std::vector<std::string> arguments;
  Environment environment;
  // Empty is this process's own.
  fs::path directory;
  std::chrono::duration<double> timeout{};
  // Descriptors that the keeper and the command inherit, so that the locks outlast this process.
  std::vector<int> locks;
  // Gets the output as it comes, in pieces of any length. Required.
  std::function<void(Stream, std::string_view)> on_output;
  // Asked every few milliseconds; true ends the command. Optional.
  std::function<bool()> should_stop;
};

// With an empty stdin, and otherwise as Process::Follow.
absl::StatusOr<Ending> RunCommand(const Command& command);

}  // namespace tuner
