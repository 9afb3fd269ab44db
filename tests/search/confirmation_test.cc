#include <functional>
#include <random>

#include "common/values/wire.h"
#include "search/confirmation/confirmation.h"
#include "search/confirmation/rounds.h"
#include "tests/support/support.h"

namespace tuner {
namespace {

Values Config(int64_t x) { return {{"x", x}}; }
int64_t XOf(const Values& configuration) { return std::get<int64_t>(*configuration.Find("x")); }

struct Confirmed {
  std::optional<v1::Verdict> verdict;
  int runs = 0;

  int64_t winner() const { return XOf(FromWire(verdict->winner())); }
};

// Candidate x was timed at search_times[x - 1]; the baseline is x = 0. No time is a failed check.
Confirmed Confirm(const std::vector<double>& search_times,
                  const std::function<std::optional<double>(int64_t)>& time_of) {
  std::vector<Confirmation::Candidate> candidates;
  candidates.reserve(search_times.size());
  for (const double time_us : search_times) {
    candidates.push_back({Config(candidates.size() + 1), time_us});
  }
  Confirmation confirmation(candidates, {.baseline = Config(0)});
  Confirmed confirmed;
  while (const auto run = confirmation.Next()) {
    const std::optional<double> time_us = time_of(XOf(run->configuration));
    confirmation.Record(time_us ? v1::OUTCOME_OK : v1::OUTCOME_WRONG_RESULT, time_us.value_or(0),
                        time_us.has_value());
    ++confirmed.runs;
  }
  confirmed.verdict = confirmation.Result();
  return confirmed;
}

TEST(Confirmation, TakesOneHeatWhenTheSearchWasRight) {
  const Confirmed confirmed =
      Confirm({1, 2, 3, 4, 5}, [](int64_t x) { return x == 0 ? 9.0 : static_cast<double>(x); });
  EXPECT_EQ(confirmed.winner(), 1);
  EXPECT_EQ(confirmed.runs, 20);
  EXPECT_EQ(confirmed.verdict->speedup().ratio(), 9);
}

TEST(Confirmation, ReplacesAnyNumberOfFailingFinalists) {
  std::vector<double> times(40);
  std::iota(times.begin(), times.end(), 1);
  const Confirmed confirmed = Confirm(times, [](int64_t x) -> std::optional<double> {
    if (x > 0 && x < 35) return std::nullopt;
    return x == 0 ? 99 : x;
  });
  EXPECT_EQ(confirmed.winner(), 35);
}

TEST(Confirmation, EndsOnADeviceThatHasSlowedDown) {
  std::vector<double> times(500);
  std::iota(times.begin(), times.end(), 1000);
  const Confirmed confirmed = Confirm(times, [](int64_t x) { return x == 0 ? 9000 : 2000 + x; });
  EXPECT_EQ(confirmed.winner(), 1);
  EXPECT_LT(confirmed.runs, 200);
}

TEST(Confirmation, HasNoVerdictIfAllFail) {
  EXPECT_FALSE(Confirm({1, 2}, [](int64_t) { return std::nullopt; }).verdict);
}

TEST(Confirmation, NoiseAloneRarelyUnseatsTheBaselineAndARealGainNearlyAlwaysDoes) {
  std::mt19937 random(5);
  std::lognormal_distribution noise(0.0, 0.05);
  int by_luck = 0;
  int by_merit = 0;
  for (int trial = 0; trial < 400; ++trial) {
    by_luck += Confirm({90, 91, 92, 99}, [&](int64_t) { return 100 * noise(random); }).winner() > 0;
    by_merit += Confirm({90, 91, 92, 99}, [&](int64_t x) {
                  return (x == 2 ? 88 : 100) * noise(random);
                }).winner() == 2;
  }
  EXPECT_LT(by_luck, 16);
  EXPECT_GT(by_merit, 380);
}

TEST(CompareRounds, TheIntervalCoversTheTrueRatio) {
  std::mt19937 random(11);
  std::lognormal_distribution noise(0.0, 0.2);
  for (const int rounds : {5, 10, 15}) {
    int misses = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<double> before(rounds);
      std::vector<double> after(rounds);
      for (double& time : before) time = 3 * noise(random);
      for (double& time : after) time = noise(random);
      const Ratio ratio = CompareRounds(before, after);
      misses += ratio.low > 3 || ratio.high < 3;
    }
    EXPECT_LT(misses, 30) << rounds << " rounds";
  }
}

}  // namespace
}  // namespace tuner
