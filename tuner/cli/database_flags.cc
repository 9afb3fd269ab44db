// The flags of the commands that list, copy, tidy and serve a database, and show the fleet.
#include "tuner/cli/flags.h"
#include "tuner/serve/serve.h"

namespace tuner {
namespace {

void AddTrials(CommandTable& table) {
  auto [command, arguments] =
      table.Add("trials", "List a study's trials, oldest first, or print one's log",
                "tuner trials matmul --outcome ok --fastest 10", TrialsCommand);
  AddStudyName(command, arguments.study);
  command.add_option("name=value", arguments.values,
                     "Only trials with these case or parameter values");
  AddRepeatable(command, "--case", arguments.cases, "PAIRS",
                "Only trials on cases with these values");
  AddRepeatable(command, "--outcome", arguments.outcomes, "OUTCOME",
                "Only trials with this outcome")
      ->delimiter(',');
  AddRepeatable(command, "--purpose", arguments.purposes, "PURPOSE",
                "Only trials with this purpose")
      ->delimiter(',');
  command.add_option("--device", arguments.device_model, "Only trials on this device model")
      ->type_name("MODEL");
  command.add_option("--revision", arguments.revision,
                     "Only trials whose revision starts with this text");
  command.add_option("--label", arguments.label, "Only trials with this label");
  command.add_option("--fastest", arguments.fastest, "Only this many `ok` trials, fastest first")
      ->check(Number(1));
  command.add_flag("--csv", arguments.csv, "Print CSV")->excludes("--json");
  command.add_flag("--samples", arguments.samples, "Add each trial's samples")->needs("--json");
  command.add_option("--log", arguments.log, "Print what this trial's commands printed")
      ->type_name("ID");
}

void AddProfiles(CommandTable& table) {
  auto [command, arguments] = table.Add("profiles", "Write out the profiler files that were kept",
                                        "tuner profiles matmul --output profiles", ProfilesCommand);
  AddStudyName(command, arguments.study);
  command
      .add_option("--output", arguments.output,
                  "The folder to write to; each trial gets a folder in it")
      ->type_name("DIR")
      ->required();
  command.add_option("--trial", arguments.trial, "Only the files of this trial")->type_name("ID");
}

void AddStudies(CommandTable& table) {
  auto [command, arguments] =
      table.Add("studies", "List the studies in the database", "tuner studies", StudiesCommand);
  command.add_flag("--ready", arguments.ready, "List the studies that come with tuner instead");
}

void AddCopies(CommandTable& table) {
  const auto add = [&](const std::string& name, const char* purpose, auto run, const char* place) {
    auto [command, arguments] = table.Add(name, purpose, "tuner " + name + " ../saved.db", run);
    command.add_option("DIR", arguments, place)->required();
  };
  add("backup", "Copy the database, even while it is in use", BackupCommand,
      "A new folder, or an earlier backup to bring up to date");
  add("restore", "Fill a new database from a backup", RestoreCommand, "The backup's folder");
  add("merge", "Add another database's records; doing it twice changes nothing", MergeCommand,
      "The other database's folder or server");
  add("repair", "Copy the readable records of a damaged database to another folder", RepairCommand,
      "A new folder, or an earlier backup to add to");
}

void AddDelete(CommandTable& table) {
  auto [command, arguments] =
      table.Add("delete", "Remove a study and all its trials; this cannot be undone",
                "tuner delete matmul --dry-run", DeleteCommand);
  AddStudyName(command, arguments.study);
  command.add_flag("--dry-run", arguments.dry_run,
                   "Show what would be removed, and remove nothing");
}

void AddPrune(CommandTable& table) {
  auto [command, arguments] =
      table.Add("prune", "Remove the logs and profiler files of old trials; the trials stay",
                "tuner prune --older-than 30 --dry-run", PruneCommand);
  command.add_option("NAME", arguments.study, "The study's name (default: every study)");
  command
      .add_option("--older-than", arguments.days,
                  "Prune trials that ended more than this many days ago")
      ->type_name("DAYS")
      ->check(Number(0, 1e5))
      ->required();
  command.add_flag("--keep-logs", arguments.keep_logs, "Remove profiler files only");
  command.add_flag("--keep-profiles", arguments.keep_profiles, "Remove logs only")
      ->excludes("--keep-logs");
  command.add_flag("--dry-run", arguments.dry_run,
                   "Show what would be removed, and remove nothing");
}

void AddServe(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "serve", "Serve the database to a team",
      "tuner serve --listen 127.0.0.1:7071 --token-file keys/database.token",
      +[](const CommonArguments& common, const ServeRequest& request) {
        return Serve(common, request);
      });
  AddListenFlags(command, arguments.listen);
  command.get_option("--listen")->required(false);
  CLI::Option* http = command
                          .add_option("--http", arguments.http_address,
                                      "Where to serve the page, JSON and metrics. Without "
                                      "--listen, it only reads the folder")
                          ->type_name("HOST:PORT");
  CLI::Option* runner_token = command
                                  .add_option("--runner-token-file", arguments.runner_token_file,
                                              "The file with the token for --runner")
                                  ->type_name("FILE");
  AddRepeatable(command, "--runner", arguments.runners.addresses, "HOST:PORT",
                "Show this runner on the page, even if no search uses it")
      ->needs(http)
      ->needs(runner_token);
  command
      .add_option("--read-only-token-file", arguments.read_only_token_file,
                  "The file with a second token, which can only read")
      ->type_name("FILE");
}

void AddKeys(CommandTable& table) {
  auto [command, arguments] = table.Add("keys", "Make the tokens and the certificate for a fleet",
                                        "tuner keys keys --host npu-1.lab", KeysCommand);
  command.add_option("DIR", arguments.folder, "A new folder for the tokens and the certificate")
      ->required();
  AddRepeatable(command, "--host", arguments.hosts, "HOST",
                "A name or address that clients other than tuner will check");
}

void AddRunnersCommand(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "runners", "Show each runner's devices, health, jobs, version and disk",
      "tuner runners --runner 127.0.0.1:7070 --token-file keys/runner.token", RunnersCommand);
  AddRepeatable(command, "--runner", arguments.addresses, "HOST:PORT",
                "The runner to ask (default: this host)");
}

}  // namespace

void AddDatabaseCommands(CommandTable& table) {
  AddTrials(table);
  AddProfiles(table);
  AddStudies(table);
  AddCopies(table);
  AddDelete(table);
  AddPrune(table);
  AddServe(table);
  AddKeys(table);
  AddRunnersCommand(table);
}

}  // namespace tuner
