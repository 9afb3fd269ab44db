#include "search/shapes/result_table.h"

#include <algorithm>

#include "common/records/standing.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

// How many numbers it holds; none for a text or a bool.
std::optional<size_t> CountOfNumbers(const Value& value) {
  if (const auto* list = std::get_if<IntList>(&value)) return list->size();
  const bool is_number = AsNumber(value) && !std::holds_alternative<bool>(value);
  return is_number ? std::optional<size_t>(1) : std::nullopt;
}

}  // namespace

bool AreComparable(const Values& a, const Values& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const Values::Entry& entry) {
           const Value* other = b.Find(entry.name);
           if (other == nullptr) return false;
           const std::optional<size_t> count = CountOfNumbers(entry.value);
           return (count && count == CountOfNumbers(*other)) ||
                  CanonicalText(entry.value) == CanonicalText(*other);
         });
}

const ResultTable::Result* ResultTable::Case::Find(Id configuration) const {
  const auto found = place_of.find(configuration);
  return found == place_of.end() ? nullptr : &results[found->second];
}

double ResultTable::Case::FractionOf(const Result& result) const {
  return result.time_us > 0 ? results.front().time_us / result.time_us : 0;
}

ResultTable::ResultTable(const std::vector<std::string>& parameter_names)
    : place_of_value_(parameter_names.size()) {
  for (const std::string& name : parameter_names) parameters_.push_back({name});
}

std::optional<ResultTable::Id> ResultTable::IdOf(const Values& configuration) {
  if (configuration.size() != parameters_.size()) return std::nullopt;
  Point point(parameters_.size());
  for (size_t i = 0; i < point.size(); ++i) {
    const Value* value = configuration.Find(parameters_[i].name);
    if (value == nullptr) return std::nullopt;
    const auto [place, is_new] =
        place_of_value_[i].try_emplace(CanonicalText(*value), parameters_[i].values.size());
    if (is_new) parameters_[i].values.push_back(*value);
    point[i] = place->second;
  }
  const auto [known, is_new] = id_of_point_.try_emplace(point, points_.size());
  if (is_new) points_.push_back(std::move(point));
  return known->second;
}

bool ResultTable::AddCase(Values values, const std::vector<v1::Standing>& standings) {
  Case added{std::move(values)};
  for (const v1::Standing& standing : standings) {
    const std::optional<Id> id = IdOf(FromWire(standing.configuration()));
    if (!id) continue;
    added.results.push_back({.configuration = *id,
                             .time_us = MayBeAnswer(standing) ? TimeOf(standing) : 0,

                             .checked = standing.checked(),
                             .broke = standing.failed_check() ||
                                      standing.outcome() == v1::OUTCOME_BUILD_FAILED ||
                                      standing.outcome() == v1::OUTCOME_RUN_FAILED});
  }
  std::ranges::stable_sort(added.results, {}, [](const Result& result) {
    return std::pair(result.time_us == 0, result.time_us);
  });
  if (added.results.empty() || added.results.front().time_us == 0) return false;
  for (uint32_t i = 0; i < added.results.size(); ++i) {
    added.place_of[added.results[i].configuration] = i;
  }
  cases_.push_back(std::move(added));
  return true;
}

Values ResultTable::ConfigurationOf(Id id) const {
  Values configuration;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    configuration.Set(parameters_[i].name, parameters_[i].values[points_[id][i]]);
  }
  return configuration;
}

}  // namespace tuner
