#include "tuner/workflows/replay.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <future>
#include <limits>
#include <map>

#include "search/strategies/strategy.h"
#include "tuner/formats/import/recording.h"

namespace tuner {
namespace {

constexpr int kMaxTrials = 1'000'000;
constexpr int kMaxSeeds = 100'000;
constexpr int kMaxThreads = 1024;
constexpr size_t kFinalists = 3;
constexpr size_t kRounds = 5;
constexpr int kSearchedHistories = 3;

// A recording, ready for look-ups.
class RecordedSpace {
 public:
  explicit RecordedSpace(Recording recording) : recording_(std::move(recording)) {
    std::vector<Point> points;
    points.reserve(recording_.results.size());
    for (const Recording::Result& result : recording_.results) {
      points.push_back(result.point);
      best_us_ = std::min(best_us_, result.time_us.value_or(best_us_));
    }
    space_ = Space::FromPoints(recording_.parameters, std::move(points), recording_.case_values);
  }

  const Recording& recording() const { return recording_; }
  const std::shared_ptr<const Space>& space() const { return space_; }
  // Infinite if everything failed.
  double best_us() const { return best_us_; }

  Observation At(const Point& point) const {
    const auto result =
        std::ranges::lower_bound(recording_.results, point, {}, &Recording::Result::point);
    if (!result->time_us) return {Observation::Kind::kFailed};
    return {Observation::Kind::kTimed, *result->time_us};
  }

 private:
  Recording recording_;
  std::shared_ptr<const Space> space_;
  double best_us_ = std::numeric_limits<double>::infinity();
};

// What one earlier search left in the database.
struct EarlierSearch {
  Source source;
  std::vector<Values> configurations;
  std::vector<Observation> observations;
};
using Past = std::vector<EarlierSearch>;

// One seed's search.
class Run {
 public:
  Run(const RecordedSpace& recorded, Strategy& strategy, const ReplayOptions& options,
      uint64_t seed)
      : recorded_(recorded), strategy_(strategy), options_(options), random_(~seed) {}

  // The fraction of the best after each trial.
  std::vector<double> Search() {
    std::vector<double> fractions;
    std::vector<Point> pending;
    while (true) {
      while (std::ssize(pending) < options_.pending && std::ssize(proposed_) < options_.trials) {
        const std::optional<Proposal> proposal = strategy_.Propose();
        if (!proposal) break;
        pending.push_back(proposal->point);
        proposed_.push_back(proposal->point);
      }
      if (pending.empty()) break;
      std::swap(pending[RandomIndex(pending.size(), random_)], pending.back());
      Measure(pending.back());
      pending.pop_back();
      fractions.push_back(recorded_.best_us() / WinnersTrueTime());
    }
    fractions.resize(options_.trials, fractions.back());
    return fractions;
  }

  const std::vector<Point>& proposed() const { return proposed_; }

 private:
  double Noisy(double time_us) { return time_us * std::exp(options_.noise * normal_(random_)); }

  void Measure(const Point& point) {
    Observation observation = recorded_.At(point);
    if (observation.kind == Observation::Kind::kTimed) {
      const double true_us = observation.time_us;
      observation.time_us = Noisy(true_us);
      if (finalists_.empty() || observation.time_us < finalists_.begin()->first) {
        observation.time_us = (observation.time_us + Noisy(true_us)) / 2;
      }
      finalists_.emplace(observation.time_us, true_us);
      if (finalists_.size() > kFinalists) finalists_.erase(std::prev(finalists_.end()));
    }
    strategy_.Observe(point, observation);
  }

  // As if the search ended here.
  double WinnersTrueTime() {
    double lowest_median = std::numeric_limits<double>::infinity();
    double winners = lowest_median;
    for (const auto& [measured_us, true_us] : finalists_) {
      std::array<double, kRounds> rounds{};
      for (double& round : rounds) round = Noisy(true_us);
      std::ranges::sort(rounds);
      if (rounds[kRounds / 2] >= lowest_median) continue;
      lowest_median = rounds[kRounds / 2];
      winners = true_us;
    }
    return winners;
  }

