#include "search/strategies/strategy.h"

#include <cmath>
#include <functional>

#include "tests/search/spaces.h"

namespace tuner {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Kind = Observation::Kind;
using Kernel = std::function<Observation(const Point&)>;

Observation Timed(double time_us) { return {Kind::kTimed, time_us}; }

// A bowl whose lowest point, at 10 us, has the index `centre` in every parameter.
Kernel Bowl(double centre) {
  return [centre](const Point& point) {
    double time = 10;
    for (const uint32_t index : point) time += (index - centre) * (index - centre);
    return Timed(time);
  };
}

// Runs a strategy, and checks that it proposes only legal points and none twice.
class Driver {
 public:
  Driver(std::shared_ptr<const Space> space, const StrategyOptions& options)
      : space_(space), strategy_(Unwrap(MakeStrategy(std::move(space), options))) {}

  Strategy& strategy() { return *strategy_; }
  const std::vector<Point>& proposed() const { return proposed_; }
  double best_us() const { return best_us_; }

  std::optional<Proposal> Propose() {
    std::optional<Proposal> proposal = strategy_->Propose();
    if (!proposal) return proposal;
    EXPECT_TRUE(space_->IsLegal(proposal->point));
    EXPECT_TRUE(taken_.insert(proposal->point).second);
    proposed_.push_back(proposal->point);
    return proposal;
  }

  void Observe(const Point& point, const Observation& observation) {
    taken_.insert(point);
    strategy_->Observe(point, observation);
    if (observation.kind == Kind::kTimed) best_us_ = std::min(best_us_, observation.time_us);
  }

  // With several pending, results come in a shuffled order.
  Driver& Run(const Kernel& kernel, size_t trials, size_t most_pending = 1) {
    std::vector<Point> pending;
    Random random(7);
    while (true) {
      while (pending.size() < most_pending && proposed_.size() < trials && Propose()) {
        pending.push_back(proposed_.back());
      }
      if (pending.empty()) return *this;
      std::swap(pending[RandomIndex(pending.size(), random)], pending.back());
      Observe(pending.back(), kernel(pending.back()));
      pending.pop_back();
    }
  }

 private:
  std::shared_ptr<const Space> space_;
  std::unique_ptr<Strategy> strategy_;
  std::set<Point> taken_;
  std::vector<Point> proposed_;
  double best_us_ = INFINITY;
};

class Contract : public ::testing::TestWithParam<std::string> {
 protected:
  static Driver Start(const std::string& study, uint64_t seed = 0) {
    return {MakeSpace(study), {.name = GetParam(), .seed = seed}};
  }

