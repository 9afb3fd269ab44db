#include <cmath>
#include <functional>
#include <numeric>

#include "search/models/derived_features.h"
#include "search/replay/simulation.h"
#include "search/space/nearby.h"
#include "tests/search/spaces.h"

namespace tuner {
namespace {

using ::testing::Each;
using ::testing::Ge;

// A case of 512 configurations, whose best lies at `centre` in `a` and at `rest` in the others.
RecordedCase Valley(const std::string& pairs, double centre, double rest = 4, double weight = 1) {
  const auto space = MakeSpace(Ranges("ab", 8) +
                               "parameters { name: 'r' range { min: 1 max: 8 } run_time: true }");
  std::vector<RecordedCase::Result> results;
  for (const Point& p : space->List(512).value_or(std::vector<Point>())) {
    const double off =
        std::pow(p[0] - centre, 2) + std::pow(p[1] - rest, 2) + std::pow(p[2] - rest, 2) / 2;
    results.push_back({p, {Observation::Kind::kTimed, (1 + centre) * (10 + off)}});
  }
  return {space->parameters(), Unwrap(ParsePairs(pairs)), std::move(results), weight};
}

// The best moves as the size grows.
std::vector<RecordedCase> DriftingCases(int count) {
  std::vector<RecordedCase> cases;
  cases.reserve(count);
  for (int i = 0; i < count; ++i)
    cases.push_back(Valley(fmt::format("m={}", 1 << i), 2 + std::floor(i / 3.0)));
  return cases;
}

struct WorkloadMeans {
  double score = 0;
  // Until the score is 0.95.
  double seconds = 0;
  std::vector<double> fractions;
  std::vector<double> trials;
};

WorkloadMeans Replayed(const std::vector<RecordedCase>& cases, const SimulationOptions& options,
                       StrategyOptions chosen = {}, int seeds = 3) {
  std::vector<const RecordedCase*> pointers;
  std::vector<WorkloadCase> workload;
  for (const RecordedCase& one : cases) {
    pointers.push_back(&one);
    workload.push_back(one.searched());
  }
  WorkloadMeans means{.fractions = std::vector<double>(cases.size()),
                      .trials = std::vector<double>(cases.size())};
  for (int seed = 0; seed < seeds; ++seed) {
    chosen.seed = seed;
    const Simulation run =
        Simulate(pointers, *Unwrap(MakeStrategy(workload, chosen)), options, seed);
    means.score += run.scores.back() / seeds;
    const auto reached =
        std::ranges::find_if(run.scores, [](double score) { return score >= 0.95; });
    means.seconds +=
        run.seconds[std::min(reached, run.scores.end() - 1) - run.scores.begin()] / seeds;
    for (size_t c = 0; c < cases.size(); ++c) {
      means.fractions[c] += run.fractions[c] / seeds;
      means.trials[c] += static_cast<double>(run.tried[c].size()) / seeds;
      EXPECT_EQ(std::set(run.tried[c].begin(), run.tried[c].end()).size(), run.tried[c].size());
    }
  }
  return means;
}

TEST(Workload, CasesLearnFromEachOther) {
  const std::vector<RecordedCase> cases = DriftingCases(10);
  const SimulationOptions budget{.trials = 8, .total_trials = 80};
  const double together = Replayed(cases, budget).score;
  EXPECT_GT(together, 0.93);
  EXPECT_GT(together, Replayed(cases, budget, {.cases_apart = true}).score + 0.1);
}

TEST(Workload, EveryStrategyKeepsBothLimitsAndTriesEveryCase) {
  const std::vector<RecordedCase> cases = DriftingCases(6);
  for (const std::string& name : StrategyNames()) {
    for (const int pending : {1, 17}) {
      for (const int total : {6, 7, 22}) {
        const WorkloadMeans means = Replayed(
            cases, {.trials = 4, .total_trials = total, .pending = pending}, {.name = name}, 1);
        EXPECT_EQ(std::reduce(means.trials.begin(), means.trials.end()), total) << name;
        EXPECT_THAT(means.trials, Each(::testing::AllOf(Ge(1), ::testing::Le(4)))) << name << total;
      }
    }
  }
}

TEST(Workload, AHeavyCaseGetsMoreTrials) {
  const std::vector<RecordedCase> cases = {Valley("t=x", 1, 1), Valley("t=y", 6, 6, 100)};
  for (const char* name : {"bayesian", "random"}) {
    const WorkloadMeans means = Replayed(cases, {.trials = 24, .total_trials = 24}, {.name = name});
    EXPECT_GT(means.trials[1], 1.5 * means.trials[0]) << name;
  }
}

TEST(Workload, CasesWithNothingInCommonDoAsWellAsApart) {
  const std::vector<RecordedCase> cases = {Valley("m=64", 0, 7), Valley("m=65", 7, 0),
                                           Valley("m=66", 3, 3)};
  const SimulationOptions budget{.trials = 25, .total_trials = 75};
  EXPECT_GT(Replayed(cases, budget).score,
            Replayed(cases, budget, {.cases_apart = true}).score - 0.02);
}

TEST(Workload, AShuffledCaseCostsTheOthersLittle) {
  std::vector<RecordedCase> cases = DriftingCases(8);
  const auto others = [&] {
    const WorkloadMeans means = Replayed(cases, {.trials = 16, .total_trials = 128});
    return (8 * means.score - means.fractions[4]) / 7;
  };
  const double before = others();
  Random random(0);
  cases[4] = cases[4].Shuffled(random);
  EXPECT_GT(others(), before - 0.01);
}

TEST(Workload, CountsSecondsWhereBuildsAreDear) {
  const std::vector<RecordedCase> cases = DriftingCases(10);
  SimulationOptions clock{.trials = 1000,
                          .total_trials = 250,
                          .pending = 3,
                          .build_seconds = 20,
                          .trial_seconds = 0.2,
                          .build_jobs = 2};
  const WorkloadMeans by_seconds = Replayed(cases, clock);
  clock.hide_costs = true;
  EXPECT_GT(by_seconds.score, 0.97);
  EXPECT_LT(by_seconds.seconds, 0.85 * Replayed(cases, clock).seconds);
}

TEST(Workload, SettlesOnceTheBestsNeighboursHaveBeenTried) {
  const RecordedCase one = Valley("m=1", 3);
  for (const auto& [pending, most_trials] : {std::pair(1, 120), {8, 150}}) {
    const auto strategy = Unwrap(MakeStrategy({one.searched()}, {.least_gain = 0.01}));
    const Simulation run =
        Simulate({&one}, *strategy, {.trials = 500, .total_trials = 500, .pending = pending}, 0);
    EXPECT_EQ(run.scores.back(), 1);
    EXPECT_LT(run.tried[0].size(), most_trials);
    EXPECT_THAT(run.tried[0], ::testing::IsSupersetOf(Neighbours(one.space(), {3, 4, 4})));
  }
}

// How slow the later trials are, where only a product of three parameters counts.
double LossOnRidge(const std::string& more, bool reports_it) {
  const auto space = MakeSpace(R"(parameters { name: 'a' range { min: 3 max: 33 step: 2 } }
      parameters { name: 'b' range { min: 3 max: 33 step: 2 } }
      parameters { name: 'c' range { min: 3 max: 33 step: 2 } })" +
                               more);
  constexpr int kSeeds = 12;
  double sum = 0;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    const auto strategy = Unwrap(MakeStrategy({{space}}, {.seed = seed}));
    for (int trial = 0; trial < 24; ++trial) {
      const Point p = strategy->Propose({.trials = {1000}}).proposal.value().point;
      const double product = (2 * p[0] + 3.0) * (2 * p[1] + 3) * (2 * p[2] + 3);
      const double time_us = 1 + std::abs(std::log(product / 1800));
      if (reports_it) strategy->NoteFacts(0, p, {{"registers", product}});
      strategy->Observe(0, p, {Observation::Kind::kTimed, time_us});
      if (trial >= 12) sum += time_us - 1;
    }
  }
  return sum / kSeeds;
}

