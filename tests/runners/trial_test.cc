// What a job's steps see, and how they are judged.

#include "common/files/hash.h"
#include "common/records/outcome.h"
#include "tests/runners/runner_fixture.h"

namespace tuner {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class TrialTest : public RunnerTest {
 protected:
  struct Row {
    std::string job;
    std::string outcome;
    std::string reason;
  };

  void ExpectOutcomes(const std::vector<Row>& rows) const {
    for (const Row& row : rows) {
      const v1::JobResult result = Run(row.job);
      EXPECT_EQ(NameOf(result.outcome()), row.outcome) << row.job << "\n" << result.reason();
      EXPECT_THAT(result.reason(), HasSubstr(row.reason)) << row.job;
      EXPECT_EQ(result.reason().empty(), row.outcome == "ok") << row.job;
      if (row.outcome != "ok") {
        EXPECT_EQ(result.time_us(), 0) << row.job;
      }
    }
  }
};

std::string StepOf(const std::string& name, const std::string& command,
                   const std::string& more = "") {
  return fmt::format("{} {{ step {{ command: \"{}\" }} {} }} ", name, command, more);
}

std::string Build(const std::string& command) { return StepOf("build", command); }
std::string Check(const std::string& command) {
  return StepOf("check", command, "pass_pattern: '^PASS$' fail_pattern: 'FAIL'");
}
std::string Measure(const std::string& command, const std::string& more = "") {
  return StepOf("measure", command, more);
}

std::vector<std::string> StepNames(const v1::JobResult& result) {
  std::vector<std::string> names;
  for (const v1::StepResult& step : result.steps()) names.push_back(step.name());
  return names;
}

TEST_F(TrialTest, RunsTheStepsInOrderAndTakesTheMedian) {
  const v1::JobResult result = Run(
      Build("echo 3 > built") + "prepare { command: 'cp built prepared' }" + Check("echo PASS") +
      Measure("echo time_us=$(cat prepared); echo time_us=100 >&2; echo time_us=1"));
  EXPECT_EQ(result.outcome(), v1::OUTCOME_OK) << result.reason();
  EXPECT_THAT(StepNames(result), ElementsAre("build", "prepare", "check", "measure"));
  EXPECT_EQ(result.time_us(), 3);
  EXPECT_THAT(result.samples_us(), testing::UnorderedElementsAre(1, 3, 100));
  EXPECT_TRUE(result.checked());
  EXPECT_EQ(result.steps(0).ending(), "exit status 0");
}

TEST_F(TrialTest, JudgesBuilds) {
  ExpectOutcomes({
      {Build("echo warning; echo 'k.c:3: error: first'; echo 'error: second'; exit 1"),
       "build_failed", "k.c:3: error: first"},
      {Build("seq 99999; echo 'error: deep in the log'; seq 99999; false"), "build_failed", "deep"},
      {Build("kill -SEGV $$"), "build_failed", "SIGSEGV"},
      {Build("kill -9 $$"), "build_killed", "SIGKILL"},
      {Build("exit 137"), "build_killed", "SIGKILL"},
      {Build("echo 'g++: fatal error: Killed signal terminated program cc1plus'; exit 1"),
       "build_killed", "cc1plus"},
      {Build("kill -9 $PPID; sleep 1000"), "build_killed", "keeper"},
      {Build("no-such-compiler"), "host_fault", "no-such-compiler"},
      {Build("LC_ALL=C cat kernel.c > /dev/full"), "host_fault", "No space left on device"},
      {Build("echo No space left on device"), "ok"},
      {"build { step { command: 'sleep 1000' timeout_seconds: 0.05 } }", "build_timeout", "0.05 s"},
      {"prepare { command: 'echo no; exit 127' }", "build_failed", "prepare: exit status 127: no"},
      {"prepare { command: 'sleep 1000' timeout_seconds: 0.05 }", "build_timeout", "prepare"},
      {"prepare { command: 'true' }", "ok"},
  });
}

TEST_F(TrialTest, JudgesChecks) {
  ExpectOutcomes({
      {Check("echo PASS"), "ok"},
      {Check(R"(printf 'a\\r\\nPASS\\r\\nb' >&2)"), "ok"},
      {Check("printf PASS"), "ok"},
      {Check("printf PA; echo noise >&2; sleep 0.05; echo SS"), "ok"},
      {Check("echo PASSED"), "wrong_result", "pass pattern"},
      {Check("echo PASS; echo 3 FAILED >&2"), "wrong_result", "3 FAILED"},
      {Check("echo PASS; exit 1"), "wrong_result", "exit status 1"},
      {Check("echo PASS; kill -SEGV $$"), "run_failed", "SIGSEGV"},
      {Check("exit 139"), "run_failed", "SIGSEGV"},
      {Check("echo FAIL; kill -ABRT $$"), "wrong_result", "FAIL"},
      {Check(R"(printf 'FAIL \\xff\\xfe\\0!')"), "wrong_result", "FAIL \uFFFD\uFFFD !"},
      {Check("echo No space left on device; false"), "host_fault", "No space"},
      {"check { step { command: 'sleep 1000' timeout_seconds: 0.05 } }", "run_timeout", "check"},
      {StepOf("check", "seq 9", R"(fail_pattern: '3\\s+4')"), "ok"},
      {StepOf("check", "seq 9", R"(pass_pattern: '\\A5\\z')"), "ok"},
  });
}

TEST_F(TrialTest, JudgesMeasurements) {
  const std::string patterns = "check { pass_pattern: 'PASS' fail_pattern: 'FAIL' }";
  ExpectOutcomes({
      {Measure("echo time_us=1; exit 1"), "run_failed", "exit status 1"},
      {Measure("echo 12 us"), "profiler_failed", "no line time_us="},
      {Measure("printf 'time_us=%s\\\\n' 0 -1 nan inf 1e999 '' 5ms"), "profiler_failed",
       "time_us=0"},
      {Measure("echo copy_time_us=4"), "profiler_failed", "copy_time_us=4"},
      {Measure("kill -9 $PPID; sleep 1000"), "profiler_failed", "keeper"},
      {"measure { step { command: 'sleep 1000' timeout_seconds: 0.05 } }", "run_timeout",
       "measure"},
      {patterns + Measure("echo PASS; echo time_us=1"), "ok"},
      {patterns + Measure("echo time_us=1"), "wrong_result", "pass pattern"},
      {patterns + Measure("echo FAIL; exit 1"), "wrong_result", "FAIL"},
      {patterns + Measure("exit 1"), "run_failed", "exit status 1"},
      {Check("echo PASS") + Measure("echo FAIL; echo time_us=1"), "ok"},
  });
  EXPECT_TRUE(Run(patterns + Measure("echo PASS; echo time_us=1")).checked());
  EXPECT_FALSE(Run(Measure("echo time_us=1")).checked());
}

TEST_F(TrialTest, TheFirstRuleThatMatchesComesBeforeAllElse) {
  const std::string rules = R"(
    outcome_rules { pattern: "licence" outcome: OUTCOME_HOST_FAULT }
    outcome_rules { pattern: "^JIT error" outcome: OUTCOME_BUILD_FAILED }
    outcome_rules { pattern: "harmless" outcome: OUTCOME_OK })";
  ExpectOutcomes({
      {rules + Measure("echo time_us=1; echo JIT error 7"), "build_failed", "JIT error 7"},
      {rules + Build("echo JIT error; echo no licence; exit 1"), "host_fault", "no licence"},
      {rules + Measure("echo time_us=1; echo harmless; exit 1"), "ok"},
  });
}

