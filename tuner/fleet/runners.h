// Getting hold of the runners that a command was told to use.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/fleet/runner_client.h"
#include "tuner/fleet/slurm.h"

namespace tuner {

struct RunnerChoice {
  // HOST:PORT each. With none, a runner starts inside this process.
  std::vector<std::string> addresses;
  fs::path token_file;
  ChannelOptions channel;
  // Runners to be submitted as jobs, beside those at `addresses`.
  SlurmOptions slurm;
  // As in the study.
  std::string device_kind;
  // Of the runner inside this process.
  RunnerOptions local;
  // How long to wait once no remote runner is left, or for the first one.
  std::optional<double> wait_seconds;
};

// What each runner says of itself, or why it cannot, with its name.
using RunnerDescriptions = std::vector<std::pair<std::string, absl::StatusOr<v1::DescribeReply>>>;
absl::StatusOr<RunnerDescriptions> DescribeRunners(const RunnerChoice& choice);

struct Runners {
  // Waits until at least one offers a device, unless Slurm is to supply some. One that
  // refuses the token is an error.
  static absl::StatusOr<Runners> Connect(const RunnerChoice& choice,
                                         const std::function<void(const std::string&)>& notify);

  std::vector<std::unique_ptr<RunnerClient>> clients;
  // The devices that the study can use, of those that answered, each with its runner.
  std::vector<std::pair<RunnerClient*, v1::Device>> devices;
  // What has been said about the devices that are left alone.
  std::set<std::string> notices;
  // Null unless it was chosen.
  std::unique_ptr<SlurmJobs> slurm;
};

// What a study can use of one runner.
struct Offer {
  std::vector<v1::Device> devices;
  // Why each of the other devices of that kind is left alone.
  std::vector<std::string> notices;
  // kUnavailable, with those reasons, if there is no device.
  absl::Status status;
};

// An empty `device_kind` is the runner's accelerators, or its CPU if it has none.
Offer ChooseDevices(const std::string& runner, const v1::DescribeReply& reply,
                    const std::string& device_kind);

// Runs the study's toolchain command, if it has one, and gives its output. kUnavailable, with the
// command and its output, if it fails there.
absl::StatusOr<std::string> AskToolchain(RunnerClient& runner, const v1::Device& device,
                                         const Study& study, const RunnerClient::EventSink& sink);

// Each step's command, output and ending.
std::string LogOf(const v1::JobResult& result);
// The reason and the last step's part of the log, to show to the user.
std::string ExplainFailure(const v1::JobResult& result);

}  // namespace tuner
