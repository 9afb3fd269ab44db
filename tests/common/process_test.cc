// The keeper, output handling and locks, without a runner.

#include <absl/strings/str_split.h>
#include <fcntl.h>

#include <csignal>
#include <random>

#include <future>
#include <thread>
#include "common/files/install_folders.h"
#include "common/process/capture.h"
#include "common/process/command.h"
#include "common/process/file_lock.h"
#include "common/process/output.h"
#include "common/text/text.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class CommandTest : public testing::Test {
 protected:
  Command Shell(const std::string& script) {
    return {.arguments = {"bash", "-c", script},
            .environment = InheritedEnvironment(),
            .directory = folder.path(),
            .timeout = 120s,
            .on_output = [this](Stream, std::string_view bytes) { output += bytes; }};
  }

  int Process(const std::string& name) const { return AwaitNumber(folder.path() / name); }

  TemporaryFolder folder;
  std::string output;
};

// Leaves a child, one in its own session, and a double fork, all deaf to SIGTERM.
constexpr std::string_view kLeaveDescendants = R"(
  trap '' TERM HUP
  sleep 1000 & echo $! > child
  setsid bash -c 'echo $$ > session; exec sleep 1000' &
  (setsid bash -c 'sleep 1000 & echo $! > double' &)
  until [ -s session ] && [ -s double ]; do sleep 0.01; done
  echo ready
)";

TEST_F(CommandTest, EndsWithItsCommandThoughDescendantsHoldItsOutput) {
  EXPECT_TRUE(Unwrap(RunCommand(Shell(std::string(kLeaveDescendants)))).Succeeded());
  EXPECT_EQ(output, "ready\n");
  for (const char* name : {"child", "session", "double"}) EXPECT_FALSE(IsRunning(Process(name)));
}

TEST_F(CommandTest, StoppingEndsEveryDescendant) {
  Command command = Shell(std::string(kLeaveDescendants) + "sleep 1000");
  command.should_stop = [&] { return !output.empty(); };
  EXPECT_EQ(Unwrap(RunCommand(command)).kind, Ending::Kind::kStopped);
  for (const char* name : {"child", "session", "double"}) EXPECT_FALSE(IsRunning(Process(name)));
}

TEST_F(CommandTest, AFloodOfOutputDoesNotHoldOffTheDeadline) {
  Command command = Shell("yes & yes >&2");
  command.timeout = 100ms;
  command.on_output = [](Stream, std::string_view) {};
  EXPECT_EQ(Describe(Unwrap(RunCommand(command)), command.timeout), "timed out after 0.1 s");
}

