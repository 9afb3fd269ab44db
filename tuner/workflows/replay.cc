#include "tuner/workflows/replay.h"

#include <algorithm>
#include <ctime>
#include <future>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/shapes/inference.h"
#include "tuner/formats/import/recorded_workload.h"

namespace tuner {
namespace {

constexpr int kDefaultTrials = 100;
constexpr int kMaxTrials = 1'000'000;
constexpr int kMaxSeeds = 100'000;
constexpr int kMaxThreads = 1024;
constexpr double kMaxSeconds = 1e6;
constexpr int kSearchedHistories = 3;
// A study's default tolerance.
constexpr double kLeastGain = 0.01;

// What one earlier search left in the database.
struct EarlierSearch {
  Source source;
  std::vector<Values> configurations;
  std::vector<Observation> observations;
};
using Past = std::vector<EarlierSearch>;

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
  if (options.spaces.empty()) return BadInput("there is no space to replay");
  RETURN_IF_ERROR(CheckRange("trials", options.trials.value_or(1), 1, kMaxTrials));
  RETURN_IF_ERROR(CheckRange("total trials", options.total_trials.value_or(1), 1, kMaxTrials));
  RETURN_IF_ERROR(CheckRange("seeds", options.seeds, 1, kMaxSeeds));
  RETURN_IF_ERROR(CheckRange("noise", options.noise, 0, 1));
  RETURN_IF_ERROR(CheckRange("pending", options.pending.value_or(1), 1, kMaxTrials));
  RETURN_IF_ERROR(CheckRange("build seconds", options.build_seconds, 0, kMaxSeconds));
  RETURN_IF_ERROR(CheckRange("trial seconds", options.trial_seconds, 0, kMaxSeconds));
  RETURN_IF_ERROR(CheckRange("build jobs", options.build_jobs, 1, kMaxThreads));
  RETURN_IF_ERROR(CheckRange("history trials", options.history_trials, 0, kMaxTrials));
  if (options.estimate.empty() && !options.estimate_constants.empty()) {
    return BadInput("there are constants, but no estimate that uses them");
  }
  return CheckRange("threads", options.threads, 1, kMaxThreads);
}

SimulationOptions SimulationOf(const ReplayOptions& options) {
  const int trials = options.trials.value_or(options.total_trials.value_or(kDefaultTrials));
  const int64_t all = trials * (std::ssize(options.spaces) + std::ssize(options.shuffled));
  return {
      .trials = trials,
      .total_trials =
          static_cast<int>(std::min<int64_t>(all, options.total_trials.value_or(kMaxTrials))),
      .noise = options.noise,
      .pending = options.pending.value_or(options.build_seconds > 0 ? options.build_jobs + 1 : 1),
      .build_seconds = options.build_seconds,
      .trial_seconds = options.trial_seconds,
      .build_jobs = options.build_jobs,
      .hide_costs = options.ignore_seconds};
}

EarlierSearch Recall(const RecordedCase& earlier, const Source& source, int trials, uint64_t seed) {
  std::vector<Point> points;
  if (trials == 0) {
    for (const RecordedCase::Result& result : earlier.results()) points.push_back(result.point);
  } else {
    const auto strategy = MakeStrategy({earlier.searched()}, {.seed = seed});
    points =
        Simulate({&earlier}, **strategy, {.trials = trials, .total_trials = trials}, seed).tried[0];
  }
  EarlierSearch search{source};
  for (const Point& point : points) {
    search.configurations.push_back(earlier.space().ConfigurationAt(point));
    search.observations.push_back(earlier.At(point).observation);
  }
  return search;
}

// The place of `name` in `known`, which gains it if it is new.
int NumberAmong(const std::string& name, std::vector<std::string>& known) {
  const auto place = std::ranges::find(known, name) - known.begin();
  if (place == std::ssize(known)) known.push_back(name);
  return static_cast<int>(place);
}

// The pasts that serve the seeds in turn.
absl::StatusOr<std::vector<Past>> ReadPasts(const ReplayOptions& options,
                                            const RecordedWorkload& target) {
  std::vector<Past> pasts(options.history_trials == 0 ? 1 : kSearchedHistories);
  // Seeds of their own: the same ones would start every search at the same configurations.
  Random seeds(0);
  std::vector<std::string> devices = {target.device};
  std::vector<std::string> kernels = {target.kernel};
  for (const fs::path& path : options.history) {
    ASSIGN_OR_RETURN(const RecordedWorkload earlier, ReadWorkload({path}, {}));
    const Source source{.id = std::to_string(pasts[0].size()),
                        .case_values = earlier.cases[0].space().case_values(),
                        .device = NumberAmong(earlier.device, devices),
                        .revision = NumberAmong(earlier.kernel, kernels)};
    for (Past& past : pasts)
      past.push_back(Recall(earlier.cases[0], source, options.history_trials, seeds()));
  }
  return pasts;
}

void Teach(const Past& past, bool shuffle, Random& random, Strategy& strategy) {
  for (const EarlierSearch& search : past) {
    std::vector<Observation> observations = search.observations;
    if (shuffle) std::ranges::shuffle(observations, random);
    for (size_t i = 0; i < observations.size(); ++i) {
      strategy.Learn(search.source, search.configurations[i], observations[i]);
    }
  }
}

// What the database would hold after the search.
ResultTable TableOf(const std::vector<const RecordedCase*>& cases, const Simulation& run) {
  const Space& space = cases[0]->space();
  ResultTable table(space.ConfigurationAt(cases[0]->results()[0].point).Names());
  for (size_t c = 0; c < cases.size(); ++c) {
    std::vector<v1::Standing> standings;
    for (const Point& point : run.tried[c]) {
      const Observation& observation = cases[c]->At(point).observation;
      const bool ran = observation.kind == Observation::Kind::kTimed;
      v1::Trial trial;
      *trial.mutable_configuration() = ToWire(space.ConfigurationAt(point));
      trial.set_purpose(v1::PURPOSE_SEARCH);
      trial.set_outcome(ran ? v1::OUTCOME_OK : v1::OUTCOME_RUN_FAILED);
      trial.set_time_us(observation.time_us);
      trial.set_checked(ran);
      AddToStanding(trial, standings.emplace_back());
    }
    table.AddCase(cases[c]->space().case_values(), standings);
  }
  return table;
}

double FractionWithNoTrial(const RecordedCase& untuned, const ResultTable& table, Ranker& ranker) {
  const Space& space = untuned.space();
  const std::vector<Inferred> ranked = ranker.Rank(
      space.case_values(), [&](const Values& one) { return space.Find(one).has_value(); }, 1);
  if (ranked.empty()) return 0;
  const Observation& answer =
      untuned.At(*space.Find(table.ConfigurationOf(ranked[0].configuration))).observation;
  return answer.kind == Observation::Kind::kTimed ? untuned.best_us() / answer.time_us : 0;
}

class Replayer {
 public:
  // `cases` are those of `spaces`, `shuffled` and `untuned`, in that order. `chosen` has been
  // accepted by MakeStrategy.
  Replayer(const ReplayOptions& options, const std::vector<RecordedCase>& cases,
           const std::vector<Past>& pasts, StrategyOptions chosen)
      : options_(options),
        simulation_(SimulationOf(options)),
        cases_(cases),
        searched_(options.spaces.size() + options.shuffled.size()),
        pasts_(pasts),
        chosen_(std::move(chosen)) {
    simulation_.scored_cases = options.spaces.size();
  }

