#include "search/shapes/inference.h"

#include <algorithm>
#include <tuple>

namespace tuner {
namespace {

// So many leaders are screened together, and so many of them are then predicted with care.
constexpr size_t kScreened = 600;
constexpr size_t kLeastPredicted = 24;

}  // namespace

std::vector<ResultTable::Id> LeadersOf(const ResultTable& table) {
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
    if (!met[id]) list.push_back(id);
    met[id] = true;
  }
  return list;
}

Ranker::Ranker(const ResultTable& table, ShapeHints hints)
    : table_(table),
      model_(table, std::move(hints)),
      leaders_(LeadersOf(table)),
      flaws_(table.points().size()) {
  for (const ResultTable::Case& one : table.cases()) {
    for (const ResultTable::Result& result : one.results) {
      flaws_[result.configuration].unchecked &= !result.checked;
      flaws_[result.configuration].broke |= result.broke;
    }
  }
}

std::vector<ResultTable::Id> Ranker::Sorted(std::span<const ResultTable::Id> candidates,
                                            std::span<const double> scores) const {
  std::vector<std::tuple<Flaws, double, size_t>> order;
  order.reserve(candidates.size());
  for (size_t i = 0; i < candidates.size(); ++i)
    order.emplace_back(flaws_[candidates[i]], -scores[i], i);
  std::ranges::sort(order);
  std::vector<ResultTable::Id> sorted;
  sorted.reserve(order.size());
  for (const auto& [flaws, slowness, i] : order) sorted.push_back(candidates[i]);
  return sorted;
}

std::vector<Inferred> Ranker::Rank(const Values& case_values, const IsLegal& is_legal,
                                   size_t wanted) {
  wanted = std::max(wanted, kLeastPredicted);
  std::vector<ResultTable::Id> chosen;
  for (std::span<const ResultTable::Id> rest = leaders_; !rest.empty() && chosen.size() < wanted;) {
    const auto batch = rest.first(std::min(rest.size(), kScreened));
    rest = rest.subspan(batch.size());
    for (const ResultTable::Id id : Sorted(batch, model_.Screen(case_values, batch))) {
      if (chosen.size() < wanted && is_legal(table_.ConfigurationOf(id))) chosen.push_back(id);
    }
  }
  if (chosen.empty()) return {};
  std::vector<Inferred> ranked;
  for (const ResultTable::Id id : Sorted(chosen, model_.Predict(case_values, chosen)))
    ranked.push_back({id, !flaws_[id].unchecked});
  return ranked;
}

}  // namespace tuner
