// Devices and their locks, tokens, and the program tuner-runner.

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <random>
#include <thread>

#include "common/files/hash.h"
#include "common/files/install_folders.h"
#include "common/process/capture.h"
#include "common/records/stamps.h"
#include "common/values/wire.h"
#include "tests/runners/runner_fixture.h"

namespace tuner {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// A command line that ends in tuner-runner, with stdout and stderr together.
class Program {
 public:
  explicit Program(const std::string& command)
      : output_(popen(fmt::format("echo $$; exec {} 2>&1", command).c_str(), "re")),
        process_(std::stoi(ReadLine())) {}
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program() {
    if (output_ != nullptr) End(SIGKILL);
  }

  // Empty at the end.
  std::string ReadLine() {
    std::array<char, 4096> line{};
    return std::fgets(line.data(), line.size(), output_) == nullptr ? "" : line.data();
  }

  RunnerClient Connect() {
    const std::string line = ReadLine();
    EXPECT_THAT(line, testing::MatchesRegex("listening on 127.0.0.1:[1-9][0-9]*\n"));
    return RunnerClient(std::stoi(line.substr(line.rfind(':') + 1)));
  }

  // Gives its exit status, or -1 if a signal ended it. Signal 0 only waits.
  int End(int signal) {
    kill(process_, signal);
    const int status = pclose(std::exchange(output_, nullptr));
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

 private:
  FILE* output_;
  int process_;
};

class DaemonTest : public RunnerTest {
 protected:
  std::string CommandLine(const std::string& flags = "--listen 127.0.0.1:0",
                          const fs::path& program = TUNER_RUNNER) const {
    return fmt::format("'{}' --token-file '{}' --work-dir '{}' --lock-dir '{}' {}",
                       program.native(), folder.Write("token", kToken).native(), WorkDir().native(),
                       Options().lock_dir.native(), flags);
  }

