// The flags of the commands that judge rewrites.
#include "tuner/cli/flags.h"

namespace tuner {
namespace {

void AddWorkingCopy(CLI::App& command, std::string& file) {
  command.add_option("FILE", file, "A study file, or its folder")->required();
}

void AddJudge(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "judge", "Check a rewrite, time it against the accepted source, and say whether to keep it",
      "tuner judge config.pb --label \"double buffering\" --tune 30", JudgeCommand);
  AddWorkingCopy(command, arguments.file);
  command.add_option("--label", arguments.label, "What the rewrite does");
  AddRepeatable(command, "--tries", arguments.tries, "RULE",
                "The rule of `tuner advise` that the rewrite follows. If the rewrite is rejected, "
                "the rule is not suggested again")
      ->delimiter(',');
  command
      .add_option("--tune", arguments.tune,
                  "Tune the rewrite first, with this many trials on each case")
      ->type_name("N")
      ->check(Number(1));
  command.add_flag("--keep-no-slower", arguments.keep_no_slower,
                   "Also keep a rewrite that gains nothing and loses nothing");
  command.add_flag("--restart", arguments.restart,
                   "Start the rounds again, with the files on disk as the new original");
  AddRunners(command, arguments.runners);
}

void AddRollback(CommandTable& table) {
  auto [command, arguments] =
      table.Add("rollback", "Put the accepted source back; your current files are stored first",
                "tuner rollback config.pb --to 3", RollbackCommand);
  AddWorkingCopy(command, arguments.file);
  command.add_option("--to", arguments.to, "Put back the source of this round instead")
      ->type_name("ROUND");
}

}  // namespace

void AddRoundCommands(CommandTable& table) {
  AddJudge(table);
  AddRollback(table);
  auto [command, file] = table.Add("rounds", "List the rewrites that were judged",
                                   "tuner rounds config.pb", RoundsCommand);
  AddWorkingCopy(command, file);
}

}  // namespace tuner
