// The cost of thinking. Prints each figure beside its limit, and exits 1 if one is over.
#include <sys/resource.h>

#include <cmath>
#include <ctime>
#include <deque>

#include "search/strategies/strategy.h"
#include "tests/search/spaces.h"
#include "tuner/workflows/replay.h"

namespace tuner {
namespace {

double CpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

double PeakMegabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

bool Report(std::string_view what, double figure, double limit) {
  fmt::print("{:<62} {:8.3f}  limit {}{}\n", what, figure, limit, figure <= limit ? "" : "  OVER");
  return figure <= limit;
}

// A bowl with ripples.
Observation Measure(const Point& point) {
  double time_us = 10;
  for (const uint32_t index : point) {
    time_us += std::pow(std::log((index + 1) / 6.0), 2) + 0.1 * std::sin(index * 7.0);
  }
  return {Observation::Kind::kTimed, time_us};
}

double SlowestProposal(Strategy& strategy, int trials) {
  double slowest = 0;
  for (int i = 0; i < trials; ++i) {
    const double start = CpuSeconds();
    const Point point = strategy.Propose({.trials = {10000}}).proposal.value().point;
    slowest = std::max(slowest, CpuSeconds() - start);
    strategy.Observe(0, point, Measure(point));
  }
  return slowest;
}

bool HugeSpace() {
  const double start = CpuSeconds();
  const auto strategy = Unwrap(MakeStrategy({{MakeSpace(HugeStudy())}}, {}));
  SlowestProposal(*strategy, 1);
  const bool quick =
      Report("10^12 space: CPU seconds to the first proposal", CpuSeconds() - start, 1);
  SlowestProposal(*strategy, 499);
  return Report("10^12 space: peak MB over 500 trials", PeakMegabytes(), 500) && quick;
}

// As in a resumed search, so the first proposal builds the whole model.
bool ManyKnown(std::string_view name, const std::string& study) {
  const auto space = MakeSpace(study);
  const auto strategy = Unwrap(MakeStrategy({{space}}, {}));
  const auto earlier = Unwrap(MakeStrategy({{space}}, {.name = "random", .seed = 1}));
  for (int i = 0; i < 2000; ++i) {
    const Point point = earlier->Propose({.trials = {10000}}).proposal.value().point;
    strategy->Observe(0, point, Measure(point));
  }
  return Report(fmt::format("{}: slowest of 100 proposals after 2,000, CPU s", name),
                SlowestProposal(*strategy, 100), 0.25);
}

// With 17 trials pending, as on a GPU with 16 build jobs.
bool ManyCases() {
  constexpr int kCases = 200;
  constexpr int kTrials = 20000;
  std::vector<WorkloadCase> cases;
  for (int c = 0; c < kCases; ++c) {
    cases.push_back(
        {MakeSpace(Ranges("abcde", 7), fmt::format("m={} n={}", 16 + c * c, 64 << (c % 5)))});
  }
  const auto strategy = Unwrap(MakeStrategy(cases, {}));
  const Allowance allowance{std::vector<int64_t>(kCases, kTrials)};
  std::deque<Proposal> pending;
  const double start = CpuSeconds();
  for (int trial = 0; trial < kTrials; ++trial) {
    pending.push_back(strategy->Propose(allowance).proposal.value());
    if (pending.size() < 17) continue;
    const auto& [point, step, c] = pending.front();
    Observation seen = Measure(point);
    seen.time_us += std::pow(point[0] - 6.0 * static_cast<double>(c) / kCases, 2);
    strategy->Observe(c, point, seen);
    pending.pop_front();
  }
  const bool quick = Report("200 cases, 20,000 trials: CPU ms for each",
                            1000 * (CpuSeconds() - start) / kTrials, 20);
  return Report("200 cases, 20,000 trials: peak MB", PeakMegabytes(), 500) && quick;
}

bool MatmulReplay() {
  const fs::path space = SharedData() / "spaces/triton-matmul/matmul-1024x4096x4096.json.gz";
  if (!fs::exists(space)) {
    fmt::print("the replay is skipped: it needs {}\n", space.string());
    return !InCi();
  }
  const ReplayResult result = Unwrap(Replay({.spaces = {space}, .trials = 200, .seeds = 3}));
  return Report("matmul space: CPU seconds for a 200-trial replay", result.cpu_seconds_per_run, 2);
}

}  // namespace
}  // namespace tuner

int main() {
  // Memory comes first, since its peak is the whole process's.
  bool within = tuner::HugeSpace();
  within &= tuner::ManyKnown("10^12 space", tuner::HugeStudy());
  within &= tuner::ManyKnown("16,807 points", tuner::Ranges("abcde", 7));
  within &= tuner::ManyCases();
  within &= tuner::MatmulReplay();
  return within ? 0 : 1;
}
