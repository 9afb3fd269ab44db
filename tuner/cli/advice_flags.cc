#include "tuner/cli/flags.h"

namespace tuner {

void AddAdviseCommand(CommandTable& table) {
  auto [command, arguments] =
      table.Add("advise", "Say what to try next, from source, a profile or a stored study",
                "tuner advise kernels/ OPPROF_001 matmul --lang zh", AdviseCommand);
  command.add_option("INPUT", arguments.inputs,
                     "Source folders or files, profiles, and the name of a stored study; or a "
                     "study file that has rounds");
  AddRepeatable(command, "--source", arguments.sources, "PATH", "Read this path only as source");
  AddRepeatable(command, "--profile", arguments.profiles, "PATH",
                "Read this path only as a profile");
  command.add_option("--study", arguments.study, "A stored study, even if a path has its name")
      ->type_name("NAME");
  AddCases(command, arguments.cases);
  command.add_option("--device", arguments.device_model, "Only the study's results on this model")
      ->type_name("MODEL");
  AddRepeatable(command, "--kernel", arguments.reader.kernels, "GLOB",
                "The kernels to judge, in a profile that has several");
  command
      .add_option("--active-steps", arguments.reader.active_steps,
                  "The steps that a profile recorded")
      ->check(Number(1));
  command.add_option("--lang", arguments.language, "English or Chinese")
      ->transform(CLI::IsMember({"en", "zh"}, CLI::ignore_case));
  AddRepeatable(command, "--rules", arguments.rule_files, "FILE",
                "A file of your own rules, which adds to or changes the built-in rules");
  AddRepeatable(command, "--fail-on", arguments.fail_on, "WHAT",
                "Exit with 1 on: found, by-hand, unparsed, a rule's id, or a gain such as 20%")
      ->delimiter(',');
  command.add_flag("--all", arguments.all, "List every bottleneck and every place");
}

}  // namespace tuner