  ReplayResult Score() const {
    ReplayResult result{std::vector<double>(simulation_.total_trials),
                        std::vector<double>(simulation_.total_trials)};
    for (const fs::path& path : options_.spaces) {
      const RecordedCase& one = cases_[result.cases.size()];
      result.cases.push_back({path, one.results().size(), one.best_us()});
    }
    for (const fs::path& path : options_.untuned) {
      const RecordedCase& one = cases_[searched_ + result.untuned.size()];
      result.untuned.push_back({path, one.results().size(), one.best_us()});
    }
    const auto policy = options_.threads > 1 ? std::launch::async : std::launch::deferred;
    for (int first = 0; first < options_.seeds; first += options_.threads) {
      std::vector<std::future<Run>> batch;
      for (int i = first; i < std::min(first + options_.threads, options_.seeds); ++i) {
        batch.push_back(std::async(policy, &Replayer::RunSeed, this, options_.first_seed + i));
      }
      for (std::future<Run>& future : batch) Add(future.get(), result);
    }
    Average(result);
    return result;
  }

 private:
  struct Run {
    Simulation simulation;
    std::vector<double> untuned;
    double cpu_seconds = 0;
  };

  Run RunSeed(uint64_t seed) const {
    const double start = ThreadCpuSeconds();
    Random random(seed);
    std::deque<RecordedCase> shuffled;
    std::vector<const RecordedCase*> cases;
    std::vector<WorkloadCase> workload;
    for (size_t c = 0; c < searched_; ++c) {
      cases.push_back(c < options_.spaces.size()
                          ? &cases_[c]
                          : &shuffled.emplace_back(cases_[c].Shuffled(random)));
      workload.push_back(cases_[c].searched());
    }
    StrategyOptions seeded = chosen_;
    seeded.seed = seed;
    const auto strategy = MakeStrategy(workload, seeded);
    Teach(pasts_[seed % pasts_.size()], options_.shuffle_history, random, **strategy);
    Run run{Simulate(cases, **strategy, simulation_, seed)};
    run.cpu_seconds = ThreadCpuSeconds() - start;
    if (options_.untuned.empty()) return run;
    const ResultTable table = TableOf(cases, run.simulation);
    std::optional<Ranker> ranker;
    if (!table.cases().empty()) ranker.emplace(table, ShapeHints());
    for (size_t c = searched_; c < cases_.size(); ++c) {
      run.untuned.push_back(ranker ? FractionWithNoTrial(cases_[c], table, *ranker) : 0);
    }
    return run;
  }

