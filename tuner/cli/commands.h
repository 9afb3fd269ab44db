// The commands of `tuner`, each with its arguments. Results go to stdout and progress to stderr.
// The status decides the exit code: bad input or a wrong token is 2, kCancelled 130, any other 1.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/rpc/listen_options.h"
#include "common/status/status.h"
#include "tuner/replay/replay.h"

namespace tuner {

// What every command may be given.
struct CommonArguments {
  std::string database = "tuner.db";
  bool json = false;
  // For runners, and for a database server unless it has its own.
  std::string token_file;
  std::string database_token_file;
  std::string tls_ca;
  bool insecure = false;
  // The whole command line, for the record.
  std::vector<std::string> command_line;
};

// Where trials run.
struct RunnerArguments {
  std::vector<std::string> addresses;
  std::optional<double> wait_seconds;
  std::string work_dir;
  std::vector<std::string> devices;
  bool allow_busy = false;
  bool allow_unhealthy = false;
  uint32_t jobs_per_device = 0;
  int slurm_jobs = 0;
  std::vector<std::string> sbatch_options;
  std::string slurm_dir;
};

struct InitArguments {
  // One of InitKinds().
  std::string kind;
  std::string folder = ".";
  // Tuning sites are looked for in these files and folders alone, if there are any.
  std::vector<std::string> only;
};
std::vector<std::string> InitKinds();
absl::Status InitCommand(const CommonArguments& common, const InitArguments& arguments);

struct SearchArguments {
  std::string file;
  std::optional<std::string> strategy;
  std::optional<uint32_t> trials;
  std::optional<uint64_t> seed;
  std::optional<double> seconds;
  std::optional<double> target_time_us;
  std::optional<uint32_t> trials_without_gain;
  std::vector<std::string> cases;
  std::vector<std::string> retry;
  bool no_warm_start = false;
  bool keep_no_slower = false;
  RunnerArguments runners;
};
absl::Status SearchCommand(const CommonArguments& common, const SearchArguments& arguments);

struct TryArguments {
  std::string file;
  std::vector<std::string> values;
  std::vector<std::string> cases;
  std::string label;
  bool keep_workspace = false;
  RunnerArguments runners;
};
absl::Status TryCommand(const CommonArguments& common, const TryArguments& arguments);

struct SpaceArguments {
  std::string file;
  std::string device_model;
  std::vector<std::string> cases;
};
absl::Status SpaceCommand(const CommonArguments& common, const SpaceArguments& arguments);

absl::Status ReplayCommand(const CommonArguments& common, const ReplayOptions& arguments);

struct InspectArguments {
  std::string path;
  // As in a study's reader.
  std::string format;
  std::vector<std::string> kernels;
  std::optional<uint32_t> active_steps;
  uint32_t skip_calls = 0;
};
absl::Status InspectCommand(const CommonArguments& common, const InspectArguments& arguments);

struct TrialsArguments {
  std::string study;
  // Pairs that the case or the configuration must hold.
  std::vector<std::string> values;
  std::vector<std::string> cases;
  std::vector<std::string> outcomes;
  std::vector<std::string> purposes;
  std::string device_model;
  std::string revision;
  std::optional<std::string> label;
  std::optional<size_t> fastest;
  bool csv = false;
  bool samples = false;
  // The id of the trial whose log is wanted.
  std::optional<std::string> log;
};
absl::Status TrialsCommand(const CommonArguments& common, const TrialsArguments& arguments);

struct ProfilesArguments {
  std::string study;
  std::string output;
  std::string trial;
};
absl::Status ProfilesCommand(const CommonArguments& common, const ProfilesArguments& arguments);

struct StudiesArguments {
  // List the studies that ship with tuner instead.
  bool ready = false;
};
absl::Status StudiesCommand(const CommonArguments& common, const StudiesArguments& arguments);

absl::Status RunnersCommand(const CommonArguments& common, const RunnerArguments& arguments);

struct KeysArguments {
  std::string folder;
  std::vector<std::string> hosts;
};
absl::Status KeysCommand(const CommonArguments& common, const KeysArguments& arguments);

struct ServeArguments {
  ListenOptions listen;
  std::string read_only_token_file;
};
absl::Status ServeCommand(const CommonArguments& common, const ServeArguments& arguments);

struct CopyArguments {
  // The other database.
  std::string place;
};
absl::Status BackupCommand(const CommonArguments& common, const CopyArguments& arguments);
absl::Status RestoreCommand(const CommonArguments& common, const CopyArguments& arguments);
absl::Status MergeCommand(const CommonArguments& common, const CopyArguments& arguments);

struct DeleteArguments {
  std::string study;
  bool dry_run = false;
};
absl::Status DeleteCommand(const CommonArguments& common, const DeleteArguments& arguments);

struct PruneArguments {
  // Empty is every study.
  std::string study;
  double days = 0;
  bool keep_logs = false;
  bool keep_profiles = false;
  bool dry_run = false;
};
absl::Status PruneCommand(const CommonArguments& common, const PruneArguments& arguments);

}  // namespace tuner
