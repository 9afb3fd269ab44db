#include "search/replay/simulation.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

namespace tuner {
namespace {

constexpr size_t kFinalists = 3;
constexpr size_t kRepeats = 5;

class Simulator {
 public:
  Simulator(const std::vector<const RecordedCase*>& cases, Strategy& strategy,
            const SimulationOptions& options, uint64_t seed)
      : cases_(cases),
        strategy_(strategy),
        options_(options),
        random_(~seed),
        allowance_{std::vector<int64_t>(cases.size(), options.trials), options.total_trials,
                   options.build_jobs},
        finalists_(cases.size()) {
    result_.fractions.resize(cases.size());
    result_.tried.resize(cases.size());
    for (int job = 0; job < options.build_jobs; ++job) builders_free_at_.insert(0);
  }

  Simulation Run() && {
    for (Fill(); !pending_.empty(); Fill()) {
      // The device takes the trial whose build was ready first.
      std::swap(pending_[RandomIndex(pending_.size(), random_)], pending_.front());
      std::swap(*std::ranges::min_element(pending_, {}, &Trial::ready_at), pending_.back());
      const Trial trial = std::move(pending_.back());
      pending_.pop_back();
      now_ = std::max(now_, trial.ready_at) + options_.trial_seconds;
      Measure(trial);
    }
    result_.builds = static_cast<int>(built_at_.size());
    return std::move(result_);
  }

 private:
  struct Trial {
    size_t case_index = 0;
    Point point;
    double ready_at = 0;
    double build_seconds = 0;
  };

  void Fill() {
    while (std::ssize(pending_) < options_.pending && allowance_.total_trials > 0) {
      const Decision decision = strategy_.Propose(allowance_);
      for (const size_t settled : decision.settled) allowance_.trials[settled] = 0;
      if (!decision.proposal) return;
      Trial trial{decision.proposal->case_index, decision.proposal->point};
      --allowance_.trials[trial.case_index];
      --allowance_.total_trials;
      const auto [built, is_new] =
          built_at_.try_emplace(cases_[trial.case_index]->space().BuildOf(trial.point));
      if (is_new) {
        trial.build_seconds = options_.build_seconds;
        const double free_at = builders_free_at_.extract(builders_free_at_.begin()).value();
        built->second = std::max(now_, free_at) + trial.build_seconds;
        builders_free_at_.insert(built->second);
      }
      trial.ready_at = std::max(now_, built->second);
      result_.tried[trial.case_index].push_back(trial.point);
      pending_.push_back(std::move(trial));
    }
  }

  double Noisy(double time_us) { return time_us * std::exp(options_.noise * normal_(random_)); }

  void Measure(const Trial& trial) {
    const size_t c = trial.case_index;
    const RecordedCase::Result& recorded = cases_[c]->At(trial.point);
    Observation observation = recorded.observation;
    std::multimap<double, double>& finalists = finalists_[c];
    if (observation.kind == Observation::Kind::kTimed) {
      const double true_us = observation.time_us;
      observation.time_us = Noisy(true_us);
      if (finalists.empty() || observation.time_us < finalists.begin()->first) {
        observation.time_us = (observation.time_us + Noisy(true_us)) / 2;
      }
      finalists.emplace(observation.time_us, true_us);
      if (finalists.size() > kFinalists) finalists.erase(std::prev(finalists.end()));
    }
    if (!options_.hide_costs) {
      strategy_.NoteCost(c, trial.point, {trial.build_seconds, options_.trial_seconds});
    }
    strategy_.NoteFacts(c, trial.point, recorded.facts);
    strategy_.Observe(c, trial.point, observation);
    result_.fractions[c] = cases_[c]->best_us() / WinnersTrueTime(finalists);
    double sum = 0;
    double weights = 0;
    for (size_t each = 0; each < std::min(cases_.size(), options_.scored_cases); ++each) {
      sum += cases_[each]->searched().weight * result_.fractions[each];
      weights += cases_[each]->searched().weight;
    }
    result_.scores.push_back(sum / weights);
    result_.seconds.push_back(now_);
  }

  // As if the search ended here.
  double WinnersTrueTime(const std::multimap<double, double>& finalists) {
    double lowest_median = std::numeric_limits<double>::infinity();
    double winners = lowest_median;
    for (const auto& [measured_us, true_us] : finalists) {
      std::array<double, kRepeats> repeats{};
      for (double& repeat : repeats) repeat = Noisy(true_us);
      std::ranges::sort(repeats);
      if (repeats[kRepeats / 2] >= lowest_median) continue;
      lowest_median = repeats[kRepeats / 2];
      winners = true_us;
    }
    return winners;
  }

  const std::vector<const RecordedCase*>& cases_;
  Strategy& strategy_;
  const SimulationOptions& options_;
  Random random_;
  std::normal_distribution<double> normal_;
  Allowance allowance_;
  std::vector<Trial> pending_;
  double now_ = 0;
  std::multiset<double> builders_free_at_;
  std::unordered_map<size_t, double> built_at_;
  // For each case, the measured time of each of the best, and its true time.
  std::vector<std::multimap<double, double>> finalists_;
  Simulation result_;
};

}  // namespace

RecordedCase::RecordedCase(std::vector<Parameter> parameters, const Values& case_values,
                           std::vector<Result> results, double weight, const Values& hardware)
    : results_(std::move(results)) {
  std::ranges::sort(results_, {}, &Result::point);
  std::vector<Point> points;
  points.reserve(results_.size());
  for (const auto& [point, observation, facts] : results_) {
    points.push_back(point);
    if (observation.kind == Observation::Kind::kTimed)
      best_us_ = std::min(best_us_, observation.time_us);
  }
  searched_ = {Space::FromPoints(std::move(parameters), std::move(points), case_values, hardware),
               weight};
}

const RecordedCase::Result& RecordedCase::At(const Point& point) const {
  return *std::ranges::lower_bound(results_, point, {}, &Result::point);
}

RecordedCase RecordedCase::Shuffled(Random& random) const {
  RecordedCase shuffled = *this;
  for (size_t i = results_.size(); i > 1; --i) {
    std::swap(shuffled.results_[i - 1].observation,
              shuffled.results_[RandomIndex(i, random)].observation);
  }
  return shuffled;
}

Simulation Simulate(const std::vector<const RecordedCase*>& cases, Strategy& strategy,
                    const SimulationOptions& options, uint64_t seed) {
  return Simulator(cases, strategy, options, seed).Run();
}

}  // namespace tuner
