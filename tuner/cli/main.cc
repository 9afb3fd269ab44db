// `tuner`: reads the command line and runs one command.
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "common/records/stamps.h"
#include "common/rpc/rpc.h"
#include "common/status/suggest.h"
#include "tuner/cli/flags.h"
#include "tuner/cli/output.h"
#include "tuner/cli/progress.h"

namespace tuner {
namespace {

constexpr int kNoResult = 1;
constexpr int kBadInput = 2;
constexpr int kInterrupted = 130;

class CommandLine {
 public:
  CommandLine() {
    common_.notify = PrintNotice;
    common_.observe = [](const v1::Budget& budget) { return std::make_unique<Progress>(budget); };
    app_.set_version_flag("--version", "tuner " + Version());
    app_.footer(
        "Example:\n  tuner search cpu-matmul && tuner best matmul\n\n"
        "Exit status: 0 done, 1 no result, 2 bad input, 130 interrupted.");
    app_.require_subcommand(0, 1);
    AddTuningCommands(table_);
    AddRoundCommands(table_);
    AddProgramCommands(table_);
    AddAnswerCommands(table_);
    AddTeamCommands(table_);
    AddImportCommand(table_);
    AddAdviseCommand(table_);
    AddReportCommands(table_);
    AddDatabaseCommands(table_);
    AddDoctorCommand(table_);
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
    if (!table_.chosen()) return BadInput("name a command\n{}", app_.help());
    return table_.chosen()();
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

  CLI::App app_{"Finds the fastest correct configuration of a kernel, and remembers it.", "tuner"};
  CommonArguments common_;
  CommandTable table_{app_, common_};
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
