// The commands of `tuner`: each calls its workflow and prints the summary. Results go to stdout and
// progress to stderr. The status decides the exit code: bad input or a wrong token is 2, kCancelled
// 130, any other 1.
#pragma once

#include "tuner/workflows/advise.h"
#include "tuner/workflows/answers.h"
#include "tuner/workflows/records.h"
#include "tuner/workflows/replay.h"
#include "tuner/workflows/reports.h"
#include "tuner/workflows/rounds.h"
#include "tuner/workflows/tuning.h"

namespace tuner {

// What every command may be given.
struct CommonArguments : Context {
  bool json = false;
};

struct TrialsArguments : TrialsOptions {
  bool csv = false;
  // The id of the trial whose log is wanted.
  std::optional<std::string> log;
};

struct StudiesArguments {
  // List the studies that ship with tuner instead.
  bool ready = false;
};

struct KeysArguments {
  std::string folder;
  std::vector<std::string> hosts;
};

template <typename Arguments>
using CliCommand = absl::Status(const CommonArguments& common, const Arguments& arguments);

CliCommand<InitOptions> InitCommand;
CliCommand<SpaceOptions> SpaceCommand;
CliCommand<TryOptions> TryCommand;
CliCommand<SearchRequest> SearchCommand;
CliCommand<InspectOptions> InspectCommand;
CliCommand<ReplayOptions> ReplayCommand;
CliCommand<JudgeOptions> JudgeCommand;
CliCommand<RollbackOptions> RollbackCommand;
CliCommand<std::string> RoundsCommand;
CliCommand<BestOptions> BestCommand;
CliCommand<PortfolioRequest> PortfolioCommand;
CliCommand<ExportRequest> ExportCommand;
CliCommand<ApplyOptions> ApplyCommand;
CliCommand<RecheckOptions> RecheckCommand;
CliCommand<ImportRequest> ImportCommand;
CliCommand<AdviseOptions> AdviseCommand;
CliCommand<ReportOptions> ReportCommand;
CliCommand<CompareOptions> CompareCommand;
CliCommand<TrialsArguments> TrialsCommand;
CliCommand<ProfilesOptions> ProfilesCommand;
CliCommand<StudiesArguments> StudiesCommand;
CliCommand<std::string> BackupCommand;
CliCommand<std::string> RestoreCommand;
CliCommand<std::string> MergeCommand;
CliCommand<std::string> RepairCommand;
CliCommand<DeleteOptions> DeleteCommand;
CliCommand<PruneOptions> PruneCommand;
CliCommand<RunnerChoice> RunnersCommand;
CliCommand<KeysArguments> KeysCommand;

}  // namespace tuner
