// tuner-runner: the daemon that builds, checks and measures for `tuner search --runner`.

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "common/process/output.h"
#include "common/records/stamps.h"
#include "common/rpc/daemon.h"
#include "common/rpc/token.h"
#include "common/text/text.h"
#include "runners/daemon/runner_server.h"

namespace tuner {
namespace {

constexpr int kBadInput = 2;
constexpr auto kWatchInterval = std::chrono::milliseconds(100);
constexpr double kBytesPerGibibyte = 1 << 30;

constexpr const char* kExample = R"(Example:
  tuner keys keys
  tuner-runner --listen 127.0.0.1:7070 --token-file keys/runner.token &
  tuner search config.pb --runner 127.0.0.1:7070 --token-file keys/runner.token)";

int Refuse(const std::string& why) {
  std::fputs(fmt::format("tuner-runner: {}\n", OneLine(why)).c_str(), stderr);
  return kBadInput;
}

// SIGTERM lets the running jobs finish; SIGINT, or a second signal, ends them.
void AwaitEnd(RunnerServer& server, double idle_exit_seconds) {
  int received = 0;
  while ((received = AwaitStopSignal(kWatchInterval)) == 0) {
    if (idle_exit_seconds > 0 && server.IdleTime().count() > idle_exit_seconds) {
      return LogLine(fmt::format("nobody has called for {} s", idle_exit_seconds));
    }
  }
  if (received != SIGTERM) return;
  server.Drain();
  LogLine("draining");
  while (server.IdleTime().count() == 0 && AwaitStopSignal(kWatchInterval) == 0) {
  }
}

int Serve(const RunnerOptions& options, double idle_exit_seconds) {
  BecomeDaemon();
  const absl::StatusOr<std::unique_ptr<RunnerServer>> server = RunnerServer::Start(options);
  if (!server.ok()) return Refuse(MessageOf(server.status()));
  Announce(options.listen, (*server)->port());
  AwaitEnd(**server, idle_exit_seconds);
  LogLine("stopping");
  return 0;
}

int Main(int count, char** arguments) {
  RunnerOptions options{.log = LogLine};
  std::string token_file;
  double idle_exit_seconds = 0;
  double max_work_gib = static_cast<double>(options.max_work_bytes) / kBytesPerGibibyte;

  CLI::App app("Builds, checks and measures kernels for `tuner search --runner`.", "tuner-runner");
  app.footer(kExample);
  app.set_version_flag("--version", "tuner-runner " + Version());
  AddListenFlags(app, options.listen);
  app.add_option("--token-file", token_file, "The file with the token that every call must give")
      ->option_text("FILE")
      ->required();
  app.add_option(
         "--work-dir", options.work_dir,
         "The folder for sources and builds (default: $TUNER_WORK_DIR, then ~/.cache/tuner)")
      ->option_text("DIR");
  app.add_option("--max-work-gib", max_work_gib, "The work folder's size limit (default: 10)")
      ->option_text("GIB");
  app.add_option("--devices", options.devices,
                 "The ids of the accelerators to offer (default: all). On a host without any, each "
                 "id is a CPU slot")
      ->option_text("ID,...")
      ->delimiter(',');
  app.add_flag("--allow-busy", options.allow_busy, "Also offer devices that other processes use");
  app.add_flag("--allow-unhealthy", options.allow_unhealthy,
               "Also offer devices whose health is not OK");
  app.add_option(
         "--jobs-per-device", options.jobs_per_device,
         "How many jobs each accelerator may have at once (default: enough for --build-jobs)")
      ->check(CLI::Range(1, 64))
      ->option_text("N");
  app.add_option(
         "--build-jobs", options.build_jobs,
         "How many builds and prepare steps run at once (default: from the cores and the memory)")
      ->check(CLI::Range(1, 256))
      ->option_text("N");
  app.add_option(
         "--lock-dir", options.lock_dir,
         "The folder for the device locks (default: $TUNER_LOCK_DIR, then /tmp/tuner-locks)")
      ->option_text("DIR");
  app.add_option("--idle-exit", idle_exit_seconds,
                 "Exit after this many seconds without a call (default: never)")
      ->option_text("SECONDS");
  app.add_flag("--insecure", options.listen.insecure,
               "Accept connections from other hosts without TLS");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return Refuse(fmt::format("{}; see --help", error.what()));
  }
  if (options.listen.address.empty()) return Refuse("--listen needs HOST:PORT");
  const bool in_range = max_work_gib > 0 && max_work_gib <= 1e6;
  if (!in_range) return Refuse("--max-work-gib must be above 0 and at most 1000000");
  options.max_work_bytes = static_cast<uint64_t>(max_work_gib * kBytesPerGibibyte);

  const absl::StatusOr<std::string> token = ReadTokenFile(token_file);
  if (!token.ok()) return Refuse(MessageOf(token.status()));
  options.token = *token;
  return Serve(options, idle_exit_seconds);
}

}  // namespace
}  // namespace tuner

int main(int count, char** arguments) { return tuner::Main(count, arguments); }
