// tuner-runner: the daemon that builds, checks and measures for `tuner search --runner`.

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>

#include "common/records/stamps.h"
#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "runners/daemon/runner_server.h"
#include "runners/process/output.h"

namespace tuner {
namespace {

constexpr int kBadInput = 2;
constexpr double kBytesPerGibibyte = 1 << 30;

constexpr const char* kExample = R"(Example:
  (umask 077; openssl rand -hex 32 > token)
  tuner-runner --listen 127.0.0.1:7070 --token-file token &
  tuner search study.textproto --runner 127.0.0.1:7070 --token-file token)";

int Refuse(const std::string& why) {
  std::fputs(fmt::format("tuner-runner: {}\n", OneLine(why)).c_str(), stderr);
  return kBadInput;
}

void LogLine(const std::string& line) {
  const std::string now = absl::FormatTime("%F %T", absl::Now(), absl::LocalTimeZone());
  std::fputs(fmt::format("{} {}\n", now, line).c_str(), stderr);
}

int Serve(const RunnerOptions& options) {
  // Blocked before gRPC starts its threads, so that only sigwait gets them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGINT);
  sigaddset(&stop_signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  // Losing the reader of our log is no reason to lose jobs.
  std::signal(SIGPIPE, SIG_IGN);
  SilenceGrpcLog();

  const absl::StatusOr<std::unique_ptr<RunnerServer>> server = RunnerServer::Start(options);
  if (!server.ok()) return Refuse(MessageOf(server.status()));
  const std::string host = options.listen.substr(0, options.listen.rfind(':'));
  std::printf("listening on %s:%d\n", host.c_str(), (*server)->port());
  std::fflush(stdout);

  int received = 0;
  sigwait(&stop_signals, &received);
  LogLine("stopping");
  return 0;
}

int Main(int count, char** arguments) {
  RunnerOptions options{.log = LogLine};
  std::string token_file;
  double max_work_gib = static_cast<double>(options.max_work_bytes) / kBytesPerGibibyte;

  CLI::App app("Builds, checks and measures kernels for `tuner search --runner`.", "tuner-runner");
  app.footer(kExample);
  app.set_version_flag("--version", "tuner-runner " + Version());
  app.add_option("--listen", options.listen, "Where to serve; port 0 takes any free one")
      ->option_text("HOST:PORT")
      ->required();
  app.add_option("--token-file", token_file, "Holds the token that every call must give")
      ->option_text("FILE")
      ->required();
  app.add_option("--work-dir", options.work_dir,
                 "Holds sources and builds (default: $TUNER_WORK_DIR, then ~/.cache/tuner)")
      ->option_text("DIR");
  app.add_option("--max-work-gib", max_work_gib, "The work folder's size limit (default: 10)")
      ->option_text("GIB");
  app.add_option(
         "--devices", options.devices,
         "Accelerators to offer (default: all); without any, CPU slots that run side by side")
      ->option_text("ID,...")
      ->delimiter(',');
  app.add_flag("--allow-busy", options.allow_busy, "Offer chips that other processes use");
  app.add_flag("--allow-unhealthy", options.allow_unhealthy, "Offer chips whose health is not OK");
  app.add_option("--jobs-per-device", options.jobs_per_device,
                 "Jobs in flight on each accelerator (default: 2 to 4, by the host's cores)")
      ->check(CLI::Range(1, 64))
      ->option_text("N");
  app.add_option("--lock-dir", options.lock_dir,
                 "Holds the devices' locks (default: $TUNER_LOCK_DIR, then /tmp/tuner-locks)")
      ->option_text("DIR");
  app.add_flag("--insecure", options.insecure, "Listen beyond loopback, with no encryption");
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    return Refuse(fmt::format("{}; see --help", error.what()));
  }
  if (options.listen.empty()) return Refuse("--listen needs HOST:PORT");
  const bool in_range = max_work_gib > 0 && max_work_gib <= 1e6;
  if (!in_range) return Refuse("--max-work-gib must be above 0 and at most 1000000");
  options.max_work_bytes = static_cast<uint64_t>(max_work_gib * kBytesPerGibibyte);

  const absl::StatusOr<std::string> token = ReadTokenFile(token_file);
  if (!token.ok()) return Refuse(MessageOf(token.status()));
  options.token = *token;
  return Serve(options);
}

}  // namespace
}  // namespace tuner

int main(int count, char** arguments) { return tuner::Main(count, arguments); }
