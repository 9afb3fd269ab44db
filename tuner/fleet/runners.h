// Getting hold of the runners that a command was told to use.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tuner/fleet/runner_client.h"

namespace tuner {

struct RunnerChoice {
  // HOST:PORT each. With none, a runner starts inside this process.
  std::vector<std::string> addresses;
  fs::path token_file;
  // Of the runner inside this process.
  RunnerOptions local;
  // How long to wait once no remote runner is left, or for the first one.
  std::optional<double> wait_seconds;
};

struct Runners {
  // Waits until at least one answers. One that refuses the token is an error.
  static absl::StatusOr<Runners> Connect(const RunnerChoice& choice,
                                         const std::function<void(const std::string&)>& notify);

  std::vector<std::unique_ptr<RunnerClient>> clients;
  // The devices of those that answered, each with its runner.
  std::vector<std::pair<RunnerClient*, v1::Device>> devices;
};

// Runs the study's toolchain command, if it has one, and gives its output. kUnavailable, with the
// command and its output, if it fails there.
absl::StatusOr<std::string> AskToolchain(RunnerClient& runner, const v1::Device& device,
                                         const Study& study, const RunnerClient::EventSink& sink);

// Each step's command, output and ending.
std::string LogOf(const v1::JobResult& result);
// The reason and the last step's part of the log, to show to the user.
std::string ExplainFailure(const v1::JobResult& result);

}  // namespace tuner
