// Predicts how configurations do on a case where they have not run.
#pragma once

#include <memory>

#include "search/shapes/counting_model.h"

namespace tuner {

class WorkloadModel;

// The model of the search predicts from searched cases, with a say for the study's estimate. In a
// swept table each configuration's own results say more than a model that holds a few hundred, so
// counting predicts alone. Not thread-safe.
class ShapeModel {
 public:
  // The table outlives the model and gains nothing.
  ShapeModel(const ResultTable& table, ShapeHints hints);
  ~ShapeModel();

  // For each candidate, the fraction of the case's best speed that it should reach, less a margin
  // for what is not known. It ranks them, and may pass 1. The case may be one of the table's.
  std::vector<double> Predict(const Values& case_values,
                              std::span<const ResultTable::Id> candidates);
  // Rough scores, higher for faster candidates, in far less time.
  std::vector<double> Screen(const Values& case_values,
                             std::span<const ResultTable::Id> candidates) {
    return counting_.Screen(case_values, candidates);
  }

 private:
  const ResultTable& table_;
  CountingModel counting_;
  // Null where counting predicts alone.
  std::unique_ptr<WorkloadModel> model_;
};

}  // namespace tuner
