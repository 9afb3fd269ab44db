// Runs a strategy on recorded cases, where a trial is a look-up, under a simulated clock.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

// A case in which every legal configuration has its result.
class RecordedCase {
 public:
  struct Result {
    Point point;
    Observation observation;
    BuildFacts facts;
  };

  // Each point once.
  RecordedCase(std::vector<Parameter> parameters, const Values& case_values,
               std::vector<Result> results, double weight = 1, const Values& hardware = {});

  const WorkloadCase& searched() const { return searched_; }
  const Space& space() const { return *searched_.space; }
  // In ascending order of the points.
  const std::vector<Result>& results() const { return results_; }
  // Infinite if everything failed.
  double best_us() const { return best_us_; }
  // The point is legal.
  const Result& At(const Point& point) const;
  // With the results dealt out at random among the points.
  RecordedCase Shuffled(Random& random) const;

 private:
  WorkloadCase searched_;
  std::vector<Result> results_;
  double best_us_ = std::numeric_limits<double>::infinity();
};

struct SimulationOptions {
  // For each case, and for all together.
  int trials = 100;
  int total_trials = 100;
  // The deviation of a timing's logarithm.
  double noise = 0;
  // Trials in flight at once. Where nothing takes time, they finish in a random order.
  int pending = 1;
  // There is one device. A build serves every case, and every value of the run-time parameters.
  double build_seconds = 0;
  double trial_seconds = 0;
  int build_jobs = 1;
  // The strategy is not told what its trials took.
  bool hide_costs = false;
  // The score leaves out the cases after so many.
  size_t scored_cases = std::numeric_limits<size_t>::max();
};

struct Simulation {
  // After each trial: the weighted mean of the cases' fractions, and the time on the clock.
  std::vector<double> scores;
  std::vector<double> seconds;
  // At the end, each case's best time over the true time of its winner; 0 if it has none.
  std::vector<double> fractions;
  // For each case.
  std::vector<std::vector<Point>> tried;
  int builds = 0;
};

// Drives the strategy as `tuner search` does. With noise, each new leader is timed again and the
// winner is the best of three finalists over five repeats.
Simulation Simulate(const std::vector<const RecordedCase*>& cases, Strategy& strategy,
                    const SimulationOptions& options, uint64_t seed);

}  // namespace tuner
