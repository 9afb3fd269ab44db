// Running one command under the keeper, with a deadline.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/files.h"
#include "common/status/status.h"

namespace tuner {

using Environment = std::map<std::string, std::string>;

// This process's variables, less those named TUNER_*TOKEN*.
Environment InheritedEnvironment();

enum class Stream { kStdout, kStderr };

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

struct Ending {
  enum class Kind { kExited, kSignalled, kTimedOut, kStopped, kKeeperKilled };

  Kind kind = Kind::kExited;
  // The exit status or the signal's number.
  int code = 0;
  double seconds = 0;

  bool Succeeded() const { return kind == Kind::kExited && code == 0; }
  bool ByItself() const { return kind == Kind::kExited || kind == Kind::kSignalled; }
  // The signal that ended it, also where a shell reports that as 128 + n; otherwise 0.
  int Signal() const;
};

// "exit status 1", "timed out after 60 s".
std::string Describe(const Ending& ending, std::chrono::duration<double> timeout);

// Runs the command with an empty stdin and default signal handling, and returns when it and all
// its descendants are gone. A process that even SIGKILL cannot end, such as one stuck in a driver,
// is given up on after some seconds and keeps the locks. The callbacks run on the calling thread.
// kNotFound means that there is no such program that we may run.
absl::StatusOr<Ending> RunCommand(const Command& command);

}  // namespace tuner