  // 126 legal points.
  const std::string study_ = Ranges("abc", 6) + "constraints: 'a <= b'";
};

INSTANTIATE_TEST_SUITE_P(All, Contract, ::testing::ValuesIn(StrategyNames()),
                         [](const auto& each) { return each.param; });

TEST_P(Contract, MeetsABudgetOfOne) {
  EXPECT_EQ(Start(study_).Run(Bowl(2), 1).proposed().size(), 1);
}

TEST_P(Contract, EndsOnAnEmptySpace) {
  EXPECT_FALSE(Start(study_ + " constraints: 'c > 9'").Propose());
}

TEST_P(Contract, EndsOnOnePoint) {
  EXPECT_EQ(Start(Ranges("a", 1)).Run(Bowl(2), 9).proposed().size(), 1);
}

TEST_P(Contract, TriesEverythingWhereNothingRuns) {
  for (const Kind kind : {Kind::kFailed, Kind::kUnknown, Kind::kLowerBound}) {
    const Kernel kernel = [&](const Point&) { return Observation{kind, 5}; };
    EXPECT_EQ(Start(study_).Run(kernel, 999).proposed().size(), 126);
  }
}

TEST_P(Contract, FindsTheBestAndEnds) {
  Driver driver = Start(study_);
  EXPECT_EQ(driver.Run(Bowl(2), 999).best_us(), 10);
  EXPECT_FALSE(driver.Propose());
  if (GetParam() != "coordinate") {
    EXPECT_EQ(driver.proposed().size(), 126);
  }
}

TEST_P(Contract, CopesWithEqualTimes) {
  EXPECT_GT(Start(study_).Run([](const Point&) { return Timed(3); }, 40).proposed().size(), 2);
}

TEST_P(Contract, NeverRepeatsWithManyPendingAndResultsInAnyOrder) {
  const Kernel mixed = [](const Point& point) {
    return point[2] < 4 ? Bowl(2)(point) : Observation{static_cast<Kind>(1 + point[0] % 3), 1e3};
  };
  for (const size_t pending : {8, 64, 500}) {
    EXPECT_EQ(Start(study_).Run(mixed, 999, pending).best_us(), 10);
  }
}

TEST_P(Contract, LeavesAloneWhatOthersMeasure) {
  Driver driver = Start(Ranges("a", 2));
  driver.strategy().MarkPending({0});
  EXPECT_THAT(driver.Run(Bowl(0), 9).proposed(), ::testing::Not(::testing::Contains(Point{0})));
  driver.Observe({0}, Timed(10));
  EXPECT_THAT(driver.Run(Bowl(0), 9).proposed(), ElementsAre(Point{1}));
}

TEST_P(Contract, ARetimingReplacesTheFirstTime) {
  const std::vector<Point> first = Start(study_).Run(Bowl(2), 6).proposed();
  Driver once = Start(study_);
  Driver twice = Start(study_);
  for (const Point& point : first) once.Observe(point, Bowl(2)(point));
  for (const Point& point : first) twice.Observe(point, Bowl(5)(point));
  for (const Point& point : first) twice.Observe(point, Bowl(2)(point));
  EXPECT_EQ(once.Run(Bowl(2), 10).proposed(), twice.Run(Bowl(2), 10).proposed());
}

TEST_P(Contract, TheSameSeedGivesTheSameProposals) {
  const auto run = [&](uint64_t seed) {
    return Start(study_, seed).Run(Bowl(2), 30, 3).proposed();
  };
  EXPECT_EQ(run(5), run(5));
  EXPECT_EQ(run(5) == run(6), GetParam() == "exhaustive");
}

TEST_P(Contract, ResumesWithoutRepeating) {
  const std::vector<Point> whole = Start(study_).Run(Bowl(2), 999).proposed();
  Driver resumed = Start(study_);
  for (size_t i = 6; i > 0; --i) resumed.Observe(whole[i - 1], Bowl(2)(whole[i - 1]));
  EXPECT_EQ(resumed.Run(Bowl(2), 999).best_us(), 10);
  EXPECT_EQ(resumed.proposed().size(), whole.size() - 6);
  if (GetParam() != "bayesian") {
    EXPECT_EQ(resumed.proposed()[0], whole[6]);
  }
}

TEST_P(Contract, SearchesAHugeSpace) {
  EXPECT_EQ(Start(HugeStudy()).Run(Bowl(20), 25, 2).proposed().size(), 25);
}

TEST(Strategy, AMistypedNameGetsASuggestion) {
  EXPECT_THAT(MessageOf(MakeStrategy(MakeSpace(Ranges("a", 2)), {.name = "baysian"}).status()),
              HasSubstr("did you mean 'bayesian'?"));
}

double MeanBest(
    const std::shared_ptr<const Space>& space, StrategyOptions options, const Kernel& kernel,
    size_t trials, int seeds, const std::function<void(Strategy&)>& prepare = [](Strategy&) {}) {
  double sum = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    options.seed = seed;
    Driver driver(space, options);
    prepare(driver.strategy());
    sum += driver.Run(kernel, trials).best_us();
  }
  return sum / seeds;
}

TEST(Bayesian, BeatsRandomOverManySeeds) {
  const auto space = MakeSpace(Ranges("abcd", 8));
  const double bayesian = MeanBest(space, {}, Bowl(5), 40, 20);
  EXPECT_LT(bayesian, 10.5);
  EXPECT_GT(MeanBest(space, {.name = "random"}, Bowl(5), 40, 20), bayesian + 2);
}

