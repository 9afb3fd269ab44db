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
  Driver(std::shared_ptr<const Space> space, const StrategyOptions& options,
         std::optional<Values> baseline = {})
      : space_(space),
        strategy_(Unwrap(MakeStrategy({{std::move(space), 1, std::move(baseline)}}, options))) {}

  Strategy& strategy() { return *strategy_; }
  const std::vector<Point>& proposed() const { return proposed_; }
  double best_us() const { return best_us_; }

  std::optional<Proposal> Propose() {
    std::optional<Proposal> proposal = strategy_->Propose({.trials = {1000}}).proposal;
    if (!proposal) return proposal;
    EXPECT_TRUE(space_->IsLegal(proposal->point));
    EXPECT_TRUE(taken_.insert(proposal->point).second);
    proposed_.push_back(proposal->point);
    return proposal;
  }

  void Observe(const Point& point, const Observation& observation) {
    taken_.insert(point);
    strategy_->Observe(0, point, observation);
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
  driver.strategy().MarkPending(0, {0});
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
  EXPECT_THAT(MessageOf(MakeStrategy({{MakeSpace(Ranges("a", 2))}}, {.name = "baysian"}).status()),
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
            MeanBest(space, {.name = "random"}, Bowl(30), 60, 3) / 5);
}

// Teaches every `stride`th point of `space` as `source`.
void Teach(Strategy& strategy, const Source& source, const Space& space, const Kernel& kernel,
           size_t stride = 1) {
  const std::vector<Point> points = space.List(10000).value();
  for (size_t i = 0; i < points.size(); i += stride) {
    strategy.Learn(source, space.ConfigurationAt(points[i]), kernel(points[i]));
  }
}

TEST(Bayesian, ARetimingReachesABuiltModel) {
  const auto next_after = [](std::optional<double> retimed_us) {
    Driver driver(MakeSpace(Ranges("abcd", 8)), {});
    const std::vector<Point> tried = driver.Run(Bowl(5), 20).proposed();
    if (retimed_us) driver.Observe(tried[0], Timed(*retimed_us));
    return driver.Propose()->point;
  };
  EXPECT_NE(next_after(1), next_after(std::nullopt));
}

TEST(Bayesian, KeepsTheBestAmongThousandsOfTrials) {
  const auto space = MakeSpace(Ranges("abcd", 8));
  Driver driver(space, {});
  const std::vector<Point> points = space->List(10000).value();
  for (size_t i = 0; i < points.size(); i += 2) driver.Observe(points[i], Bowl(5)(points[i]));
  EXPECT_EQ(driver.best_us(), 11);
  EXPECT_EQ(driver.Run(Bowl(5), 8).best_us(), 10);
}

TEST(Bayesian, LearnsALimitAndFindsTheBestBesideIt) {
  const auto space = MakeSpace(Ranges("abc", 12));
  int failures = 0;
  const Kernel kernel = [&](const Point& point) {
    const double size = (point[0] + 1) * (point[1] + 1) * (point[2] + 1);
    failures += size > 100 ? 1 : 0;
    return size > 100 ? Observation{Kind::kFailed} : Timed(1000 / size);
  };
  EXPECT_LT(MeanBest(space, {}, kernel, 40, 5), 10.5);
  // Two thirds of the space fail.
  EXPECT_LT(failures, 100);
}

TEST(Bayesian, StaysAwayFromWhatWasCutShort) {
  int cut = 0;
  const Kernel kernel = [&](const Point& point) {
    cut += point[0] < 4 ? 1 : 0;
    return point[0] < 4 ? Observation{Kind::kLowerBound, 500} : Bowl(5)(point);
  };
  EXPECT_LT(MeanBest(MakeSpace(Ranges("abcd", 8)), {}, kernel, 50, 20), 10.5);
  // Half of the space is cut short.
  EXPECT_LT(cut, 50 * 20 / 4);
}

TEST(Bayesian, PendingProposalsSpreadOut) {
  EXPECT_LT(Driver(MakeSpace(Ranges("abcd", 8)), {}).Run(Bowl(5), 56, 8).best_us(), 11.5);
}

TEST(Bayesian, StartsFromTheNearestOfManySources) {
  const auto space = MakeSpace(Ranges("ab", 8), "shape=64,64");
  Driver driver(space, {});
  for (int64_t i = 0; i < 200; ++i) {
    Teach(driver.strategy(), {std::to_string(i), {{"shape", IntList{64, 4096 + i}}}}, *space,
          Bowl(1));
  }
  Teach(driver.strategy(), {"near", {{"shape", IntList{64, 96}}}}, *space, Bowl(6));
  EXPECT_EQ(driver.Propose()->point, (Point{6, 6}));
}

TEST(Bayesian, LearnsFromARevisionWithOtherValuesAndParameters) {
  const auto old = MakeSpace(Ranges("zab", 10));
  const auto teach = [&](Strategy& strategy) {
    Teach(strategy, {.id = "old", .revision = 1}, *old, Bowl(5), 7);
  };
  const auto space = MakeSpace(Ranges("ab", 8) + "parameters { name: 'new' ints: 1 }");
  EXPECT_LE(MeanBest(space, {}, Bowl(5), 3, 2, teach), Bowl(5)({5, 4, 0}).time_us);
}