  static void Add(const Run& run, ReplayResult& sums) {
    const Simulation& simulation = run.simulation;
    for (size_t t = 0; t < sums.seconds.size(); ++t) {
      const size_t last = std::min(t, simulation.scores.size() - 1);
      sums.fraction_of_best[t] += simulation.scores[last];
      sums.seconds[t] += simulation.seconds[last];
    }
    for (size_t c = 0; c < sums.cases.size(); ++c) {
      sums.cases[c].fraction_of_best += simulation.fractions[c];
      sums.cases[c].trials += static_cast<double>(simulation.tried[c].size());
    }
    for (size_t c = 0; c < sums.untuned.size(); ++c)
      sums.untuned[c].fraction_of_best += run.untuned[c];
    sums.builds += simulation.builds;
    sums.cpu_seconds_per_run += run.cpu_seconds;
  }

  void Average(ReplayResult& sums) const {
    const double seeds = options_.seeds;
    for (double& sum : sums.fraction_of_best) sum /= seeds;
    for (double& sum : sums.seconds) sum /= seeds;
    for (auto* cases : {&sums.cases, &sums.untuned}) {
      for (ReplayResult::Case& one : *cases) {
        one.fraction_of_best /= seeds;
        one.trials /= seeds;
      }
    }
    sums.builds /= seeds;
    sums.cpu_seconds_per_run /= seeds;
  }

  const ReplayOptions& options_;
  SimulationOptions simulation_;
  const std::vector<RecordedCase>& cases_;
  size_t searched_;
  const std::vector<Past>& pasts_;
  StrategyOptions chosen_;
};

}  // namespace

absl::StatusOr<ReplayResult> Replay(const ReplayOptions& options) {
  RETURN_IF_ERROR(Check(options));
  std::vector<fs::path> paths = options.spaces;
  paths.insert(paths.end(), options.shuffled.begin(), options.shuffled.end());
  paths.insert(paths.end(), options.untuned.begin(), options.untuned.end());
  ASSIGN_OR_RETURN(const RecordedWorkload workload, ReadWorkload(paths, options.run_time));
  StrategyOptions chosen{.name = options.strategy,
                         .cases_apart = options.cases_apart,
                         .least_gain = options.trials ? 0 : kLeastGain};
  for (size_t c = 0; c < paths.size(); ++c) {
    if (std::isinf(workload.cases[c].best_us())) {
      return BadInput("{}: every configuration failed, so there is no best to score against",
                      paths[c].string());
    }
    if (options.estimate.empty()) continue;
    ASSIGN_OR_RETURN(chosen.estimate, MakeEstimate(options.estimate, options.estimate_constants,
                                                   workload.cases[c].space()));
  }
  RETURN_IF_ERROR(MakeStrategy({workload.cases[0].searched()}, chosen).status());
  ASSIGN_OR_RETURN(const std::vector<Past> pasts, ReadPasts(options, workload));
  return Replayer(options, workload.cases, pasts, chosen).Score();
}

}  // namespace tuner