TEST(Bayesian, BeatsRandomInAHugeSpace) {
  const auto space = MakeSpace(HugeStudy());
  EXPECT_LT(MeanBest(space, {}, Bowl(30), 60, 3),
            MeanBest(space, {.name = "random"}, Bowl(30), 60, 3));
}

// The proposals of coordinate search as text, on a kernel whose time is an expression; 0 fails.
std::vector<std::string> Steps(const std::string& study, const std::string& baseline,
                               const std::string& time, bool keep_no_slower = false) {
  const auto space = MakeSpace(study);
  const Expression formula = Unwrap(Expression::Parse(time));
  Driver driver(space, {.name = "coordinate",
                        .baseline = Unwrap(ParsePairs(baseline)),
                        .keep_no_slower = keep_no_slower});
  std::vector<std::string> steps;
  while (const auto proposal = driver.Propose()) {
    const Values configuration = space->ConfigurationAt(proposal->point);
    const double time_us = *AsNumber(Unwrap(formula.Evaluate(configuration)));
    const bool kept = time_us > 0 && proposal->step && time_us < proposal->step->keep_below_us;
    steps.push_back(FormatPairs(configuration) + (kept ? " kept" : ""));
    driver.Observe(proposal->point, time_us > 0 ? Timed(time_us) : Observation{Kind::kFailed});
  }
  return steps;
}

TEST(Coordinate, DoublesUntilAStepFailsAndFollowsTheStudysOrder) {
  EXPECT_THAT(Steps("parameters { name: 't' powers_of_two { max: 256 } }"
                    "parameters { name: 'p' strings: ['x', 'y'] }",
                    "t=4 p=x", "0 if t > 16 else 64 / t + (p == 'x')"),
              ElementsAre("t=4 p=x", "t=8 p=x kept", "t=16 p=x kept", "t=32 p=x", "t=16 p=y kept",
                          "t=32 p=y", "t=8 p=y"));
}

TEST(Coordinate, HalvesAndThenTriesAdjacentValues) {
  EXPECT_THAT(Steps(Ranges("a", 32), "a=16", "1 + abs(a - 9)"),
              ElementsAre("a=16", "a=32", "a=8 kept", "a=4", "a=9 kept", "a=10", "a=18"));
}

TEST(Coordinate, MovesTheFewestParametersTogetherWhereOneIsBlocked) {
  EXPECT_THAT(Steps(Ranges("abc", 2) + "constraints: 'a == c'", "a=1 b=1 c=1", "9 - a + b"),
              ElementsAre("a=1 b=1 c=1", "a=2 b=1 c=2 kept", "a=2 b=2 c=2"));
}

TEST(Coordinate, KeepsWhatIsNoSlowerOnlyIfAsked) {
  EXPECT_THAT(Steps(Ranges("a", 2), "a=1", "5"), ElementsAre("a=1", "a=2"));
  EXPECT_THAT(Steps(Ranges("a", 2), "a=1", "5", true), ElementsAre("a=1", "a=2 kept"));
}

TEST(Coordinate, StartsNearABaselineOutsideTheSpace) {
  EXPECT_EQ(Steps(Ranges("ab", 8) + "constraints: 'b != 3'", "a=100 b=3", "1")[0], "a=8 b=2");
}

TEST(Coordinate, RollsBackAGainThatARetimingTakesAway) {
  Driver driver(MakeSpace(Ranges("ab", 2)),
                {.name = "coordinate", .baseline = Unwrap(ParsePairs("a=1 b=1"))});
  driver.Observe({0, 0}, Timed(10));
  driver.Observe({1, 0}, Timed(5));
  EXPECT_EQ(driver.Propose()->point, (Point{1, 1}));
  driver.Observe({1, 0}, Timed(20));
  driver.Observe({1, 1}, Timed(30));
  EXPECT_EQ(driver.Propose()->step->from, (Point{0, 0}));
}

}  // namespace
}  // namespace tuner