  // A job whose `step` notes its process as `name`, and lasts until there is a note `name`-go.
  v1::Job Holder(const std::string& name, const std::string& step = "check") const {
    return MakeJob(fmt::format(
        "owner: 'search {0}' {1} {{ step {{ command: 'echo $$ > $NOTES/{0}; await {0}-go' }} }}",
        name, step));
  }
};

bool HasNamespaces() { return CaptureOutput({"unshare", "-rmn", "true"}, 60s).ok(); }

TEST_F(DaemonTest, DescribesTheHostsCpuInProcessWithNoToken) {
  RunnerOptions options = Options();
  options.listen.address = options.token = "";
  const auto server = Unwrap(RunnerServer::Start(options));
  const v1::DescribeReply reply = Unwrap(RunnerClient(server->InProcessChannel()).Describe());
  EXPECT_EQ(reply.version(), Version());
  ASSERT_EQ(reply.devices_size(), 1);
  EXPECT_EQ(reply.devices(0).id(), "0");
  EXPECT_NE(reply.devices(0).model(), "");
  const Values hardware = FromWire(reply.devices(0).hardware());
  EXPECT_THAT(hardware.Names(),
              testing::ElementsAre("kind", "arch", "cores", "l1d_bytes", "l2_bytes", "l3_bytes",
                                   "vector_bytes", "vector_registers"));
  EXPECT_GE(std::get<int64_t>(*hardware.Find("l1d_bytes")), 16 << 10);
}

TEST_F(DaemonTest, EveryCallNeedsTheToken) {
  const v1::Job job = MakeJob("prepare { command: 'touch $NOTES/ran' }");
  for (const char* token : {"", "wrong"}) {
    const RunnerClient stranger(servers[0]->port(), token);
    EXPECT_TRUE(absl::IsUnauthenticated(stranger.Describe().status()));
    EXPECT_TRUE(absl::IsUnauthenticated(stranger.FindMissing({HashOf("")}).status()));
    EXPECT_TRUE(absl::IsUnauthenticated(stranger.Upload({})));
    EXPECT_TRUE(absl::IsUnauthenticated(stranger.TryRun(job).status()));
  }
  EXPECT_FALSE(fs::exists(Note("ran")));
}

TEST_F(DaemonTest, NothingRunsBesideAMeasurementAndWaitersLearnWhoseItIs) {
  const auto holder = client().Start(Holder("a"));
  AwaitNumber(Note("a"));
  RunnerOptions elsewhere = Options();
  elsewhere.work_dir = folder.path() / "other-work";
  const RunnerClient other = StartRunner(elsewhere);
  v1::Job build = Holder("b", "build");
  build.set_tree_hash(other.Put(""));
  const auto builder = other.Start(build);
  EXPECT_THAT(builder->AwaitNotice(), HasSubstr("device 0, held by search a"));

  const auto quitter = client().Start(Holder("c"));
  EXPECT_THAT(quitter->AwaitNotice(), HasSubstr("held by search a"));
  quitter->Cancel();
  EXPECT_FALSE(fs::exists(Note("b")));
  MakeNote("a-go");
  MakeNote("b-go");
  EXPECT_EQ(Unwrap(builder->Wait()).outcome(), v1::OUTCOME_OK);
  servers.clear();
  EXPECT_FALSE(fs::exists(Note("c")));
  EXPECT_EQ(fs::status(Options().lock_dir).permissions(), fs::perms{01777});
  EXPECT_EQ(fs::status(Options().lock_dir / "cpu.lock").permissions(), fs::perms{0666});
}

TEST_F(DaemonTest, BuildsRunTogetherAndAMeasurementWaitsForThem) {
  RunnerOptions options = Options();
  options.build_jobs = 2;
  const RunnerClient runner = StartRunner(options);
  const auto first = runner.Start(Holder("a", "build"));
  const auto second = runner.Start(Holder("b", "build"));
  AwaitNumber(Note("a"));
  AwaitNumber(Note("b"));
  const auto check = runner.Start(Holder("c"));
  EXPECT_THAT(check->AwaitNotice(), HasSubstr("device 0"));
  EXPECT_FALSE(fs::exists(Note("c")));
  for (const char* name : {"a-go", "b-go", "c-go"}) MakeNote(name);
  EXPECT_TRUE(Unwrap(check->Wait()).checked());
}

TEST_F(DaemonTest, SlotsArePrivateAndRunSideBySide) {
  RunnerOptions options = Options();
  options.devices = {"0", "1"};
  const RunnerClient one = StartRunner(options);
  v1::Job on_second_slot = Holder("b");
  on_second_slot.set_device_id("1");
  const std::array calls = {one.Start(Holder("a")), one.Start(on_second_slot),
                            client().Start(Holder("c"))};
  for (const char* name : {"a", "b", "c"}) EXPECT_TRUE(IsRunning(AwaitNumber(Note(name))));
  MakeNote("d-go");
  EXPECT_TRUE(StartRunner(options).Run(Holder("d")).checked());
  EXPECT_THAT(one.Start(Holder("e"))->AwaitNotice(), HasSubstr("held by search a"));
}

TEST_F(DaemonTest, AHangIsATimeoutAndNothingStartsUntilAllItsProcessesAreGone) {
  const auto hung = client().Start(MakeJob(R"(check { step { timeout_seconds: 2
    command: "(setsid sleep 1000 & echo $! > $NOTES/escaped); sleep 1000" } })"));
  const int escaped = AwaitNumber(Note("escaped"));
  const v1::JobResult next =
      Run(fmt::format("check {{ step {{ command: '[ ! -e /proc/{} ]' }} }}", escaped));
  EXPECT_TRUE(next.checked());
  EXPECT_EQ(Unwrap(hung->Wait()).outcome(), v1::OUTCOME_RUN_TIMEOUT);
}

TEST_F(DaemonTest, TheDeviceStaysTakenByWhatEscapesAKilledKeeper) {
  Run(R"(check { step { command:
    "setsid bash -c 'touch $NOTES/out; await go' & await out; kill -9 $PPID; sleep 1000" } })");
  const auto next = client().Start(MakeJob("check { step { command: '[ -e $NOTES/go ]' } }"));
  EXPECT_THAT(next->AwaitNotice(), HasSubstr("cpu.lock"));
  MakeNote("go");
  EXPECT_TRUE(Unwrap(next->Wait()).checked());
}

