// `tuner`: reads the command line and runs one command.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <functional>
#include <memory>

#include "common/records/stamps.h"
#include "common/rpc/rpc.h"
#include "common/status/suggest.h"
#include "search/strategies/strategy.h"
#include "tuner/cli/commands.h"

namespace tuner {
namespace {

constexpr int kNoResult = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

// CLI11's own check reports its limits as numbers of 300 digits.
CLI::Validator Number(double least, double most = 1e9) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return fits ? "" : fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tuner " + Version());
    app_.footer(
        "Example:\n  tuner search cpu-matmul && tuner best matmul\n\n"
        "Exit status: 0 done, 1 no result, 2 bad input, 130 interrupted.");
    app_.require_subcommand(0, 1);
    AddInit();
    AddSearch();
    AddTry();
    AddSpace();
    AddInspect();
    AddBest();
    AddTrials();
    AddProfiles();
    AddStudies();
    AddReplay();
    AddRunnersCommand();
    AddKeys();
    AddServe();
    AddCopies();
  }

  absl::Status Run(int argc, char** argv) {
    common_.command_line.assign(argv, argv + argc);
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& asked) {
      app_.exit(asked);
      return absl::OkStatus();
    } catch (const CLI::ParseError& error) {
      return Refusal(error);
    }
    if (!run_) return BadInput("name a command\n{}", app_.help());
    return run_();
  }

 private:
  absl::Status Refusal(const CLI::ParseError& error) {
    if (const auto given = app_.get_subcommands(); !given.empty()) {
      return BadInput("{}; see `tuner {} --help`", error.what(), given[0]->get_name());
    }
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    const std::string& typed = common_.command_line.at(1);
    return BadInput("unknown command '{}'{} See `tuner --help`", typed,
                    DidYouMean(typed, names).empty() ? "." : DidYouMean(typed, names));
  }

  // The arguments live as long as the command line.
  template <typename Arguments>
  std::pair<CLI::App&, Arguments&> Add(const std::string& name, const std::string& purpose,
                                       const std::string& example,
                                       absl::Status (*run)(const CommonArguments&,
                                                           const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App& command = *app_.add_subcommand(name, purpose);
    command.footer("Example:\n  " + example);
    command
        .add_option("--db", common_.database,
                    "The database's folder or server (default: ./tuner.db)")
        ->envname("TUNER_DB")
        ->type_name("DIR|HOST:PORT");
    AddAccess(*command.add_option_group("Access", "For runners and a database server"));
    command.add_flag("--json", common_.json, "Print JSON");
    command.callback([=, this] { run_ = [=, this] { return run(common_, *arguments); }; });
    return {command, *arguments};
  }

  void AddAccess(CLI::App& group) {
    const auto add_file = [&](const char* flag, std::string& file, const char* variable,
                              const char* help) {
      group.add_option(flag, file, help)->envname(variable)->type_name("FILE")->take_last();
    };
    add_file("--token-file", common_.token_file, "TUNER_TOKEN_FILE", "Holds the token");
    add_file("--db-token-file", common_.database_token_file, "TUNER_DB_TOKEN_FILE",
             "Holds the database server's token, if it is another");
    add_file("--tls-ca", common_.tls_ca, "TUNER_TLS_CA", "Use TLS, and trust this certificate");
    group.add_flag("--insecure", common_.insecure, "Go beyond loopback without TLS");
  }

  static void AddStudyFile(CLI::App& command, std::string& file) {
    command.add_option("FILE", file, "A study file, its folder, or the name of a ready study")
        ->required();
  }

  static void AddStudyName(CLI::App& command, std::string& name) {
    command.add_option("NAME", name, "The study's name")->required();
  }

  // One value each time that it is given, so that it never swallows a positional argument.
  static CLI::Option* AddRepeatable(CLI::App& command, const std::string& flag,
                                    std::vector<std::string>& values, const std::string& type,
                                    const std::string& help) {
    return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
  }

  static void AddCases(CLI::App& command, std::vector<std::string>& cases) {
    AddRepeatable(command, "--case", cases, "CASE", "A case, by its name or some of its pairs");
  }

  static void AddRunners(CLI::App& command, RunnerArguments& runners) {
    CLI::Option* remote = AddRepeatable(command, "--runner", runners.addresses, "HOST:PORT",
                                        "Run trials there instead of in this process");
    command
        .add_option("--wait", runners.wait_seconds,
                    "Wait so long once no runner is left (default: 60; 5 for the first)")
        ->type_name("SECONDS")
        ->check(Number(0));
    command
        .add_option("--work-dir", runners.work_dir,
                    "Holds local builds (default: $TUNER_WORK_DIR, then ~/.cache/tuner)")
        ->type_name("DIR")
        ->excludes(remote);
    AddRepeatable(command, "--devices", runners.devices, "0,1",
                  "Local devices to use; on a CPU, slots that run side by side")
        ->delimiter(',')
        ->excludes(remote);
    command.add_flag("--allow-busy", runners.allow_busy, "Use local chips that others use")
        ->excludes(remote);
    command
        .add_flag("--allow-unhealthy", runners.allow_unhealthy,
                  "Use local chips whose health is not OK")
        ->excludes(remote);
    command
        .add_option("--jobs-per-device", runners.jobs_per_device,
                    "Jobs in flight on each local accelerator (default: 2 to 4, by the cores)")
        ->check(Number(1, 64))
        ->excludes(remote);
  }

  void AddInit() {
    auto [command, arguments] =
        Add("init", "Find the tuning sites in your source, and write a study for it",
            "tuner init catlass examples/00_basic_matmul", InitCommand);
    command.add_option("KIND", arguments.kind, "What the kernel is written in")
        ->transform(CLI::IsMember(InitKinds(), CLI::ignore_case))
        ->required();
    command.add_option("DIR", arguments.folder,
                       "Holds the source, and gets config.pb (default: .)");
    AddRepeatable(command, "--only", arguments.only, "PATH",
                  "Look for tuning sites in this file or folder alone");
  }

  void AddSearch() {
    auto [command, arguments] =
        Add("search", "Tune a study; the same command again resumes",
            "tuner search config.pb --trials 50 --case \"m=1024\"", SearchCommand);
    AddStudyFile(command, arguments.file);
    command.add_option("--strategy", arguments.strategy, "Default: the study's, or bayesian")
        ->transform(CLI::IsMember(StrategyNames(), CLI::ignore_case));
    command
        .add_option("--trials", arguments.trials, "Configurations per case, stored ones included")
        ->check(Number(1));
    command.add_option("--seed", arguments.seed, "Default: the study's, or 0")
        ->check(Number(0, 1e19));
    command.add_option("--seconds", arguments.seconds, "Stop proposing after this much wall time")
        ->check(Number(1e-3));
    command.add_option("--target-us", arguments.target_time_us, "Stop once a time is this low")
        ->check(Number(1e-6, 1e15));
    command
        .add_option("--without-gain", arguments.trials_without_gain,
                    "Stop after this many trials in a row find no new best")
        ->check(Number(1));
    AddCases(command, arguments.cases);
    AddRepeatable(command, "--retry", arguments.retry, "OUTCOME",
                  "Run stored trials with this outcome again, past the build cache")
        ->delimiter(',');
    command.add_flag("--no-warm-start", arguments.no_warm_start,
                     "Do not learn from other cases, devices and revisions");
    command.add_flag("--keep-no-slower", arguments.keep_no_slower,
                     "For coordinate: also keep a change that is no slower");
    AddRunners(command, arguments.runners);
    AddSlurm(command, arguments.runners);
  }

  static void AddSlurm(CLI::App& command, RunnerArguments& runners) {
    CLI::Option* slurm =
        command.add_option("--slurm", runners.slurm_jobs, "Submit so many runners as Slurm jobs")
            ->check(Number(1, 1000))
            ->excludes("--devices", "--work-dir");
    AddRepeatable(command, "--sbatch", runners.sbatch_options, "OPTION",
                  "An option for sbatch, as in --sbatch=--gres=gpu:1")
        ->needs(slurm);
    command
        .add_option("--slurm-dir", runners.slurm_dir,
                    "A folder that the nodes share (default: ~/.cache/tuner-slurm)")
        ->type_name("DIR")
        ->needs(slurm);
  }

  void AddTry() {
    auto [command, arguments] =
        Add("try", "Run and store one configuration, with its output shown",
            "tuner try config.pb tile_m=256 --label \"wider tile\"", TryCommand);
    AddStudyFile(command, arguments.file);
    command.add_option("name=value", arguments.values, "Parameters; the rest are the baseline's");
    AddCases(command, arguments.cases);
    command.add_option("--label", arguments.label, "Stored with the trial");
    command.add_flag("--keep,--keep-workspace", arguments.keep_workspace,
                     "Keep the workspace, and print its path");
    AddRunners(command, arguments.runners);
  }

  void AddSpace() {
    auto [command, arguments] =
        Add("space", "Check a study, count its configurations, and show what is left out",
            "tuner space config.pb", SpaceCommand);
    AddStudyFile(command, arguments.file);
    AddCases(command, arguments.cases);
    command
        .add_option("--device", arguments.device_model,
                    "Count for this model, such as Ascend910B3, instead of this host's device")
        ->type_name("MODEL");
  }

  void AddInspect() {
    auto [command, arguments] = Add(
        "inspect", "Read a profiler's folder or file, or saved output of `npu-smi info`",
        "tuner inspect OPPROF_20260129172950_PNLLYTYKBIKUXXWZ --kernel 'Matmul*'", InspectCommand);
    command.add_option("PATH", arguments.path, "The folder or file")->required();
    command.add_option("--format", arguments.format, "A reader's name (default: by the files)");
    AddRepeatable(command, "--kernel", arguments.kernels, "GLOB",
                  "The kernels of one call, whose times are summed; '*' is all");
    command.add_option("--active-steps", arguments.active_steps, "Steps recorded (default: 5)")
        ->check(Number(1));
    command.add_option("--skip-calls", arguments.skip_calls, "Leave out the first calls")
        ->check(Number(0));
  }

  void AddBest() {
    auto [command, arguments] = Add("best", "Print the best known configuration for a case",
                                    "tuner best matmul m=1024 n=1024 k=1024 --json", BestCommand);
    AddStudyName(command, arguments.study);
    command.add_option("name=value", arguments.case_values, "The case, unless there is only one");
    command.add_option("--device", arguments.device_model, "Needed where several are stored")
        ->type_name("MODEL");
    command.add_option("--study", arguments.study_file, "Judge staleness by these files on disk")
        ->type_name("FILE");
  }

  void AddTrials() {
    auto [command, arguments] =
        Add("trials", "List a study's trials, oldest first, or print one's log",
            "tuner trials matmul --outcome ok --fastest 10", TrialsCommand);
    AddStudyName(command, arguments.study);
    command.add_option("name=value", arguments.values, "Only with these case or parameter values");
    AddRepeatable(command, "--case", arguments.cases, "PAIRS", "Only on cases with these values");
    AddRepeatable(command, "--outcome", arguments.outcomes, "OUTCOME", "Only with this outcome")
        ->delimiter(',');
    AddRepeatable(command, "--purpose", arguments.purposes, "PURPOSE", "Only with this purpose")
        ->delimiter(',');
    command.add_option("--device", arguments.device_model, "Only on this model")
        ->type_name("MODEL");
    command.add_option("--revision", arguments.revision, "Only where the revision starts so");
    command.add_option("--label", arguments.label, "Only with this label");
    command.add_option("--fastest", arguments.fastest, "Only so many `ok` trials, fastest first")
        ->check(Number(1));
    command.add_flag("--csv", arguments.csv, "Print CSV")->excludes("--json");
    command.add_flag("--samples", arguments.samples, "Add each trial's samples")->needs("--json");
    command.add_option("--log", arguments.log, "Print what this trial's commands printed")
        ->type_name("ID");
  }

  void AddProfiles() {
    auto [command, arguments] = Add("profiles", "Write out the profiler files that were kept",
                                    "tuner profiles matmul --output profiles", ProfilesCommand);
    AddStudyName(command, arguments.study);
    command.add_option("--output", arguments.output, "Gets a folder for each trial")
        ->type_name("DIR")
        ->required();
    command.add_option("--trial", arguments.trial, "Only this trial's")->type_name("ID");
  }

  void AddStudies() {
    auto [command, arguments] =
        Add("studies", "List the studies in the database", "tuner studies", StudiesCommand);
    command.add_flag("--ready", arguments.ready, "List the studies that come with tuner instead");
  }

  void AddReplay() {
    auto [command, arguments] =
        Add("replay", "Score a strategy on a recorded space; runs nothing",
            "tuner replay gemm.json.gz --strategy random --trials 200 --seeds 30", ReplayCommand);
    command.add_option("SPACE", arguments.space, "A Kernel Tuner cache, gzipped or not")
        ->required();
    command.add_option("--strategy", arguments.strategy, "Default: bayesian")
        ->transform(CLI::IsMember(StrategyNames(), CLI::ignore_case));
    command.add_option("--trials", arguments.trials, "Configurations per run (default: 100)");
    command.add_option("--seeds", arguments.seeds, "Runs to average (default: 10)");
    command.add_option("--seed", arguments.first_seed, "The first run's seed (default: 0)")
        ->check(Number(0, 1e19));
    command.add_option("--noise", arguments.noise, "Of each timing: 0.03 is 3% (default: 0)");
    command.add_option("--pending", arguments.pending, "Trials in flight at once (default: 1)");
    CLI::Option* history =
        command.add_option("--history", arguments.history, "Stands for an earlier search")
            ->allow_extra_args(false)
            ->type_name("SPACE");
    command
        .add_option("--history-trials", arguments.history_trials,
                    "Of each history, only what a search this long saw (default: all of it)")
        ->needs(history);
    command.add_flag("--shuffle-history", arguments.shuffle_history, "Make the history misleading")
        ->needs(history);
    command.add_option("--estimate", arguments.estimate, "A rough formula for the time")
        ->type_name("EXPRESSION");
    command.add_option("--constants", arguments.estimate_constants, "Its unknowns' first guesses")
        ->type_name("PAIRS");
    command.add_option("--threads", arguments.threads, "Seeds that run side by side (default: 1)");
  }

  void AddRunnersCommand() {
    auto [command, arguments] =
        Add("runners", "Show each runner's devices, health, jobs, version and disk",
            "tuner runners --runner 127.0.0.1:7070 --token-file keys/runner.token", RunnersCommand);
    AddRepeatable(command, "--runner", arguments.addresses, "HOST:PORT", "Default: this host");
  }

  void AddKeys() {
    auto [command, arguments] = Add("keys", "Make the tokens and the certificate for a fleet",
                                    "tuner keys keys --host npu-1.lab", KeysCommand);
    command.add_option("DIR", arguments.folder, "A new folder for them")->required();
    AddRepeatable(command, "--host", arguments.hosts, "HOST",
                  "A name or address that clients other than tuner will check");
  }

  void AddServe() {
    auto [command, arguments] =
        Add("serve", "Serve the database to a team",
            "tuner serve --listen 127.0.0.1:7071 --token-file keys/database.token", ServeCommand);
    AddListenFlags(command, arguments.listen);
    command
        .add_option("--read-only-token-file", arguments.read_only_token_file,
                    "Holds a second token, which may only ask")
        ->type_name("FILE");
  }

  void AddCopies() {
    const auto add = [&](const std::string& name, const char* purpose, auto run,
                         const char* place) {
      auto [command, arguments] = Add(name, purpose, "tuner " + name + " ../saved.db", run);
      command.add_option("OTHER", arguments.place, place)->required();
    };
    add("backup", "Copy the database, even while it is in use", BackupCommand,
        "A new folder, or an earlier backup to bring up to date");
    add("restore", "Fill a new database from a backup", RestoreCommand, "The backup's folder");
    add("merge", "Add another database's records; doing it twice changes nothing", MergeCommand,
        "The other database's folder or server");
  }

  CLI::App app_{"Finds the fastest correct configuration of a kernel, and remembers it.", "tuner"};
  CommonArguments common_;
  std::function<absl::Status()> run_;
};

}  // namespace
}  // namespace tuner

int main(int argc, char** argv) {
  // Safe at any moment: what was shown is synced, and keepers end the commands of a dead runner.
  // A search replaces this handler, to print the best so far.
  std::signal(SIGINT, [](int) { _exit(tuner::kInterrupted); });
  tuner::SilenceGrpcLog();
  absl::Status status;
  try {
    status = tuner::CommandLine().Run(argc, argv);
  } catch (const std::exception& error) {
    status = absl::InternalError(error.what());
  }
  if (std::fflush(stdout) != 0) status.Update(tuner::SystemError(errno, "writing the output"));
  if (status.ok()) return 0;
  std::fputs(("tuner: " + tuner::MessageOf(status) + "\n").c_str(), stderr);
  if (absl::IsCancelled(status)) return tuner::kInterrupted;
  const bool bad_input = absl::IsInvalidArgument(status) || absl::IsUnauthenticated(status);
  return bad_input ? tuner::kBadInput : tuner::kNoResult;
}
