#include "search/confirmation/confirmation.h"

#include <functional>
#include <random>

#include "common/values/wire.h"
#include "search/confirmation/repeats.h"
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

TEST(Confirmation, TimesAClearLoserOnce) {
  const Confirmed confirmed =
      Confirm({1, 2, 3, 4, 5}, [](int64_t x) { return x == 0 ? 9.0 : static_cast<double>(x); });
  EXPECT_EQ(confirmed.winner(), 1);
  // The winner five times, the baseline three times, and two other finalists.
  EXPECT_EQ(confirmed.runs, 10);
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

// As in a search: 40 configurations are timed once, and the luckiest become the finalists.
Confirmed SearchAndConfirm(const std::function<double(int64_t)>& true_time, double deviation,
                           std::mt19937& random) {
  std::lognormal_distribution noise(0.0, deviation);
  std::vector<double> times;
  for (int x = 1; x <= 40; ++x) times.push_back(true_time(x) * noise(random));
  return Confirm(times, [&](int64_t x) { return true_time(x) * noise(random); });
}

TEST(Confirmation, AtMostOneSearchInAHundredConfirmsAGainAmongEquals) {
  std::mt19937 random(3);
  for (const double deviation : {0.02, 0.05, 0.10}) {
    int gains = 0;
    for (int search = 0; search < 2000; ++search) {
      gains += SearchAndConfirm([](int64_t) { return 100; }, deviation, random).winner() > 0;
    }
    RecordProperty(fmt::format("false_gains_at_{}", deviation), gains);
    EXPECT_LE(gains, 20) << deviation;
  }
}

TEST(Confirmation, AWorkersSlowFirstTrialMakesNoGain) {
  std::mt19937 random(8);
  std::lognormal_distribution noise(0.0, 0.01);
  int gains = 0;
  for (int search = 0; search < 500; ++search) {
    Confirmation confirmation({{Config(1), 99}, {Config(2), 100}},
                              {.has_worker = true, .baseline = Config(0)});
    while (const auto run = confirmation.Next()) {
      confirmation.Record(v1::OUTCOME_OK, (run->in_fresh_worker ? 126 : 100) * noise(random), true);
    }
    gains += confirmation.Result()->speedup().ratio() > 1;
  }
  EXPECT_LE(gains, 5);
}

TEST(Confirmation, ChoosesAmongTiedFinalistsInFewTimings) {
  std::mt19937 random(4);
  for (const double baseline_us : {100, 130}) {
    for (const double deviation : {0.005, 0.01, 0.02}) {
      int runs = 0;
      for (int search = 0; search < 500; ++search) {
        const auto true_time = [&](int64_t x) { return x == 0 ? baseline_us : 100; };
        runs += SearchAndConfirm(true_time, deviation, random).runs;
      }
      RecordProperty(fmt::format("runs_at_{}_{}", baseline_us, deviation), runs);
      EXPECT_LE(runs / 500.0, 14) << baseline_us << " " << deviation;
    }
  }
}

TEST(Confirmation, FindsTheBetterOfCloseFinalists) {
  std::mt19937 random(6);
  double loss = 0;
  for (int search = 0; search < 500; ++search) {
    const auto true_time = [](int64_t x) { return x == 0 ? 150 : 98 + 2 * x; };
    loss += true_time(SearchAndConfirm(true_time, 0.02, random).winner()) / 100.0 - 1;
  }
  EXPECT_LT(loss / 500, 0.01);
}

TEST(CompareRepeats, TheIntervalCoversTheTrueRatio) {
  std::mt19937 random(11);
  std::lognormal_distribution noise(0.0, 0.2);
  for (const int rounds : {5, 10, 15}) {
    int misses = 0;
    for (int trial = 0; trial < 2000; ++trial) {
      std::vector<double> before(rounds);
      std::vector<double> after(rounds);
      for (double& time : before) time = 3 * noise(random);
      for (double& time : after) time = noise(random);
      const Ratio ratio = CompareRepeats(before, after);
      misses += ratio.low > 3 || ratio.high < 3;
    }
    EXPECT_LT(misses, 30) << rounds << " rounds";
  }
}

}  // namespace
}  // namespace tuner