TEST_F(DaemonTest, CancellingACallOrDestroyingTheServerEndsTheJob) {
  const auto cancelled = client().Start(Holder("a"));
  const int first = AwaitNumber(Note("a"));
  cancelled->Cancel();
  EXPECT_TRUE(Eventually([&] { return !IsRunning(first); }));

  const auto interrupted = client().Start(Holder("b"));
  const int second = AwaitNumber(Note("b"));
  servers.clear();
  EXPECT_FALSE(IsRunning(second));
  EXPECT_FALSE(interrupted->Wait().ok());
}

TEST_F(DaemonTest, TheProgramLogsJobsAndEndsThemOnSigint) {
  Program program(CommandLine());
  const RunnerClient runner = program.Connect();
  runner.Run(MakeJob("owner: 'me' measure { step { command: 'echo time_us=5' } }"));
  EXPECT_THAT(program.ReadLine(), HasSubstr("job of me on device 0: ok, 5 us"));
  const auto call = runner.Start(Holder("held"));
  const int command = AwaitNumber(Note("held"));
  EXPECT_EQ(program.End(SIGINT), 0);
  EXPECT_FALSE(IsRunning(command));
  EXPECT_FALSE(call->Wait().ok());
}

TEST_F(DaemonTest, BadFlagsGetOneLineAndStatusTwo) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {CommandLine(""), "--listen"},
      {CommandLine("--listen 127.0.0.1:0 --fast"), "--fast"},
      {CommandLine("--listen 7070"), "HOST:PORT"},
      {CommandLine("--listen 127.0.0.1:70000"), "HOST:PORT"},
      {CommandLine("--listen 0.0.0.0:0"), "--insecure"},
      {CommandLine(fmt::format("--listen 127.0.0.1:{}", servers[0]->port())), "in use"},
      {CommandLine(fmt::format("--listen localhost:{}", servers[0]->port())), "in use"},
      {CommandLine("--listen 127.0.0.1:0 --devices 0,0"), "twice"},
      {CommandLine("--listen 127.0.0.1:0 --devices ../a"), "../a"},
      {CommandLine("--listen 127.0.0.1:0 --max-work-gib 0"), "--max-work-gib"},
      {TUNER_RUNNER " --listen 127.0.0.1:0 --token-file " + Note("absent").native(), "absent"},
  };
  for (const auto& [command, cause] : rows) {
    Program program(command);
    const std::string line = program.ReadLine();
    ASSERT_THAT(line, testing::AllOf(testing::StartsWith("tuner-runner: "), HasSubstr(cause)));
    EXPECT_EQ(program.ReadLine(), "") << command;
    EXPECT_EQ(program.End(0), 2) << command;
  }
  EXPECT_THAT(Unwrap(CaptureOutput({TUNER_RUNNER, "--help"}, 60s)), HasSubstr("Example:"));
  EXPECT_THAT(Unwrap(CaptureOutput({TUNER_RUNNER, "--version"}, 60s)), HasSubstr(Version()));
}

TEST_F(DaemonTest, InsecureAllowsOtherAddresses) {
  if (!HasNamespaces()) GTEST_SKIP() << "needs a network namespace of its own";
  Program program("unshare -rn " + CommandLine("--listen 0.0.0.0:0 --insecure"));
  EXPECT_THAT(program.ReadLine(), HasSubstr("listening on 0.0.0.0:"));
}

