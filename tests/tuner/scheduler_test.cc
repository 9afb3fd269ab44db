#include "tuner/scheduler/scheduler.h"

#include "common/values/wire.h"
#include "tests/support/support.h"
#include "tests/tuner/fake_fleet.h"

namespace tuner {
namespace {

constexpr const char* kBowlStudy = R"pb(
  name: "bowl"
  parameters {
    name: "x"
    range { min: 1 max: 160 }
  }
  baseline: "x=1"
  build { command: "build" }
  check { command: "check" }
  measure { command: "measure" }
)pb";

// One run of a search. Later ones in the same folder resume it.
struct FakeSearch : SearchObserver {
  explicit FakeSearch(const TemporaryFolder& folder, const std::string& more = "")
      : study(Unwrap(Study::Load(folder.Write("source/config.pb", kBowlStudy + more)))),
        store(Unwrap(StoreClient::Open(folder.path() / "db", Access::kWrite))) {
    options.budget.set_trials(8);
  }

  FakeRunner& AddRunner() {
    auto runner = std::make_unique<FakeRunner>(std::to_string(runners.clients.size()), loop);
    FakeRunner& added = *runner;
    runners.clients.push_back(std::move(runner));
    return added;
  }

  void Run() {
    Planner planner(*study, study->cases);
    summary = RunSearch(loop, planner, runners, *store, options, *this);
  }

  void OnTrial(const CaseSearch& /*search*/, const v1::Trial& trial) override {
    trials.push_back(trial);
  }
  void OnTick(std::optional<double> seconds_left) override {
    if (seconds_left) foreseen_ends.push_back(now() + *seconds_left);
  }

  double now() const { return loop.Now().count(); }
  int64_t winner(size_t of_case = 0) const {
    return std::get<int64_t>(*summary.cases.at(of_case).answer.value().configuration.Find("x"));
  }

