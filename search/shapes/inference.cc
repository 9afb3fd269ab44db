#include "search/shapes/inference.h"

#include <algorithm>
#include <tuple>

namespace tuner {
namespace {

constexpr size_t kMostCandidates = 600;

}  // namespace

std::vector<ResultTable::Id> ShortList(const ResultTable& table, size_t most,
                                       const IsLegal& is_legal) {
  // So that a flood of unchecked imports cannot crowd out what was checked.
  std::vector<std::tuple<bool, size_t, ResultTable::Id>> ranked;
  for (const ResultTable::Case& one : table.cases()) {
    for (size_t rank = 0; rank < one.results.size() && one.results[rank].time_us > 0; ++rank) {
      ranked.emplace_back(!one.results[rank].checked, rank, one.results[rank].configuration);
    }
  }
  std::ranges::sort(ranked);
  std::vector<bool> met(table.points().size());
  std::vector<ResultTable::Id> list;
  for (const auto& [unchecked, rank, id] : ranked) {
    if (list.size() == most) break;
    if (!met[id] && is_legal(table.ConfigurationOf(id))) list.push_back(id);
    met[id] = true;
  }
  return list;
}

std::vector<Inferred> RankForCase(const ResultTable& table, const Values& case_values,
                                  const ShapeHints& hints, const IsLegal& is_legal) {
  if (table.cases().empty()) return {};
  ShapeModel model(table, hints);
  return RankForCase(table, model, case_values, is_legal);
}

std::vector<Inferred> RankForCase(const ResultTable& table, ShapeModel& model,
                                  const Values& case_values, const IsLegal& is_legal) {
  const std::vector<ResultTable::Id> candidates = ShortList(table, kMostCandidates, is_legal);
  if (candidates.empty()) return {};
  const std::vector<double> fractions = model.Predict(case_values, candidates);
  std::vector<std::tuple<bool, bool, double, size_t>> order;
  for (size_t i = 0; i < candidates.size(); ++i) {
    bool checked = false;
    bool broke = false;
    for (const ResultTable::Case& one : table.cases()) {
      const ResultTable::Result* result = one.Find(candidates[i]);
      checked |= result != nullptr && result->checked;
      broke |= result != nullptr && result->broke;
    }
    order.emplace_back(!checked, broke, -fractions[i], i);
  }
  std::ranges::sort(order);
  std::vector<Inferred> ranked;
  ranked.reserve(order.size());
  for (const auto& [unchecked, broke, slowness, i] : order)
    ranked.push_back({candidates[i], !unchecked});
  return ranked;
}

}  // namespace tuner
