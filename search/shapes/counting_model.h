// Predicts how configurations do on a case by counting.
//
// A configuration's log time over the case's best is what can be counted (the study's estimate and
// the waste of its tiling, each as far as the stored times bear it out) plus a rest. The rest is
// kriged from the same and like configurations on the nearest cases: a small Gaussian process for
// each prediction.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "search/shapes/configuration_distance.h"
#include "search/shapes/tiling.h"

namespace tuner {

// How many cases a prediction draws on.
inline constexpr size_t kMostNeighbours = 16;

// Whether most configurations have run on most cases. Only then can a tiling be told from chance.
bool IsSwept(const ResultTable& table);

struct ShapeHints {
  // Counts that the device's description gives.
  std::vector<double> core_counts;
  // The logarithm of the study's estimate for a case and a configuration. May be empty.
  std::function<std::optional<double>(const Values&, const Values&)> log_estimate;
};

// Not thread-safe.
class CountingModel {
 public:
  // The table outlives the model and gains nothing.
  CountingModel(const ResultTable& table, ShapeHints hints);

  // As ShapeModel::Predict.
  std::vector<double> Predict(const Values& case_values,
                              std::span<const ResultTable::Id> candidates);
  // As ShapeModel::Screen: the rest is a weighted mean of the candidate's own on the nearest cases.
  std::vector<double> Screen(const Values& case_values,
                             std::span<const ResultTable::Id> candidates);

  bool has_estimate() const { return estimate_share_ > 0; }

 private:
  // What can be counted of a configuration on a case.
  struct Count {
    double log_time = 0;
    double log_tiles = 0;
  };

  struct NearbyResult {
    // Among the neighbours, and after them the asked case.
    size_t neighbour = 0;
    ResultTable::Id configuration = 0;
    double log_tiles = 0;
    double rest = 0;
  };

  struct Neighbourhood;

  // What is kept of each case of the table.
  struct Known {
    CaseSizes sizes;
    // What can be counted of its best configurations.
    double level = 0;
  };

  void FitEstimate();
  double LogEstimate(size_t place, ResultTable::Id id);
  Count CountOf(const CaseSizes& sizes, ResultTable::Id id, double log_estimate) const;
  const Known& KnownOf(size_t place);
  NearbyResult Nearby(size_t neighbour, size_t place, const ResultTable::Result& result);
  float OwnRest(size_t place, ResultTable::Id id);
  // Distances and places, nearest first.
  std::vector<std::pair<double, size_t>> NearestCases(const Values& case_values,
                                                      bool as_if_untuned) const;
  std::vector<Count> CountsOf(const Values& case_values,
                              std::span<const ResultTable::Id> candidates) const;
  Neighbourhood NeighbourhoodOf(const Values& case_values, bool as_if_untuned) const;
  std::vector<double> Predict(const Values& case_values,
                              std::span<const ResultTable::Id> candidates,
                              const Neighbourhood& near);
  void TestTiling();
  double MeanFractionOfAnswers();
  std::vector<const ResultTable::Result*> MostAlike(const ResultTable::Case& one,
                                                    ResultTable::Id id) const;
  double RestOf(const Neighbourhood& near, ResultTable::Id id, double log_tiles);

  const ResultTable& table_;
  ShapeHints hints_;
  // The places of the cases that the model as a whole is fitted to.
  std::vector<size_t> sample_;
  ConfigurationDistance distance_;
  // For each case, as they were asked for.
  std::vector<std::unordered_map<ResultTable::Id, double>> log_estimates_;
  std::vector<std::optional<Known>> known_;
  // For each case, by Id: infinite until it is asked for, and NaN where it did not run.
  std::vector<std::vector<float>> own_rests_;
  double estimate_share_ = 0;
  Tiling tiling_;
};

}  // namespace tuner
