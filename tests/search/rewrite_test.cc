#include "search/confirmation/rewrite.h"

#include <functional>
#include <random>

#include "search/statistics/random.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

constexpr int kSimulatedRounds = 1000;

struct MockRace {
  // The rewrite's true speed-up on each case.
  std::vector<double> speedups;
  double noise = 0.05;
  // The share of the timings that something else on the host makes three times as long.
  double disturbed = 0;
  RewriteRules rules;
};

RewriteVerdict MockConfirm(const MockRace& simulation, uint64_t seed) {
  Random random(seed);
  const auto timing = [&](double true_us) {
    const bool is_disturbed = std::bernoulli_distribution(simulation.disturbed)(random);
    return true_us * (1 + simulation.noise * std::normal_distribution()(random)) *
           (is_disturbed ? 3 : 1);
  };
  std::vector<PairedTimings> cases(simulation.speedups.size());
  while (true) {
    for (size_t i = 0; i < cases.size(); ++i) {
      cases[i].accepted_us.push_back(timing(100));
      cases[i].rewrite_us.push_back(timing(100 / simulation.speedups[i]));
    }
    if (const auto verdict = JudgeRewrite(cases, simulation.rules)) return *verdict;
  }
}

int CountKept(const MockRace& simulation) {
  int kept = 0;
  for (int seed = 0; seed < kSimulatedRounds; ++seed)
    kept += MockConfirm(simulation, seed).verdict == v1::ROUND_KEEP;
  testing::Test::RecordProperty(
      fmt::format("kept_{}_cases_disturbed_{}", simulation.speedups.size(), simulation.disturbed),
      kept);
  return kept;
}

TEST(Rewrite, NoiseIsSeldomKept) {
  EXPECT_LE(CountKept({.speedups = {1}}), 10);
  EXPECT_LE(CountKept({.speedups = {1, 1, 1, 1}}), 10);
  EXPECT_LE(CountKept({.speedups = {1}, .disturbed = 0.05}), 10);
}

TEST(Rewrite, AGainOfTenPercentIsKept) {
  EXPECT_GE(CountKept({.speedups = {1.1}}), 950);
  EXPECT_GE(CountKept({.speedups = {1.1, 1.1, 1.1, 1.1}}), 950);
  EXPECT_GE(CountKept({.speedups = {1.1}, .disturbed = 0.05}), 950);
}

TEST(Rewrite, NoiseOnManyEqualCasesDoesNotLoseAGain) {
  std::vector<double> speedups(10, 1);
  speedups[0] = 2;
  EXPECT_GE(CountKept({.speedups = speedups}), 950);
}

TEST(Rewrite, AGainDoesNotExcuseACasePastTheLimit) {
  EXPECT_LE(CountKept({.speedups = {2, 1 / 1.15}}), 10);
  EXPECT_EQ(MockConfirm({.speedups = {2, 1 / 1.04}, .noise = 0}, 0).verdict, v1::ROUND_KEEP);
  EXPECT_EQ(MockConfirm({.speedups = {2, 1 / 1.06}, .noise = 0}, 0).verdict, v1::ROUND_SLOWER);
}

TEST(Rewrite, NoSlowerKeepsEqualSourceButNotLossesThatAddUp) {
  EXPECT_GE(CountKept({.speedups = {1}, .rules = {.keep_no_slower = true}}), 950);
  MockRace slightly_slower{.speedups = {0.994}, .noise = 0, .rules = {.keep_no_slower = true}};
  EXPECT_EQ(MockConfirm(slightly_slower, 0).verdict, v1::ROUND_KEEP);
  slightly_slower.rules.speedup_since_gain = 0.994;
  EXPECT_EQ(MockConfirm(slightly_slower, 0).verdict, v1::ROUND_SAME);
}

}  // namespace
}  // namespace tuner