TEST_F(CommandTest, StartsWithNoInputAndDefaultSignalsInASessionOfItsOwn) {
  const auto handler = std::signal(SIGPIPE, SIG_IGN);
  Command command = Shell("");
  command.arguments = {"grep", "-hE", "^Sig(Blk|Ign)|^$", "-", "/proc/self/status"};
  EXPECT_TRUE(Unwrap(RunCommand(command)).Succeeded());
  std::signal(SIGPIPE, handler);
  EXPECT_EQ(output, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
  EXPECT_TRUE(Unwrap(RunCommand(Shell("[ $(cut -d' ' -f6 /proc/$$/stat) = $PPID ]"))).Succeeded());
}

TEST_F(CommandTest, InheritsItsLocksAndNoOtherDescriptor) {
  const Descriptor lock = Unwrap(OpenLockFile(folder.path() / "the-lock"));
  const Descriptor other(open(folder.Write("private", "").c_str(), O_RDONLY));
  Command command = Shell("ls -l /proc/self/fd/");
  command.locks = {lock.get()};
  EXPECT_TRUE(Unwrap(RunCommand(command)).Succeeded());
  EXPECT_THAT(output, HasSubstr("the-lock"));
  EXPECT_THAT(output, testing::Not(testing::ContainsRegex("private|socket")));
}

TEST_F(CommandTest, AScriptThatSignalsItsGroupLeavesTheKeeperAlone) {
  EXPECT_EQ(Describe(Unwrap(RunCommand(Shell("kill 0; sleep 1000"))), 0s), "killed by SIGTERM");
}

TEST_F(CommandTest, AKilledKeeperIsReportedAndItsCommandEnded) {
  const Ending ending = Unwrap(RunCommand(Shell("echo $$ > self; kill -9 $PPID; sleep 1000")));
  EXPECT_EQ(ending.kind, Ending::Kind::kKeeperKilled);
  EXPECT_TRUE(Eventually([&] { return !IsRunning(Process("self")); }));
}

TEST(CaptureOutputTest, GivesStdoutOrSaysWhyNot) {
  EXPECT_EQ(Unwrap(CaptureOutput({"sh", "-c", "echo $0; echo noise >&2", "a; b"}, 60s)), "a; b\n");
  EXPECT_EQ(Unwrap(CaptureOutput({"head", "-c", "3000000", "/dev/zero"}, 60s)).size(), 3'000'000);
  EXPECT_EQ(CaptureOutput({"sh", "-c", "echo broken >&2; exit 3"}, 60s).status(),
            absl::UnknownError("sh: exit status 3: broken"));
  EXPECT_TRUE(absl::IsNotFound(CaptureOutput({"no-such-program-here"}, 60s).status()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(CaptureOutput({"sleep", "1000"}, 0s).status()));
}

TEST(InstallFoldersTest, AreFoundFromTheRunningProgram) {
  const InstallFolders& folders = FindInstallFolders();
  EXPECT_TRUE(fs::exists(folders.bin / "runners_test"));
  EXPECT_EQ(folders.share, (folders.bin / "../share/tuner").lexically_normal());
}

TEST(CappedLogTest, KeepsAllThatFitsAndOtherwiseBothEnds) {
  CappedLog log;
  const std::string fits = "start" + std::string(CappedLog::kMaxBytes - 5, 'x');
  log.Add(fits);
  EXPECT_EQ(log.Text(), fits);
  for (int piece = 0; piece < 100; ++piece) log.Add(std::string(5000, 'y'));
  log.Add("end");
  EXPECT_LE(log.Text().size(), CappedLog::kMaxBytes);
  EXPECT_TRUE(log.Text().starts_with("startx") && log.Text().ends_with("yend"));
  EXPECT_THAT(log.Text(), HasSubstr("bytes left out"));
}

TEST(LineSplitterTest, GivesTheSameLinesHoweverTheStreamIsCut) {
  const std::string stream = "one\r\n\ntwo\nthree\r\n\r\nfo\rur\nlast";
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> seen;
    LineSplitter splitter([&](const Lines& lines) {
      EXPECT_TRUE(lines.whole());
      const std::string text(lines.text);
      for (const auto line : absl::StrSplit(text, '\n')) seen.emplace_back(line);
    });
    for (size_t at = 0, length = 0; at < stream.size(); at += length) {
      length = 1 + random() % 20;
      splitter.Add(stream.substr(at, length));
    }
    splitter.Finish(/*interrupted=*/false);
    ASSERT_THAT(seen, ElementsAre("one", "", "two", "three", "", "fo\rur", "last"));
  }
}

TEST(LineSplitterTest, AnEndlessLineComesInBoundedParts) {
  size_t longest = 0;
  LineSplitter splitter([&](const Lines& lines) {
    EXPECT_FALSE(lines.whole());
    longest = std::max(longest, lines.text.size());
  });
  for (int piece = 0; piece < 200; ++piece) splitter.Add(std::string(1 << 16, 'x'));
  splitter.Finish(/*interrupted=*/false);
  EXPECT_GT(longest, 0);
  EXPECT_LT(longest, 1 << 20);
}

TEST(OneLineTest, MakesAnyBytesAShortLineOfUtf8) {
  EXPECT_EQ(OneLine("  \x1b[01;31merror:\x1b[m\x1b[K a\n\tb é\n"), "error: a b é");
  EXPECT_EQ(OneLine("\xff \xed\xa0\x80 \xc3"), "\uFFFD \uFFFD \uFFFD");
  std::string long_text = "x";
  for (int count = 0; count < 1000; ++count) long_text += "é";
  EXPECT_TRUE(OneLine(long_text).ends_with("é..."));
  EXPECT_LT(OneLine(long_text).size(), 500);
}

TEST(FileLockTest, WhoeverWaitsComesBeforeLaterAskers) {
  for (const LockMode holder_mode : {LockMode::kExclusive, LockMode::kShared}) {
    const TemporaryFolder folder;
    const fs::path path = folder.path() / "lock";
    Descriptor held = Unwrap(TakeLock(path, holder_mode, "it", {.owner = "first"}));
    std::promise<std::string> notice;
    std::atomic<bool> second_has_had_it = false;
    const auto second = std::async(std::launch::async, [&] {
      const Waiter waiter{.notify = [&](const std::string& line) { notice.set_value(line); }};
      const Descriptor lock = Unwrap(TakeLock(path, LockMode::kExclusive, "it", waiter));
      second_has_had_it = true;
    });
    EXPECT_THAT(notice.get_future().get(), HasSubstr("waiting for it, held by first"));
    held = {};
    held = Unwrap(TakeLock(path, holder_mode, "it", {}));
    EXPECT_TRUE(second_has_had_it);
    held = {};
    second.wait();
  }
}

}  // namespace
}  // namespace tuner