TEST_F(DaemonTest, AFullDiskIsAHostFaultAndTheDaemonServesOn) {
  if (!HasNamespaces()) GTEST_SKIP() << "needs a mount namespace of its own";
  Program program(
      fmt::format(R"(unshare -rm sh -c 'mount -t tmpfs -o size=1m none "$0" && exec "$@"' '{}' {})",
                  WorkDir().native(), CommandLine()));
  const RunnerClient runner = program.Connect();
  // The output fits, and the runner's own spare copy of it does not.
  v1::Job job = MakeJob("build { step { command: 'head -c 700000 /dev/urandom > app' } }");
  job.set_tree_hash(runner.Put(""));
  const v1::JobResult result = runner.Run(job);
  EXPECT_EQ(result.outcome(), v1::OUTCOME_HOST_FAULT);
  EXPECT_THAT(result.reason(), HasSubstr("No space left on device"));
  job.mutable_build()->mutable_step()->set_command("head -c 300000 /dev/urandom > app");
  EXPECT_EQ(runner.Run(job).outcome(), v1::OUTCOME_OK);
}

TEST_F(DaemonTest, AnInstalledRunnerFindsItsKeeperInLibexec) {
  const fs::path installed = folder.path() / "prefix/bin/tuner-runner";
  const fs::path libexec = folder.path() / "prefix/libexec/tuner";
  fs::create_directories(installed.parent_path());
  fs::create_directories(libexec);
  fs::copy(TUNER_RUNNER, installed);
  Program program(CommandLine("--listen 127.0.0.1:0", installed));
  const RunnerClient runner = program.Connect();
  const v1::Job job = MakeJob("check { step { command: 'true' } }");
  EXPECT_THAT(runner.Run(job).reason(), HasSubstr("tuner-keeper is in neither"));
  fs::copy(FindInstallFolders().bin / "tuner-keeper", libexec);
  EXPECT_TRUE(runner.Run(job).checked());
}

TEST_F(DaemonTest, AResumedRunnerNeverRunsBesideAnOrphan) {
  for (const std::string devices : {"", " --devices 0,1"}) {
    fs::remove(Note("keeper"));
    const std::string command = CommandLine("--listen 127.0.0.1:0" + devices);
    Program killed(command);
    const auto call = killed.Connect().Start(MakeJob(R"(owner: "the dead" check { step {
      command: "echo $$ > $NOTES/orphan; echo $PPID > $NOTES/keeper; sleep 1000" } })"));
    // A stopped keeper stretches the moment in which the orphan outlives its runner.
    const int keeper = AwaitNumber(Note("keeper"));
    kill(keeper, SIGSTOP);
    killed.End(SIGKILL);

    Program resumed(command);
    const auto next = resumed.Connect().Start(
        MakeJob("check { step { command: '[ ! -e /proc/$(cat $NOTES/orphan) ]' } }"));
    EXPECT_THAT(next->AwaitNotice(), HasSubstr("held by the dead"));
    kill(keeper, SIGCONT);
    EXPECT_TRUE(Unwrap(next->Wait()).checked());
  }
}

TEST_F(DaemonTest, KillingTheRunnerAtAnyMomentLeavesNothingToCleanByHand) {
  std::map<std::string, std::string> files;
  for (int index = 0; index < 50; ++index) files[fmt::format("d{}/f", index)] = "source\n";
  v1::Job job = MakeJob(R"(
    cache_name: "c"
    build { step { command: "mkdir out && cat d*/f > out/a && cp -r out copy" } }
    check { step { command: "[ $(cat d*/f out/a copy/a | wc -l) = 150 ] && rm -r d1* out" } })");
  job.set_tree_hash(PutTree(files));
  std::mt19937 random(1);
  for (int round = 0; round < 20; ++round) {
    job.mutable_build()->set_scope(std::to_string(round / 2));
    Program program(CommandLine());
    const auto call = program.Connect().Start(job);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 30'000));
    program.End(SIGKILL);
    ASSERT_EQ(client().Run(job).reason(), "") << round;
  }
  EXPECT_TRUE(Eventually([&] {
    Unwrap(RunnerServer::Start(Options()));
    return fs::is_empty(WorkDir() / "scratch");
  }));
}

}  // namespace
}  // namespace tuner