  const RecordedSpace& recorded_;
  Strategy& strategy_;
  const ReplayOptions& options_;
  Random random_;
  std::normal_distribution<double> normal_;
  std::vector<Point> proposed_;
  // The measured time of each of the best, and its true time.
  std::multimap<double, double> finalists_;
};

double ThreadCpuSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

absl::Status CheckRange(std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return absl::OkStatus();
  return BadInput("{} must be from {} to {}, not {}", name, least, most, value);
}

absl::Status Check(const ReplayOptions& options) {
  RETURN_IF_ERROR(CheckRange("trials", options.trials, 1, kMaxTrials));
  RETURN_IF_ERROR(CheckRange("seeds", options.seeds, 1, kMaxSeeds));
  RETURN_IF_ERROR(CheckRange("noise", options.noise, 0, 1));
  RETURN_IF_ERROR(CheckRange("pending", options.pending, 1, kMaxTrials));
  RETURN_IF_ERROR(CheckRange("history trials", options.history_trials, 0, kMaxTrials));
  if (options.estimate.empty() && !options.estimate_constants.empty()) {
    return BadInput("there are constants, but no estimate that uses them");
  }
  return CheckRange("threads", options.threads, 1, kMaxThreads);
}

EarlierSearch Recall(const RecordedSpace& earlier, const Source& source, int trials,
                     uint64_t seed) {
  std::vector<Point> points;
  if (trials == 0) {
    points = *earlier.space()->List(earlier.recording().results.size());
  } else {
    const ReplayOptions options{.trials = trials};
    const auto strategy = MakeStrategy(earlier.space(), {.seed = seed});
    Run run(earlier, **strategy, options, seed);
    run.Search();
    points = run.proposed();
  }
  EarlierSearch search{source};
  for (const Point& point : points) {
    search.configurations.push_back(earlier.space()->ConfigurationAt(point));
    search.observations.push_back(earlier.At(point));
  }
  return search;
}

// The pasts that serve the seeds in turn.
absl::StatusOr<std::vector<Past>> ReadPasts(const ReplayOptions& options, const Recording& target) {
  std::vector<Past> pasts(options.history_trials == 0 ? 1 : kSearchedHistories);
  // Seeds of their own: the same ones would start every search at the same configurations.
  Random seeds(0);
  for (const fs::path& path : options.history) {
    ASSIGN_OR_RETURN(Recording recording, ReadRecording(path));
    const Source source{.id = std::to_string(pasts[0].size()),
                        .case_values = recording.case_values,
                        .same_device = recording.device == target.device,
                        .same_revision = recording.kernel == target.kernel};
    const RecordedSpace earlier(std::move(recording));
    for (Past& past : pasts)
      past.push_back(Recall(earlier, source, options.history_trials, seeds()));
  }
  return pasts;
}

void Teach(const Past& past, bool shuffle, uint64_t seed, Strategy& strategy) {
  Random random(seed);
  for (const EarlierSearch& search : past) {
    std::vector<Observation> observations = search.observations;
    if (shuffle) std::ranges::shuffle(observations, random);
    for (size_t i = 0; i < observations.size(); ++i) {
      strategy.Learn(search.source, search.configurations[i], observations[i]);
    }
  }
}

// `chosen` has been accepted by MakeStrategy.
ReplayResult Score(const RecordedSpace& recorded, const std::vector<Past>& pasts,
                   const StrategyOptions& chosen, const ReplayOptions& options) {
  const auto run = [&](uint64_t seed) {
    const double start = ThreadCpuSeconds();
    StrategyOptions seeded = chosen;
    seeded.seed = seed;
    const auto strategy = MakeStrategy(recorded.space(), seeded);
    Teach(pasts[seed % pasts.size()], options.shuffle_history, seed, **strategy);
    std::vector<double> fractions = Run(recorded, **strategy, options, seed).Search();
    return std::pair(std::move(fractions), ThreadCpuSeconds() - start);
  };
  ReplayResult result{.fraction_of_best = std::vector<double>(options.trials),
                      .configurations = recorded.recording().results.size(),
                      .best_time_us = recorded.best_us()};
  const auto policy = options.threads > 1 ? std::launch::async : std::launch::deferred;
  for (int first = 0; first < options.seeds; first += options.threads) {
    std::vector<std::future<std::pair<std::vector<double>, double>>> batch;
    for (int i = first; i < std::min(first + options.threads, options.seeds); ++i) {
      batch.push_back(std::async(policy, run, options.first_seed + i));
    }
    for (auto& future : batch) {
      const auto [fractions, cpu_seconds] = future.get();
      for (int t = 0; t < options.trials; ++t) result.fraction_of_best[t] += fractions[t];
      result.cpu_seconds_per_run += cpu_seconds / options.seeds;
    }
  }
  for (double& sum : result.fraction_of_best) sum /= options.seeds;
  return result;
}

}  // namespace

absl::StatusOr<ReplayResult> Replay(const ReplayOptions& options) {
  RETURN_IF_ERROR(Check(options));
  ASSIGN_OR_RETURN(Recording recording, ReadRecording(options.space));
  const RecordedSpace recorded(std::move(recording));
  if (std::isinf(recorded.best_us())) {
    return BadInput("{}: every configuration failed, so there is no best to score against",
                    options.space.string());
  }
  StrategyOptions chosen{.name = options.strategy};
  if (!options.estimate.empty()) {
    ASSIGN_OR_RETURN(chosen.estimate,
                     MakeEstimate(options.estimate, options.estimate_constants, *recorded.space()));
  }
  RETURN_IF_ERROR(MakeStrategy(recorded.space(), chosen).status());
  ASSIGN_OR_RETURN(const std::vector<Past> pasts, ReadPasts(options, recorded.recording()));
  return Score(recorded, pasts, chosen, options);
}

}  // namespace tuner