TEST_F(TrialTest, TheSetupLineSharesTheCommandsShellAndItsFailureIsTheHosts) {
  EXPECT_EQ(OutputOf(Run("setup: \"export A='a b' # note\"" + Check("printenv A"))), "a b\n");
  ExpectOutcomes({
      {"setup: 'source missing.sh'" + Build("true"), "host_fault", "missing.sh"},
      {"setup: 'exit 0'" + Check("echo PASS"), "host_fault", "setup"},
      {"setup: 'echo \"unclosed'" + Measure("true"), "host_fault", "setup"},
      {"setup: 'true'" + Build("if"), "build_failed", "syntax error"},
  });
}

TEST_F(TrialTest, OnlyUsableTimesAreSamples) {
  const v1::JobResult result = Run(
      Measure(R"(printf 'time_us=0\\ntime_us=2\\r\\ntime_us=nan\\n  time_us=1e1 \\ntime_us=4.5')"));
  EXPECT_THAT(result.samples_us(), ElementsAre(2, 10, 4.5));
}

TEST_F(TrialTest, TheMedianStandsForAllOfVeryManySamples) {
  const v1::JobResult result = Run(Measure("seq -f time_us=%.0f 200000"));
  EXPECT_EQ(result.samples_us_size(), 10'000);
  EXPECT_NEAR(result.time_us(), 100'000, 4'000);
}

TEST_F(TrialTest, PatternsAndSamplesSeeWhatTheLogLeavesOut) {
  const std::string long_line = "head -c 3000000 /dev/zero | tr -c x x; ";
  const v1::JobResult result = Run(Check("seq 300000; echo PASS; " + long_line) +
                                   Measure(long_line + "echo; echo time_us=7; " + long_line));
  EXPECT_EQ(result.time_us(), 7) << result.reason();
  EXPECT_LE(OutputOf(result).size(), 64 << 10);
  ExpectOutcomes({
      {Check("echo PASS; " + long_line + "printf FAIL; " + long_line), "wrong_result", "xFAILx"},
      {StepOf("check", "printf a; " + long_line + "echo z", "fail_pattern: '^x|x$'"), "ok"},
      {StepOf("check", "printf a; " + long_line + "echo z", "pass_pattern: 'xz$'"), "ok"},
  });
}

TEST_F(TrialTest, CutsShortOnlyARunningCommandWhoseSamplesAreAllSlow) {
  const std::string limit = "too_slow_us: 10 too_slow_samples: 2";
  const v1::JobResult cut =
      Run(Measure(R"(printf 'time_us=50\\ntime_us=40\\ntime_us=1'; sleep 1000)", limit));
  EXPECT_EQ(cut.outcome(), v1::OUTCOME_TOO_SLOW);
  EXPECT_EQ(cut.time_us(), 40);
  ExpectOutcomes({
      {Measure(R"(printf 'time_us=50\\ntime_us=40\\n')", limit), "ok"},
      {Measure("echo time_us=50; sleep 0.5; echo time_us=5; echo time_us=50; sleep 0.5", limit),
       "ok"},
  });
}

TEST_F(TrialTest, ASlowCheckRunsOnlyForALeadingTime) {
  const auto run = [&](const std::string& time, const std::string& check) {
    return Run(StepOf("check", check, "only_below_us: 10") + Measure("echo time_us=" + time));
  };
  const v1::JobResult behind = run("20", "false");
  EXPECT_THAT(StepNames(behind), ElementsAre("measure"));
  EXPECT_FALSE(behind.checked());
  const v1::JobResult leading = run("5", "true");
  EXPECT_THAT(StepNames(leading), ElementsAre("measure", "check"));
  EXPECT_TRUE(leading.checked());
  const v1::JobResult wrong = run("5", "false");
  EXPECT_EQ(wrong.outcome(), v1::OUTCOME_WRONG_RESULT);
  EXPECT_EQ(wrong.time_us(), 0);
}

TEST_F(TrialTest, ACrashCostsOnlyItsOwnTrialAndItsLogIsKept) {
  const v1::JobResult crashed = Run(Build("true") + Measure("echo last words; kill -SEGV $$"));
  EXPECT_EQ(crashed.outcome(), v1::OUTCOME_RUN_FAILED);
  EXPECT_EQ(OutputOf(crashed), "last words\n");
  EXPECT_EQ(Run(Build("true") + Measure("echo time_us=2")).time_us(), 2);
}

TEST_F(TrialTest, ValuesReachCommandsAsVariablesAndTokensDoNot) {
  setenv("TUNER_STORE_TOKEN_FILE", "secret", 1);
  setenv("TUNER_OUTPUT", "inherited", 1);
  const v1::JobResult result =
      Run("variables { key: 'v' value: 'a; $(b) <c>' } case_file: 'the case'" +
          StepOf("build", "echo [$b$v$TUNER_DEVICE$TUNER_OUTPUT]",
                 "variables { key: 'b' value: '1' }") +
          Check("printenv v TUNER_DEVICE; echo [$b$TUNER_STORE_TOKEN_FILE]; cat $TUNER_CASE_FILE; "
                "[ $(printenv PWD) = $(pwd -P) ] || echo wrong PWD"));
  unsetenv("TUNER_STORE_TOKEN_FILE");
  unsetenv("TUNER_OUTPUT");
  EXPECT_EQ(result.steps(0).output(), "[1]\n");
  EXPECT_EQ(OutputOf(result), "a; $(b) <c>\n0\n[]\nthe case");
}

TEST_F(TrialTest, TheOutputFolderIsEmptyPrivateAndOutsideTheWorkspace) {
  const v1::JobResult result =
      Run(Check("touch $TUNER_OUTPUT/old; echo PASS") +
          Measure("echo -n $TUNER_OUTPUT > $NOTES/output; stat -c %a $TUNER_OUTPUT; "
                  "ls -A $TUNER_OUTPUT; [[ $TUNER_OUTPUT != $PWD/* ]] || echo inside"));
  EXPECT_EQ(OutputOf(result), "700\n");
  EXPECT_FALSE(fs::exists(ReadNote("output")));
}

TEST_F(TrialTest, TheCacheFolderLastsByName) {
  const std::string append = Check("echo -n x >> $TUNER_CACHE/f; cat $TUNER_CACHE/f");
  EXPECT_EQ(OutputOf(Run("cache_name: '../a'" + append)), "x");
  EXPECT_EQ(OutputOf(Run("cache_name: '../a'" + append)), "xx");
  EXPECT_EQ(OutputOf(Run("cache_name: 'b'" + append)), "x");
  EXPECT_EQ(OutputOf(Run(append)), "x");
  EXPECT_EQ(OutputOf(Run(append)), "x");
}

TEST_F(TrialTest, StreamsOutputWhileTheCommandRuns) {
  const auto call = client().Start(MakeJob("stream_output: true " + Check("echo PASS; await go")));
  ASSERT_TRUE(Eventually([&] { return call->Events().size() == 2; }));
  EXPECT_EQ(call->Events()[0].step_started(), "check");
  EXPECT_EQ(call->Events()[1].output(), "PASS\n");
  MakeNote("go");
  EXPECT_TRUE(Unwrap(call->Wait()).checked());
}

TEST_F(TrialTest, SendsTheSmallestProfilerFilesThatFit) {
  const auto call = client().Start(MakeJob(
      Measure("ln -s $PWD/kernel.c $TUNER_OUTPUT; cd $TUNER_OUTPUT; mkdir d; echo a > d/small; "
              "head -c 2500000 /dev/zero > medium; head -c 2600000 /dev/zero > large",
              "keep_profile_bytes: 3000000")));
  const v1::JobResult result = Unwrap(call->Wait());
  std::map<std::string, std::string> blobs;
  for (const v1::JobEvent& event : call->Events()) {
    blobs[event.profile_chunk().hash()] += event.profile_chunk().data();
  }
  std::vector<std::string> paths;
  for (const v1::FileEntry& file : result.profile_files()) {
    paths.push_back(file.path());
    EXPECT_EQ(HashOf(blobs[file.hash()]), file.hash());
  }
  EXPECT_THAT(paths, ElementsAre("d/small", "medium"));
}

TEST_F(TrialTest, AnInvalidJobIsRefusedAndRunsNothing) {
  const std::string hash = client().Put("x");
  const auto file = [&](const std::string& path) {
    return fmt::format("{{ path: '{}' hash: '{}' }}", path, hash);
  };
  const auto link = [](const std::string& path, const std::string& target) {
    return fmt::format("entries {{ path: '{}' link_target: '{}' }}", path, target);
  };
  const auto tree = [&](const std::string& entries) {
    return fmt::format("tree_hash: '{}'", PutTree({}, entries));
  };
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"device_id: '7'", "no device '7'"},
      {"tree_hash: '../x'", "tree_hash"},
      {"tree_hash: '" + client().Put("\xff\xff") + "'", "not a Tree"},
      {"edited_files " + file("../x"), "relative"},
      {"edited_files " + file(Note("x")), "relative"},
      {"edited_files " + file("kernel.c/x"), "below a file"},
      {"edited_files { path: 'x' hash: 'ABC' }", "SHA-256"},
      {"edited_files { path: 'x' link_target: 'y' }", "regular file"},
      {tree("entries " + file("a") + "entries " + file("a")), "twice"},
      {tree("entries { path: 'a' }"), "neither"},
      {tree(link("a", Note(""))), "leaves the tree"},
      {tree(link("d/a", "../../x")), "leaves the tree"},
      {tree(link("d/up", "..") + link("a", "d/up/..")), "leaves the tree"},
      {tree(link("a", "d") + "entries " + file("a/x")), "below a file or a link"},
      {"check { pass_pattern: '(' }", "pass_pattern"},
      {"outcome_rules { pattern: 'x' }", "no outcome"},
      {"variables { key: 'a=b' }", "a=b"},
      {R"(variables { key: 'a' value: 'x\0y' })", "NUL"},
      {"measure { step { command: 'true' timeout_seconds: nan } }", "timeout_seconds"},
  };
  const std::string prepare = " prepare { command: 'touch $NOTES/ran' }";
  for (const auto& [text, cause] : rows) {
    const absl::Status status = client().TryRun(MakeJob(text + prepare)).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text << status;
    EXPECT_THAT(MessageOf(status), HasSubstr(cause)) << text;
  }
  EXPECT_FALSE(fs::exists(Note("ran")));
  EXPECT_EQ(Run(tree(link("a", "b") + link("b", "a")) + prepare).outcome(), v1::OUTCOME_OK);
}

}  // namespace
}  // namespace tuner
