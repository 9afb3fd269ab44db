#include "tuner/fleet/runners.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>
#include <thread>

#include "common/files/hash.h"
#include "common/rpc/token.h"
#include "common/text/text.h"

namespace tuner {
namespace {

// Long enough for a runner that was started a moment ago, short enough for a mistyped address.
constexpr double kFirstWaitSeconds = 5;
constexpr auto kRetryPause = std::chrono::milliseconds(250);
constexpr size_t kLongestToolchain = 1024;

// The first runner that did not answer, and the first that had no device.
struct Shortfall {
  absl::Status unreachable;
  absl::Status lacking;
};

// Adds the devices of those that answer.
absl::StatusOr<Shortfall> AskEach(Runners& runners, const std::string& device_kind,
                                  const std::function<void(const std::string&)>& notify) {
  Shortfall shortfall;
  for (const auto& client : runners.clients) {
    const absl::StatusOr<v1::DescribeReply> reply = client->Describe();
    if (absl::IsUnavailable(reply.status())) {
      shortfall.unreachable.Update(reply.status());
      continue;
    }
    RETURN_IF_ERROR(reply.status());
    const Offer offer = ChooseDevices(client->name(), *reply, device_kind);
    shortfall.lacking.Update(offer.status);
    if (!offer.status.ok()) continue;
    for (const v1::Device& device : offer.devices) {
      runners.devices.emplace_back(client.get(), device);
    }
    for (const std::string& notice : offer.notices) {
      if (runners.notices.insert(notice).second) notify(notice);
    }
  }
  return shortfall;
}

std::string LogOf(const v1::StepResult& step) {
  const bool ends_line = step.output().empty() || step.output().ends_with('\n');
  return fmt::format("== {}: {}\n{}{}== {} after {:.2f} s\n", step.name(), step.command(),
                     step.output(), ends_line ? "" : "\n", step.ending(), step.seconds());
}

// A client for each address, or else for a runner inside this process.
absl::StatusOr<std::vector<std::unique_ptr<RunnerClient>>> MakeRunnerClients(
    const RunnerChoice& choice) {
  std::vector<std::unique_ptr<RunnerClient>> clients;
  if (choice.addresses.empty()) {
    RunnerOptions options = choice.local;
    options.device_kind = choice.device_kind;
    ASSIGN_OR_RETURN(clients.emplace_back(), RunnerClient::StartLocal(options));
    return clients;
  }
  if (choice.token_file.empty()) return BadInput("--runner needs --token-file");
  ASSIGN_OR_RETURN(const std::string token, ReadTokenFile(choice.token_file));
  std::set<std::string> seen;
  for (const std::string& address : choice.addresses) {
    if (!seen.insert(address).second) continue;
    ASSIGN_OR_RETURN(clients.emplace_back(),
                     RunnerClient::ForAddress(address, token, choice.channel));
  }
  return clients;
}

}  // namespace

absl::StatusOr<RunnerDescriptions> DescribeRunners(const RunnerChoice& choice) {
  ASSIGN_OR_RETURN(const auto clients, MakeRunnerClients(choice));
  RunnerDescriptions replies(clients.size());
  std::vector<std::jthread> calls;
  for (size_t i = 0; i < clients.size(); ++i) {
    calls.emplace_back([&, i] { replies[i] = {clients[i]->name(), clients[i]->Describe()}; });
  }
  calls.clear();
  return replies;
}

absl::StatusOr<Runners> Runners::Connect(const RunnerChoice& choice,
                                         const std::function<void(const std::string&)>& notify) {
  Runners runners;
  if (choice.slurm.jobs > 0) {
    ASSIGN_OR_RETURN(runners.slurm, SlurmJobs::Prepare(choice.slurm));
    if (choice.addresses.empty()) return runners;
  }
  ASSIGN_OR_RETURN(runners.clients, MakeRunnerClients(choice));
  const double wait_seconds = choice.wait_seconds.value_or(kFirstWaitSeconds);
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::duration<double>(wait_seconds);
  for (bool first = true;; first = false) {
    ASSIGN_OR_RETURN(const Shortfall shortfall, AskEach(runners, choice.device_kind, notify));
    if (!runners.devices.empty() || runners.slurm) return runners;
    if (shortfall.unreachable.ok()) return shortfall.lacking;
    if (std::chrono::steady_clock::now() >= deadline) return shortfall.unreachable;
    if (first && wait_seconds > kFirstWaitSeconds) {
      notify(fmt::format("{}; waiting up to {} s", MessageOf(shortfall.unreachable), wait_seconds));
    }
    std::this_thread::sleep_for(kRetryPause);
  }
}

Offer ChooseDevices(const std::string& runner, const v1::DescribeReply& reply,
                    const std::string& device_kind) {
  const auto kind_of = [](const v1::Device& one) {
    return one.kind().empty() ? "cpu" : one.kind();
  };
  const bool has_accelerator = std::ranges::any_of(reply.devices(), [&](const v1::Device& one) {
    return kind_of(one) != "cpu" && !one.id().empty();
  });
  Offer offer;
  for (const v1::Device& device : reply.devices()) {
    const std::string kind = kind_of(device);
    if (device_kind.empty() ? has_accelerator && kind == "cpu" : kind != device_kind) continue;
    if (device.unusable_reason().empty()) {
      offer.devices.push_back(device);
      continue;
    }
    const std::string what =
        device.id().empty()
            ? fmt::format("cannot list its {}s", absl::AsciiStrToUpper(kind))
            : fmt::format("leaves device {} ({}) alone", device.id(), device.model());
    offer.notices.push_back(
        fmt::format("runner {} {}: {}", runner, what, device.unusable_reason()));
  }
  if (!offer.devices.empty()) return offer;
  std::string message = fmt::format("runner {} has no device that can be used", runner);
  if (offer.notices.empty() && !device_kind.empty()) {
    message = fmt::format("the study's device_kind is \"{}\", and runner {} has no {}", device_kind,
                          runner, absl::AsciiStrToUpper(device_kind));
    if (device_kind != "cpu") {
      message += fmt::format(": {} is not on its PATH, or lists none",
                             device_kind == "npu" ? "npu-smi" : "nvidia-smi");
    }
  }
  for (const std::string& notice : offer.notices) message += "\n" + notice;
  offer.status = absl::UnavailableError(message);
  return offer;
}

absl::StatusOr<std::string> AskToolchain(RunnerClient& runner, const v1::Device& device,
                                         const Study& study, const RunnerClient::EventSink& sink) {
  if (!study.settings.has_toolchain()) return "";
  Work work = ToolchainWork(study);
  work.job.set_device_id(device.id());
  ASSIGN_OR_RETURN(const JobReport report, runner.Run(work, study.source, sink, {}));
  if (report.result.outcome() != v1::OUTCOME_OK) {
    return Error(absl::StatusCode::kUnavailable, "runner {}: the toolchain command failed: {}",
                 runner.name(), ExplainFailure(report.result));
  }
  std::string output = report.result.steps().rbegin()->output();
  absl::StripAsciiWhitespace(&output);
  if (output.size() > kLongestToolchain) {
    output = output.substr(0, kLongestToolchain) + "... " + HashOf(output);
  }
  return ValidUtf8(output);
}

std::string LogOf(const v1::JobResult& result) {
  std::string log;
  for (const v1::StepResult& step : result.steps()) log += LogOf(step);
  return log;
}

std::string ExplainFailure(const v1::JobResult& result) {
  if (result.steps().empty()) return result.reason();
  const std::string log = LogOf(*result.steps().rbegin());
  return result.reason() + "\n" + log.substr(0, log.size() - 1);
}

}  // namespace tuner
