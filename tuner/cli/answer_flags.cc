// The flags of the commands that choose and ship configurations.
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/flags.h"

namespace tuner {
namespace {

void AddBest(CommandTable& table) {
  auto [command, arguments] =
      table.Add("best", "Print the best known configuration for a case",
                "tuner best matmul m=1024 n=1024 k=1024 --json", BestCommand);
  AddStudyName(command, arguments.study);
  command.add_option("name=value", arguments.case_values, "The case, unless there is only one");
  command.add_option("--device", arguments.device_model, "Needed where several are stored")
      ->type_name("MODEL");
  command.add_option("--study", arguments.study_file, "Judge staleness by these files on disk")
      ->type_name("FILE");
}

}  // namespace

void AddAnswerCommands(CommandTable& table) { AddBest(table); }

}  // namespace tuner