  FakeLoop loop;
  std::unique_ptr<const Study> study;
  std::unique_ptr<StoreClient> store;
  Runners runners;
  SearchOptions options{.strategy = "exhaustive"};
  SearchSummary summary;
  std::vector<v1::Trial> trials;
  std::vector<double> foreseen_ends;
};

class SchedulerTest : public ::testing::Test {
 protected:
  TemporaryFolder folder;
};

TEST_F(SchedulerTest, MeasuresTheBaselineFirstAndResumesWithNoWork) {
  {
    FakeSearch search(folder);
    const FakeRunner& runner = search.AddRunner();
    search.Run();
    ASSERT_OK(search.summary.ending);
    EXPECT_EQ(runner.measured.front(), 1);
    EXPECT_EQ(search.winner(), 5);
    EXPECT_EQ(search.summary.cases[0].stop_reason, StopReason::kTrials);
  }
  FakeSearch resumed(folder);
  const FakeRunner& runner = resumed.AddRunner();
  resumed.Run();
  EXPECT_EQ(resumed.winner(), 5);
  EXPECT_THAT(runner.measured, ::testing::IsEmpty());
}

TEST_F(SchedulerTest, SixteenBuildJobsEndTenTimesSooner) {
  const auto seconds_with = [](uint32_t jobs) {
    const TemporaryFolder own;
    FakeSearch search(own);
    search.options.budget.set_trials(160);
    FakeRunner& runner = search.AddRunner();
    runner.jobs_at_once = jobs;
    runner.build_seconds = 3;
    runner.run_seconds = 0.02;
    search.Run();
    EXPECT_EQ(search.winner(), 5);
    return search.now();
  };
  EXPECT_LT(10 * seconds_with(16), seconds_with(1));
}

TEST_F(SchedulerTest, ConfirmationCountsInTheSecondsAndInTheEta) {
  FakeSearch search(folder);
  search.options.budget.set_trials(160);
  search.options.budget.set_seconds(60);
  search.AddRunner();
  search.Run();
  EXPECT_EQ(search.summary.cases[0].stop_reason, StopReason::kSeconds);
  EXPECT_EQ(search.trials.back().purpose(), v1::PURPOSE_CONFIRM);
  EXPECT_THAT(search.now(), ::testing::DoubleNear(58, 3));
  EXPECT_THAT(search.foreseen_ends, ::testing::Each(::testing::DoubleNear(search.now(), 4)));
  const TimeSplit& time = search.summary.time;
  EXPECT_NEAR(time.timing + time.confirming, search.now(), 0.01);
}

TEST_F(SchedulerTest, StopsAfterTrialsWithoutGain) {
  FakeSearch search(folder);
  search.options.budget.set_trials(160);
  search.options.budget.set_trials_without_gain(10);
  search.AddRunner().time_us = [](int x) { return x < 4 ? 200 : 100 - x * 0.01; };
  search.Run();
  EXPECT_EQ(search.summary.cases[0].stop_reason, StopReason::kNoGain);
  EXPECT_EQ(search.summary.cases[0].trials, 14);
}

TEST_F(SchedulerTest, AFaultThatMayBeOursIsAttemptedThreeTimes) {
  FakeSearch search(folder);
  FakeRunner& runner = search.AddRunner();
  runner.disturb = [](const v1::Job&, int x, v1::JobResult& result) {
    if (x == 2) result.set_outcome(v1::OUTCOME_PROFILER_FAILED);
  };
  search.Run();
  EXPECT_EQ(std::ranges::count(runner.measured, 2), 3);
  EXPECT_EQ(search.summary.cases[0].outcomes.at(v1::OUTCOME_SET_ASIDE), 1);
}

TEST_F(SchedulerTest, ALostRunnersWorkGoesOnWhenItReturns) {
  FakeSearch search(folder);
  search.AddRunner().is_gone = [&] { return search.now() > 3 && search.now() < 50; };
  search.Run();
  ASSERT_OK(search.summary.ending);
  EXPECT_EQ(search.winner(), 5);
  EXPECT_EQ(search.summary.cases[0].outcomes.at(v1::OUTCOME_OK), 8);
}

TEST_F(SchedulerTest, GivesUpOnARunnerThatStaysAway) {
  FakeSearch search(folder);
  search.AddRunner().is_gone = [&] { return search.now() > 3; };
  search.Run();
  EXPECT_TRUE(absl::IsUnavailable(search.summary.ending));
  EXPECT_NEAR(search.now(), 4 + search.options.wait_seconds, 2);
}

TEST_F(SchedulerTest, ASlowerDeviceDoesNotHideTheBest) {
  FakeSearch search(folder);
  search.options.budget.set_trials(12);
  for (const double slowness : {3, 1}) {
    search.AddRunner().time_us = [=](int x) { return slowness * (10 + (x - 5) * (x - 5)); };
  }
  search.Run();
  EXPECT_EQ(search.winner(), 5);
}

TEST_F(SchedulerTest, EachDeviceGetsItsOwnLimitForTooSlow) {
  FakeSearch search(folder);
  search.options.budget.set_trials(20);
  int limits = 0;
  for (const double slowness : {1, 20}) {
    FakeRunner& runner = search.AddRunner();
    runner.time_us = [=](int x) { return slowness * (10 + (x - 5) * (x - 5)); };
    runner.disturb = [&limits, slowness](const v1::Job& job, int, v1::JobResult&) {
      if (job.measure().too_slow_us() == 0) return;
      ++limits;
      EXPECT_THAT(job.measure().too_slow_us() / slowness, ::testing::DoubleNear(90, 41));
    };
  }
  search.Run();
  EXPECT_GT(limits, 10);
}

TEST_F(SchedulerTest, TimesFromWhileSomeoneElseHadTheDeviceAreTakenAgain) {
  FakeSearch search(folder);
  FakeRunner& runner = search.AddRunner();
  double taken_until = 0;
  runner.disturb = [&](const v1::Job&, int x, v1::JobResult& result) {
    if (x == 5 && taken_until == 0) taken_until = search.now() + 10;
    if (search.now() < taken_until) result.set_time_us(40);
  };
  runner.is_taken = [&] { return search.now() < taken_until; };
  search.Run();
  ASSERT_OK(search.summary.ending);
  EXPECT_EQ(search.winner(), 5);
}

TEST_F(SchedulerTest, ABaselineThatFailsOnOneCaseStopsNoOther) {
  FakeSearch search(folder, "cases { values: 'n=1' } cases { values: 'n=2' }");
  search.AddRunner().disturb = [](const v1::Job& job, int x, v1::JobResult& result) {
    if (x == 1 && job.variables().at("n") == "2") result.set_outcome(v1::OUTCOME_RUN_FAILED);
  };
  search.Run();
  ASSERT_OK(search.summary.ending);
  EXPECT_EQ(search.winner(0), 5);
  EXPECT_EQ(search.winner(1), 5);
}

TEST_F(SchedulerTest, AnInterruptLosesNoTrialThatWasShown) {
  size_t shown = 0;
  {
    FakeSearch search(folder);
    search.AddRunner();
    search.loop.After(EventLoop::Seconds(4.5), [&] { search.loop.interrupt(); });
    search.Run();
    EXPECT_TRUE(absl::IsCancelled(search.summary.ending));
    shown = std::ranges::count(search.trials, v1::PURPOSE_SEARCH, &v1::Trial::purpose);
  }
  FakeSearch resumed(folder);
  resumed.AddRunner();
  resumed.Run();
  EXPECT_GT(shown, 0);
  EXPECT_EQ(shown + std::ranges::count(resumed.trials, v1::PURPOSE_SEARCH, &v1::Trial::purpose), 8);
}

}  // namespace
}  // namespace tuner
