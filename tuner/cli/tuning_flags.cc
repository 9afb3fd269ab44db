// The flags of the commands that set up and run a search.
#include <absl/strings/str_join.h>

#include "search/strategies/strategy.h"
#include "tuner/cli/flags.h"

namespace tuner {
namespace {

void AddInit(CommandTable& table) {
  auto [command, arguments] =
      table.Add("init", "Find the tuning sites in your source, and write a study for it",
                "tuner init catlass examples/00_basic_matmul", InitCommand);
  command.add_option("KIND", arguments.kind,
                     "What the kernel is written in: " + absl::StrJoin(InitKinds(), ", "));
  command.add_flag("--refresh", arguments.refresh,
                   "After a rewrite: find the sites again, and keep what you changed in the study");
  command.add_flag("--skill", arguments.skill, "Write the skill that guides a coding agent");
  command.add_option("DIR", arguments.folder,
                     "The source folder; config.pb is written there (default: .)");
  AddRepeatable(command, "--only", arguments.only, "PATH",
                "Look for tuning sites only in this file or folder");
  AddRepeatable(command, "--function", arguments.functions, "NAME",
                "Tune this function or kernel, in place of the one that init would choose");
  command
      .add_option("--device", arguments.device,
                  "Write the study for this device model, or for npu, gpu or cpu (default: "
                  "detected from the code)")
      ->type_name("MODEL");
}

void AddSlurm(CLI::App& command, RunnerChoice& runners) {
  CLI::Option* slurm =
      command.add_option("--slurm", runners.slurm.jobs, "Submit this many runners as Slurm jobs")
          ->check(Number(1, 1000))
          ->excludes("--devices", "--work-dir");
  AddRepeatable(command, "--sbatch", runners.slurm.sbatch_options, "OPTION",
                "An option for sbatch, as in --sbatch=--gres=gpu:1")
      ->needs(slurm);
  command
      .add_option("--slurm-dir", runners.slurm.folder,
                  "A folder that the nodes share (default: ~/.cache/tuner-slurm)")
      ->type_name("DIR")
      ->needs(slurm);
}

void AddSearch(CommandTable& table) {
  auto [command, arguments] =
      table.Add("search", "Tune a study; run the same command again to resume",
                "tuner search config.pb --trials 50 --case \"m=1024\"", SearchCommand);
  AddStudyFile(command, arguments.file);
  command
      .add_option(
          "--strategy", arguments.strategy,
          "How to choose the next configuration (default: the study's strategy, or bayesian)")
      ->transform(CLI::IsMember(StrategyNames(), CLI::ignore_case));
  command
      .add_option("--trials", arguments.trials,
                  "How many configurations to try on each case; stored trials count")
      ->check(Number(1));
  command
      .add_option("--total-trials", arguments.total_trials,
                  "One budget of trials for all cases, spent where the expected gain is largest")
      ->check(Number(1));
  command.add_option("--seed", arguments.seed, "The random seed (default: the study's seed, or 0)")
      ->check(Number(0, 1e19));
  command
      .add_option("--seconds", arguments.seconds,
                  "Stop after about this many seconds, including the confirmation")
      ->check(Number(1e-3));
  command
      .add_option("--target-us", arguments.target_time_us,
                  "Stop when a configuration takes this many microseconds or less")
      ->check(Number(1e-6, 1e15));
  command
      .add_option("--without-gain", arguments.trials_without_gain,
                  "Stop after this many trials in a row gain less than 1%")
      ->check(Number(1));
  AddCases(command, arguments.cases);
  AddRepeatable(command, "--retry", arguments.retry, "OUTCOME",
                "Run the stored trials with this outcome again, without the build cache")
      ->delimiter(',');
  command.add_flag("--no-warm-start", arguments.no_warm_start,
                   "Do not learn from other cases, devices and revisions");
  command.add_flag("--keep-no-slower", arguments.keep_no_slower,
                   "With --strategy coordinate: also keep a change that is no slower");
  AddRunners(command, arguments.runners);
  AddSlurm(command, arguments.runners);
}

void AddTry(CommandTable& table) {
  auto [command, arguments] =
      table.Add("try", "Run one configuration, show its output, and store the trial",
                "tuner try config.pb tile_m=256 --label \"wider tile\"", TryCommand);
  AddStudyFile(command, arguments.file);
  command.add_option("name=value", arguments.values,
                     "Parameter values; the other parameters keep the baseline's values");
  AddCases(command, arguments.cases);
  command.add_option("--label", arguments.label, "A note to store with the trial");
  command.add_flag("--keep,--keep-workspace", arguments.keep_workspace,
                   "Keep the workspace, and print its path");
  AddRunners(command, arguments.runners);
}

void AddSpace(CommandTable& table) {
  auto [command, arguments] =
      table.Add("space", "Check a study, count its configurations, and show what is left out",
                "tuner space config.pb", SpaceCommand);
  AddStudyFile(command, arguments.file);
  AddCases(command, arguments.cases);
  command
      .add_option("--device", arguments.device_model,
                  "Count for this device model, such as Ascend910B3, instead of this host's device")
      ->type_name("MODEL");
}

void AddInspect(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "inspect", "Read a profiler's folder or file, or saved output of `npu-smi info`",
      "tuner inspect OPPROF_20260129172950_PNLLYTYKBIKUXXWZ --kernel 'Matmul*'", InspectCommand);
  command.add_option("PATH", arguments.path, "The folder or file")->required();
  AddReader(command, arguments.reader);
}

void AddReplay(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "replay", "Score a strategy on recorded spaces, without running a kernel",
      "tuner replay gemm.json.gz --strategy random --trials 200 --seeds 30", ReplayCommand);
  command
      .add_option("SPACE", arguments.spaces,
                  "Kernel Tuner caches of one kernel, gzipped or not. Each file is one case")
      ->required();
  command.add_option("--strategy", arguments.strategy, "The strategy to score (default: bayesian)")
      ->transform(CLI::IsMember(StrategyNames(), CLI::ignore_case));
  command.add_option("--trials", arguments.trials, "Configurations per case (default: 100)");
  command.add_option("--total-trials", arguments.total_trials,
                     "One budget of trials for all cases");
  command.add_option("--seeds", arguments.seeds, "Runs to average (default: 10)");
  command.add_option("--seed", arguments.first_seed, "The first run's seed (default: 0)")
      ->check(Number(0, 1e19));
  command.add_option("--noise", arguments.noise,
                     "The random error of each timing; 0.03 is 3% (default: 0)");
  command.add_option("--pending", arguments.pending,
                     "How many trials run at once (default: 1, and one for each build job)");
  AddRepeatable(command, "--run-time", arguments.run_time, "NAME",
                "A parameter that needs no build")
      ->delimiter(',');
  command.add_option("--build-seconds", arguments.build_seconds,
                     "Seconds that a build takes on the simulated clock (default: 0)");
  command.add_option("--trial-seconds", arguments.trial_seconds,
                     "Seconds that a timing takes on the simulated clock (default: 0)");
  command.add_option("--build-jobs", arguments.build_jobs,
                     "How many simulated builds run at once (default: 1)");
  command.add_flag("--ignore-seconds", arguments.ignore_seconds,
                   "Ignore how long a trial takes when choosing it");
  command.add_flag("--no-warm-start", arguments.cases_apart, "Do not learn from the other cases");
  command
      .add_option("--shuffle", arguments.shuffled,
                  "Add a case whose times are shuffled, to mislead the search")
      ->allow_extra_args(false)
      ->type_name("SPACE");
  command
      .add_option("--untuned", arguments.untuned,
                  "A case that gets no trial, and is answered as `best` would")
      ->allow_extra_args(false)
      ->type_name("SPACE");
  CLI::Option* history = command
                             .add_option("--history", arguments.history,
                                         "A recorded space to use as an earlier search")
                             ->allow_extra_args(false)
                             ->type_name("SPACE");
  command
      .add_option(
          "--history-trials", arguments.history_trials,
          "Use only the trials that a search of this length sees in each history (default: all)")
      ->needs(history);
  command
      .add_flag("--shuffle-history", arguments.shuffle_history,
                "Shuffle the history's times, to mislead the search")
      ->needs(history);
  command.add_option("--estimate", arguments.estimate, "A rough formula for the time")
      ->type_name("EXPRESSION");
  command
      .add_option("--constants", arguments.estimate_constants,
                  "First guesses for the constants in --estimate")
      ->type_name("PAIRS");
  command.add_option("--threads", arguments.threads, "How many seeds run at once (default: 1)");
}

}  // namespace

void AddTuningCommands(CommandTable& table) {
  AddInit(table);
  AddSpace(table);
  AddTry(table);
  AddSearch(table);
  AddInspect(table);
  AddReplay(table);
}

}  // namespace tuner
