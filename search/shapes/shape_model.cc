#include "search/shapes/shape_model.h"

#include <cmath>

#include "search/models/thinning.h"
#include "search/models/workload_model.h"

namespace tuner {
namespace {

constexpr size_t kMostResultsOfCase = 1000;

std::unique_ptr<WorkloadModel> ModelOf(const ResultTable& table) {
  const std::vector<ResultTable::Case>& cases = table.cases();
  auto model = std::make_unique<WorkloadModel>(
      std::vector{Space::FromPoints(table.parameters(), table.points(), cases[0].values)},
      std::nullopt);
  for (size_t c = 0; c < cases.size(); ++c) {
    if (c > 0) model->AddCase(cases[c].values);
    for (const ResultTable::Result& result : Thinned(cases[c].results, kMostResultsOfCase)) {
      const auto kind = result.time_us > 0 ? Observation::Kind::kTimed : Observation::Kind::kFailed;
      model->Record(c, table.points()[result.configuration], {kind, result.time_us});
    }
  }
  return model;
}

}  // namespace

ShapeModel::ShapeModel(const ResultTable& table, ShapeHints hints)
    : table_(table), counting_(table, std::move(hints)) {
  if (!IsSwept(table)) model_ = ModelOf(table);
}

ShapeModel::~ShapeModel() = default;

std::vector<double> ShapeModel::Predict(const Values& case_values,
                                        std::span<const ResultTable::Id> candidates) {
  if (model_ == nullptr) return counting_.Predict(case_values, candidates);
  std::vector<Point> points;
  points.reserve(candidates.size());
  for (const ResultTable::Id id : candidates) points.push_back(table_.points()[id]);
  std::vector<double> fractions = model_->Fractions(case_values, points);
  if (!counting_.has_estimate()) return fractions;
  const std::vector<double> counted = counting_.Predict(case_values, candidates);
  for (size_t i = 0; i < fractions.size(); ++i) fractions[i] = std::sqrt(fractions[i] * counted[i]);
  return fractions;
}

}  // namespace tuner
