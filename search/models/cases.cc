#include "search/models/cases.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "search/space/nearby.h"

namespace tuner {
namespace {

// A distance, in doublings of a size.
constexpr double kOtherValue = 2;
// The medians of the priors: for the square of a doubling, and for another kind.
constexpr double kDoublingWeight = 0.06;
constexpr double kOtherKindWeight = 0.3;
constexpr double kOtherRevisionWeight = 0.1;
constexpr size_t kMostCaseFeatures = 24;

double SquaredDistance(double a, double b) {
  if (a == b) return 0;
  return std::pow(a > 0 && b > 0 ? std::log2(a / b) : kOtherValue, 2);
}

double SquaredDistance(const Value& a, const Value& b) {
  if (AsNumber(a) && AsNumber(b)) return SquaredDistance(*AsNumber(a), *AsNumber(b));
  const auto* first = std::get_if<IntList>(&a);
  const auto* second = std::get_if<IntList>(&b);
  if (first == nullptr || second == nullptr || first->size() != second->size()) {
    return Gap(a, b) * kOtherValue * kOtherValue;
  }
  double sum = 0;
  for (size_t i = 0; i < first->size(); ++i) {
    sum += SquaredDistance(static_cast<double>((*first)[i]), static_cast<double>((*second)[i]));
  }
  return sum;
}

// By name. Those of kinds start with '=', and those of sizes with '~'.
using CaseColumns = std::map<std::string, float>;
constexpr const char* kRevisionColumn = "= revision";

void AddColumns(const std::string& name, const Value& value, CaseColumns& columns) {
  // Whole numbers up to 2^24 are exact as floats.
  const auto add_kind = [&](const std::string& kind) {
    columns["=" + name] = static_cast<float>(1 + std::hash<std::string>()(kind) % (1 << 23));
  };
  const double number = std::holds_alternative<bool>(value) ? 0 : AsNumber(value).value_or(0);
  if (const auto* list = std::get_if<IntList>(&value)) {
    add_kind(fmt::format("{} items", list->size()));
    for (size_t i = 0; i < list->size(); ++i)
      AddColumns(fmt::format("{}[{}]", name, i), (*list)[i], columns);
  } else if (number > 0) {
    add_kind("a size");
    columns["~" + name] = static_cast<float>(std::log2(number));
  } else {
    add_kind(CanonicalText(value));
  }
}

CaseColumns ColumnsOf(const Source& source) {
  CaseColumns columns = {{"= device", source.device}, {kRevisionColumn, source.revision}};
  for (const auto& [name, value] : source.case_values) AddColumns(name, value, columns);
  return columns;
}

}  // namespace

double CaseRemoteness(const Values& a, const Values& b) {
  double sum = 0;
  for (const auto& [name, value] : a) {
    const Value* other = b.Find(name);
    sum += other != nullptr ? SquaredDistance(value, *other) : kOtherValue * kOtherValue;
  }
  for (const auto& [name, value] : b)
    sum += a.Find(name) == nullptr ? kOtherValue * kOtherValue : 0;
  return std::sqrt(sum);
}

std::optional<std::string> MostVariedSize(std::span<const Values> cases) {
  std::map<std::string, std::vector<float>> sizes;
  for (const Values& case_values : cases) {
    for (const auto& [name, value] : ColumnsOf({.case_values = case_values})) {
      if (name.starts_with('~')) sizes[name.substr(1)].push_back(value);
    }
  }
  std::optional<std::string> widest;
  for (float most = 0; const auto& [name, values] : sizes) {
    const auto [low, high] = std::ranges::minmax(values);
    if (high - low <= most) continue;
    most = high - low;
    widest = name;
  }
  return widest;
}

CaseEncoder::CaseEncoder(std::span<const Source> cases) {
  std::map<std::string, std::vector<float>> all;
  for (const Source& source : cases) {
    for (const auto& [name, value] : ColumnsOf(source)) all[name].push_back(value);
  }
  for (const auto& [name, values] : all) {
    const bool is_kind = name.starts_with('=');
    const auto [low, high] = std::ranges::minmax(values);
    const bool varies = low != high || (is_kind && values.size() < cases.size());
    if (!varies || features_.size() == kMostCaseFeatures) continue;
    const double kind_weight = name == kRevisionColumn ? kOtherRevisionWeight : kOtherKindWeight;
    features_.push_back(
        {.categorical = is_kind, .weight = is_kind ? kind_weight : kDoublingWeight});
    columns_.emplace_back(name, is_kind ? 0 : values.front());
  }
  // Cases that look alike may still differ, which the model learns only if it has a feature.
  if (features_.empty() && cases.size() > 1) {
    features_.push_back({.categorical = true, .weight = kOtherKindWeight});
    columns_.emplace_back("", 0);
  }
}

std::vector<float> CaseEncoder::Encode(const Source& source) const {
  const CaseColumns own = ColumnsOf(source);
  std::vector<float> values;
  values.reserve(columns_.size());
  for (const auto& [name, otherwise] : columns_)
    values.push_back(own.contains(name) ? own.at(name) : otherwise);
  return values;
}

}  // namespace tuner
