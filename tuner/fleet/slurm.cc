#include "tuner/fleet/slurm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <cstdlib>

#include "common/files/install_folders.h"
#include "common/process/capture.h"
#include "common/process/command.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

constexpr auto kSlurmTimeout = std::chrono::seconds(60);
constexpr int kFalseStartsBorne = 3;
// A busy controller times out now and then, while its jobs run on.
constexpr int kFailedPollsBorne = 30;

// The runner's address after the job's latest start, or empty.
std::string AddressIn(const std::string& output) {
  const size_t start = output.rfind("tuner node ");
  std::string host;
  std::string port;
  const bool found =
      start != std::string::npos &&
      RE2::PartialMatch(output.substr(start),
                        R"((?s)^tuner node (\S+)\n.*listening on \S+:(\d+)\n)", &host, &port);
  return found ? host + ":" + port : "";
}

// Runs squeue or scancel, without the filters that variables such as SQUEUE_STATES would add.
absl::StatusOr<std::string> AskCluster(const std::string& tool, const std::string& cluster,
                                       const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {"env"};
  for (const auto& [name, value] : InheritedEnvironment()) {
    if (name.starts_with(absl::AsciiStrToUpper(tool) + "_")) command.push_back("--unset=" + name);
  }
  command.push_back(tool);
  if (!cluster.empty()) command.push_back("--clusters=" + cluster);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return CaptureOutput(command, kSlurmTimeout);
}

}  // namespace

absl::StatusOr<std::unique_ptr<SlurmJobs>> SlurmJobs::Prepare(const SlurmOptions& options) {
  auto slurm = std::make_unique<SlurmJobs>();
  slurm->options_ = options;
  slurm->name_ = "tuner-" + NewId().substr(0, 8);
  const char* home = std::getenv("HOME");
  if (options.folder.empty() && home == nullptr) return BadInput("--slurm needs --slurm-dir");
  const fs::path parent =
      fs::absolute(options.folder.empty() ? fs::path(home) / ".cache/tuner-slurm" : options.folder);
  RETURN_IF_ERROR(MakeFolders(parent));
  ASSIGN_OR_RETURN(slurm->keys_, MakeKeys(parent / slurm->name_, {}));
  slurm->folder_ = parent / slurm->name_;
  RETURN_IF_ERROR(WriteFileAtomically(slurm->folder_ / "job.sh", slurm->JobScript()));
  return slurm;
}

SlurmJobs::~SlurmJobs() {
  // If this fails, the runners exit by themselves.
  for (const auto& [cluster, ids] : IdsByCluster())
    AskCluster("scancel", cluster, ids).IgnoreError();
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

std::string SlurmJobs::JobScript() const {
  return fmt::format(R"sh(#!/bin/bash
node=$(scontrol show node "$SLURMD_NODENAME" | grep -oP 'NodeAddr=\K\S+')
echo "tuner node ${{node:=$SLURMD_NODENAME}}"
# Slurm names the GPUs that it grants, and says nothing if it grants none.
export CUDA_VISIBLE_DEVICES=${{CUDA_VISIBLE_DEVICES-}}
# A node's own name often resolves to loopback on the node itself.
case $node in localhost | 127.*) listen=$node ;; *) listen=0.0.0.0 ;; esac
exec {} --listen "$listen:0" --token-file {} --tls-cert {} --tls-key {} --idle-exit 120 \
  --work-dir "${{TUNER_WORK_DIR:-${{TMPDIR:-/tmp}}/tuner-$UID}}"
)sh",
                     ShellWord((FindInstallFolders().bin / "tuner-runner").native()),
                     ShellWord(keys_.runner_token.native()), ShellWord(keys_.certificate.native()),
                     ShellWord(keys_.private_key.native()));
}

std::string SlurmJobs::OutputOf(const std::string& job) const {
  return ReadFile(folder_ / (job + ".out")).value_or("");
}

absl::StatusOr<SlurmJobs::Job> SlurmJobs::Submit() const {
  std::vector<std::string> command = {"sbatch", "--requeue"};
  command.insert(command.end(), options_.sbatch_options.begin(), options_.sbatch_options.end());
  command.insert(command.end(), {"--parsable", "--job-name", name_, "--chdir", folder_, "--output",
                                 "%j.out", "--open-mode=truncate", folder_ / "job.sh"});
  const absl::StatusOr<std::string> reply = CaptureOutput(command, kSlurmTimeout);
  if (!reply.ok()) return BadInput("cannot submit a runner: {}", MessageOf(reply.status()));
  Job job;
  if (RE2::PartialMatch(*reply, R"((?m)^(\d+);?(\S*)$)", &job.id, &job.cluster)) return job;
  return BadInput("cannot submit a runner: sbatch gave no job id, but '{}'", OneLine(*reply));
}

std::map<std::string, std::vector<std::string>> SlurmJobs::IdsByCluster() const {
  std::map<std::string, std::vector<std::string>> ids;
  for (const auto& [job, state] : jobs_) ids[job.cluster].push_back(job.id);
  return ids;
}

absl::StatusOr<SlurmJobs::JobStates> SlurmJobs::ListJobs() const {
  JobStates listed;
  for (const auto& [cluster, ids] : IdsByCluster()) {
    ASSIGN_OR_RETURN(const std::string rows,
                     AskCluster("squeue", cluster,
                                {"--noheader", "--all", "--name", name_, "--format", "%i=%T"}));
    for (const absl::string_view row : absl::StrSplit(rows, '\n', absl::SkipWhitespace())) {
      const std::pair<std::string, std::string> id_and_state = absl::StrSplit(row, '=');
      listed[{cluster, id_and_state.first}] = id_and_state.second;
    }
  }
  return listed;
}

absl::StatusOr<SlurmJobs::State> SlurmJobs::Poll() {
  const absl::StatusOr<JobStates> listing = ListJobs();
  failed_polls_ = listing.ok() ? 0 : failed_polls_ + 1;
  if (failed_polls_ > kFailedPollsBorne) return listing.status();
  JobStates listed = listing.value_or(jobs_);
  State state;
  for (auto& [job, known] : jobs_) {
    const std::string now = listed.contains(job) ? absl::AsciiStrToLower(listed[job]) : "gone";
    if (std::exchange(known, now) != now) {
      state.news.push_back(fmt::format("Slurm job {} is {}", job.id, now));
    }
    const std::string output = OutputOf(job.id);
    const std::string address = AddressIn(output);
    if (now == "running" && !address.empty()) state.addresses.push_back(address);
    if (!address.empty()) false_starts_ = 0;
    if (now == "gone" && address.empty() && ++false_starts_ >= kFalseStartsBorne) {
      return Error(absl::StatusCode::kUnavailable,
                   "Slurm jobs keep ending before their runner is up. The nodes must see {} and "
                   "this install of tuner. Job {} printed: {}",
                   folder_.native(), job.id, output.empty() ? "nothing" : output);
    }
  }
  std::erase_if(jobs_, [](const auto& job) { return job.second == "gone"; });
  while (std::cmp_less(jobs_.size(), options_.jobs)) {
    ASSIGN_OR_RETURN(const Job job, Submit());
    jobs_[job] = "pending";
    state.news.push_back(fmt::format("submitted Slurm job {}", job.id));
  }
  state.expects_more = std::cmp_less(state.addresses.size(), options_.jobs);
  return state;
}

}  // namespace tuner