TEST(Features, ADerivedValueAConstraintOrABuildsFactShowsARidge) {
  const double loss = LossOnRidge("", false);
  EXPECT_LT(LossOnRidge("derived { name: 'v' expression: 'a * b * c' }", false), 0.95 * loss);
  EXPECT_LT(LossOnRidge("constraints: 'a > 0 and a * b * c <= 50000'", false), 0.95 * loss);
  EXPECT_LT(LossOnRidge("", true), 0.95 * loss);
}

TEST(Features, ATiledKernelGetsAnEstimateFromItsNames) {
  const std::string tiles =
      "parameters { name: 'BLOCK_M' ints: [16, 64, 256] } parameters { name: 'tile_n' ints: [16, "
      "64, 256] }";
  const auto space = MakeSpace(tiles, "M=16 n=1280", "cube_cores=20");
  EstimateModel model(TilingEstimate(*space, {}).value());
  model.AddMember(*space, space->case_values());
  const std::vector<Point> points = space->List(9).value();
  // One tile for each core, with no padding.
  EXPECT_EQ(std::ranges::min(points, {}, [&](const Point& p) { return model.LogAt(0, p); }),
            (Point{0, 1}));
  EXPECT_FALSE(TilingEstimate(*MakeSpace(tiles, "rows=16 n=1280"), {}));
  EXPECT_FALSE(TilingEstimate(*MakeSpace(Ranges("ab", 3), "m=16 n=1280"), {}));
}

TEST(Features, TilesGrowWithTheSizeThatVariesUntilTheirSumsSpill) {
  const auto space = MakeSpace(R"(parameters { name: 'block_m' ints: [16, 64, 256] }
      parameters { name: 'block_n' ints: [256] } parameters { name: 'num_warps' ints: [4] })",
                               "heads=8 shape=4,1");
  const std::vector<Values> cases = {space->case_values(),
                                     Unwrap(ParsePairs("heads=16 shape=4,4096"))};
  EstimateModel model(TilingEstimate(*space, cases).value());
  const std::vector<Point> points = space->List(3).value();
  for (size_t c = 0; c < cases.size(); ++c) {
    model.AddMember(*space, cases[c]);
    EXPECT_EQ(std::ranges::min(points, {}, [&](const Point& p) { return model.LogAt(c, p); })[0],
              c);
  }
}

}  // namespace
}  // namespace tuner
