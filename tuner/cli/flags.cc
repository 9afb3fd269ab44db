#include "tuner/cli/flags.h"

#include <cstdlib>

namespace tuner {
namespace {

// Not CLI11's envname: every command shares `value`, and those that were not named would put the
// variable over the flag.
CLI::Option* AddWithVariable(CLI::App& command, const char* flag, std::string& value,
                             const char* variable, const char* help) {
  if (const char* set = std::getenv(variable); set != nullptr && *set != '\0') value = set;
  return command.add_option(flag, value, fmt::format("{} (default: ${})", help, variable));
}

}  // namespace

CLI::App& CommandTable::AddCommand(const std::string& name, const std::string& purpose,
                                   const std::string& example, std::function<absl::Status()> run) {
  CLI::App& command = *app_.add_subcommand(name, purpose);
  command.footer("Example:\n  " + example);
  AddWithVariable(command, "--db", common_.database, "TUNER_DB",
                  "The database's folder or server; ./tuner.db if none is named")
      ->type_name("DIR|HOST:PORT");
  AddAccess(*command.add_option_group("Access", "For runners and a database server"));
  command.add_flag("--json", common_.json, "Print JSON");
  command.callback([this, run = std::move(run)] { chosen_ = run; });
  return command;
}

void CommandTable::AddAccess(CLI::App& group) {
  const auto add_file = [&](const char* flag, std::string& file, const char* variable,
                            const char* help) {
    AddWithVariable(group, flag, file, variable, help)->type_name("FILE")->take_last();
  };
  add_file("--token-file", common_.token_file, "TUNER_TOKEN_FILE", "The file that holds the token");
  add_file("--db-token-file", common_.database_token_file, "TUNER_DB_TOKEN_FILE",
           "The file with the database server's token, if that differs from --token-file");
  add_file("--tls-ca", common_.tls_ca, "TUNER_TLS_CA", "Use TLS, and trust this certificate");
  group.add_flag("--insecure", common_.insecure, "Allow connections to other hosts without TLS");
}

CLI::Validator Number(double least, double most) {
  return {[=](const std::string& text) {
            double value = 0;
            const bool fits =
                CLI::detail::lexical_cast(text, value) && value >= least && value <= most;
            return fits ? "" : fmt::format("'{}' is not a number from {} to {}", text, least, most);
          },
          ""};
}

CLI::Option* AddRepeatable(CLI::App& command, const std::string& flag,
                           std::vector<std::string>& values, const std::string& type,
                           const std::string& help) {
  return command.add_option(flag, values, help)->allow_extra_args(false)->type_name(type);
}

void AddStudyFile(CLI::App& command, std::string& file) {
  command.add_option("FILE", file, "A study file, its folder, or the name of a ready study")
      ->required();
}

void AddStudyName(CLI::App& command, std::string& name) {
  command.add_option("NAME", name, "The study's name")->required();
}

void AddCases(CLI::App& command, std::vector<std::string>& cases) {
  AddRepeatable(command, "--case", cases, "CASE",
                "Only this case: its name, or some of its name=value pairs");
}

void AddRunners(CLI::App& command, RunnerChoice& runners) {
  CLI::Option* remote = AddRepeatable(command, "--runner", runners.addresses, "HOST:PORT",
                                      "Run the trials on this runner instead of on this host");
  command
      .add_option("--wait", runners.wait_seconds,
                  "How long to wait when no runner is reachable (default: 60, or 5 at the start)")
      ->type_name("SECONDS")
      ->check(Number(0));
  command
      .add_option("--work-dir", runners.local.work_dir,
                  "The folder for local builds (default: $TUNER_WORK_DIR, then ~/.cache/tuner)")
      ->type_name("DIR")
      ->excludes(remote);
  AddRepeatable(command, "--devices", runners.local.devices, "0,1",
                "The ids of the local devices to use. On a CPU, each id is a slot that runs one "
                "trial at a time")
      ->delimiter(',')
      ->excludes(remote);
  command
      .add_flag("--allow-busy", runners.local.allow_busy,
                "Also use local devices that other processes are using")
      ->excludes(remote);
  command
      .add_flag("--allow-unhealthy", runners.local.allow_unhealthy,
                "Also use local devices whose health is not OK")
      ->excludes(remote);
  command
      .add_option("--jobs-per-device", runners.local.jobs_per_device,
                  "How many jobs each local accelerator may have at once (default: enough for "
                  "--build-jobs)")
      ->check(Number(1, 64))
      ->excludes(remote);
  command
      .add_option("--build-jobs", runners.local.build_jobs,
                  "How many local builds and prepare steps run at once (default: from the cores "
                  "and the memory)")
      ->check(Number(1, 256))
      ->excludes(remote);
}

void AddReader(CLI::App& command, ReaderOptions& arguments) {
  command.add_option("--format", arguments.format,
                     "The profile's format, such as msprof_op (default: detected from the files)");
  AddRepeatable(command, "--kernel", arguments.kernels, "GLOB",
                "The kernels of one call, whose times are summed; '*' is all");
  command
      .add_option("--active-steps", arguments.active_steps,
                  "How many steps the profiler recorded (default: 5)")
      ->check(Number(1));
  command
      .add_option("--skip-calls", arguments.skip_calls, "Leave out this many calls at the start")
      ->check(Number(0));
}

}  // namespace tuner
