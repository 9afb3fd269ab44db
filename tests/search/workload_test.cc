#include <cmath>
#include <functional>
#include <numeric>

#include "search/replay/simulation.h"
#include "tests/search/spaces.h"

namespace tuner {
namespace {

using ::testing::Each;
using ::testing::Ge;
using ::testing::Gt;

// A case of 512 configurations, whose best lies at `centre` in `a` and at `rest` in the others.
RecordedCase Valley(const std::string& pairs, double centre, double rest = 4, double weight = 1) {
  const auto space = MakeSpace(Ranges("ab", 8) +
                               "parameters { name: 'r' range { min: 1 max: 8 } run_time: true }");
  std::vector<std::pair<Point, Observation>> results;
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
  for (int i = 0; i < count; ++i) cases.push_back(Valley(fmt::format("m={}", 1 << i), 2 + i / 3));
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
  EXPECT_GT(together, 0.95);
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

}  // namespace
}  // namespace tuner
