// keys and runners: setting up a fleet, and looking at it.
#include "common/text/text.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/fleet/keys.h"

namespace tuner {
namespace {

constexpr double kBytesPerGibibyte = 1 << 30;

Json RunnerJson(const v1::DescribeReply& reply) {
  Json json;
  json["version"] = reply.version();
  json["work_bytes"] = reply.work_bytes();
  json["max_work_bytes"] = reply.max_work_bytes();
  json["free_disk_bytes"] = reply.free_disk_bytes();
  json["devices"] = Json::array();
  for (const v1::Device& device : reply.devices()) {
    Json& added = json["devices"].emplace_back();
    added["id"] = device.id();
    added["kind"] = device.kind();
    added["model"] = device.model();
    added["health"] = device.health();
    added["busy"] = device.busy();
    added["unusable_reason"] = device.unusable_reason();
    added["hardware"] = ToJson(FromWire(device.hardware()));
  }
  json["jobs"] = Json::array();
  for (const v1::DescribeReply::RunningJob& job : reply.jobs()) {
    json["jobs"].push_back(
        {{"device_id", job.device_id()}, {"owner", job.owner()}, {"seconds", job.seconds()}});
  }
  return json;
}

void PrintRunner(const std::string& name, const v1::DescribeReply& reply) {
  fmt::print("{}: version {}, work folder {:.1f} of {:.1f} GiB, {:.1f} GiB free on its disk\n",
             name, Printable(reply.version()), reply.work_bytes() / kBytesPerGibibyte,
             reply.max_work_bytes() / kBytesPerGibibyte,
             reply.free_disk_bytes() / kBytesPerGibibyte);
  std::vector<Row> rows = {{"device", "model", "health", "doing"}};
  for (const v1::Device& device : reply.devices()) {
    std::string doing = device.unusable_reason();
    for (const v1::DescribeReply::RunningJob& job : reply.jobs()) {
      if (job.device_id() != device.id()) continue;
      doing += fmt::format("{}{} for {}", doing.empty() ? "" : "; ", job.owner(),
                           FormatDuration(job.seconds()));
    }
    rows.push_back({device.id(), device.model(), device.health().empty() ? "-" : device.health(),
                    doing.empty() ? "idle" : doing});
  }
  PrintTable(rows, "  ");
}

}  // namespace

absl::Status RunnersCommand(const CommonArguments& common, const RunnerChoice& arguments) {
  ASSIGN_OR_RETURN(const auto replies, DescribeRunners(WithAccess(common, arguments)));
  absl::Status first_failure;
  for (const auto& [name, reply] : replies) {
    first_failure.Update(reply.status());
    if (common.json) {
      Json json = {{"runner", name}};
      json.update(reply.ok() ? RunnerJson(*reply) : Json{{"error", MessageOf(reply.status())}});
      PrintJson(json);
    } else if (reply.ok()) {
      PrintRunner(name, *reply);
    } else if (replies.size() > 1) {
      fmt::print("{}\n", MessageOf(reply.status()));
    }
  }
  return first_failure;
}

absl::Status KeysCommand(const CommonArguments& common, const KeysArguments& arguments) {
  ASSIGN_OR_RETURN(const KeyFiles files, MakeKeys(arguments.folder, arguments.hosts));
  if (common.json) {
    PrintJson({{"runner_token", files.runner_token},
               {"database_token", files.database_token},
               {"read_only_token", files.read_only_token},
               {"certificate", files.certificate},
               {"private_key", files.private_key}});
    return absl::OkStatus();
  }
  PrintTable(
      {{files.runner_token, "--token-file, for runners and whoever may run commands on them"},
       {files.database_token, "--db-token-file, for `tuner serve` and whoever may write"},
       {files.read_only_token, "--db-token-file, for whoever may only ask"},
       {files.certificate, "--tls-cert for the daemons, and --tls-ca for everyone"},
       {files.private_key, "--tls-key, for the daemons alone"}});
  return absl::OkStatus();
}

}  // namespace tuner