TEST(Bayesian, LearnsFromASiblingWhileItRuns) {
  const auto space = MakeSpace(Ranges("abcd", 8));
  Driver driver(space, {});
  driver.Run(Bowl(2), 7);
  Teach(driver.strategy(), {"sibling"}, *space, Bowl(2));
  EXPECT_EQ(driver.Run(Bowl(2), 11).best_us(), 10);
}

TEST(Bayesian, FindsHistorysBestInAHugeSpace) {
  const auto space = MakeSpace(HugeStudy());
  Driver earlier(space, {.seed = 1});
  Driver driver(space, {});
  for (const Point& point : earlier.Run(Bowl(30), 40).proposed()) {
    driver.strategy().Learn({"earlier"}, space->ConfigurationAt(point), Bowl(30)(point));
  }
  EXPECT_LE(driver.Run(Bowl(30), 2).best_us(), earlier.best_us());
}

TEST(Bayesian, MisleadingHistoryWearsOff) {
  const auto space = MakeSpace(Ranges("abcd", 8));
  const auto mislead = [&](Strategy& strategy) { Teach(strategy, {"wrong"}, *space, Bowl(1)); };
  EXPECT_LT(MeanBest(space, {}, Bowl(5), 50, 3, mislead), 10.5);
}

TEST(Estimate, AGoodOneHelpsAndAWrongOneWearsOff) {
  const auto space = MakeSpace(Ranges("abcd", 8) + R"(
      derived { name: 'off' expression: 'abs(a - m) + abs(b - m) + abs(c - m) + abs(d - m)' })",
                               "m=6");
  const auto guided = [&](const char* formula, size_t trials) {
    return MeanBest(space, {.estimate = Unwrap(MakeEstimate(formula, "base=4", *space))}, Bowl(5),
                    trials, 4);
  };
  EXPECT_LT(guided("base + off", 10), 10.5);
  EXPECT_GT(MeanBest(space, {}, Bowl(5), 10, 4), 11);
  EXPECT_LT(guided("1 / (base + off)", 50), 10.5);
}

TEST(Estimate, FitsItsConstants) {
  const auto space = MakeSpace(Ranges("ab", 8));
  EstimateModel model(Unwrap(MakeEstimate("a * a + cost * b", "cost=1", *space)));
  model.AddMember(*space, {});
  model.AddMember(*space, {});
  std::vector<EstimateModel::Timing> timings;
  for (const Point& p : space->List(64).value_or(std::vector<Point>())) {
    // Each member has a factor of its own.
    const size_t member = p[0] % 2;
    timings.push_back(
        {member, p, std::log((member == 0 ? 7 : 90) * (std::pow(p[0] + 1, 2) + 5 * (p[1] + 1)))});
  }
  model.Fit(timings);
  EXPECT_NEAR(*AsNumber(*model.constants().Find("cost")), 5, 0.25);
}

TEST(Estimate, RefusalsNameTheField) {
  const auto space = MakeSpace("parameters { name: 'tile' ints: [1, 2] }");
  for (const auto& [formula, constants, expected] : std::vector<std::array<const char*, 3>>{
           {"tiles", "", "estimate.expression the estimate: unknown name 'tiles'; did you mean"},
           {"tile - 1", "", "must be a positive number, but is '0' with tile=1"},
           {"1 / (tile - 1)", "", "division by zero"},
           {"tile * c", "c=0",
            "estimate.constants the estimate's constants: 'c' must be a positive"},
           {"tile", "tile=1", "the name 'tile' is used twice"}}) {
    const absl::Status status = MakeEstimate(formula, constants, *space).status();
    EXPECT_THAT(FieldOf(status) + " " + MessageOf(status), HasSubstr(expected));
  }
}

// The proposals of coordinate search as text, on a kernel whose time is an expression; 0 fails.
std::vector<std::string> Steps(const std::string& study, const std::string& baseline,
                               const std::string& time, bool keep_no_slower = false) {
  const auto space = MakeSpace(study);
  const Expression formula = Unwrap(Expression::Parse(time));
  Driver driver(space, {.name = "coordinate", .keep_no_slower = keep_no_slower},
                Unwrap(ParsePairs(baseline)));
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
  Driver driver(MakeSpace(Ranges("ab", 2)), {.name = "coordinate"}, Unwrap(ParsePairs("a=1 b=1")));
  driver.Observe({0, 0}, Timed(10));
  driver.Observe({1, 0}, Timed(5));
  EXPECT_EQ(driver.Propose()->point, (Point{1, 1}));
  driver.Observe({1, 0}, Timed(20));
  driver.Observe({1, 1}, Timed(30));
  EXPECT_EQ(driver.Propose()->step->from, (Point{0, 0}));
}

}  // namespace
}  // namespace tuner
