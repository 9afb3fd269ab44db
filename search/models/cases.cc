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

// Each case's value of one feature. A case that lacks it has nothing.
using CaseColumn = std::vector<std::optional<double>>;

class CaseColumns {
 public:
  explicit CaseColumns(size_t cases) : cases_(cases) {}

  void Add(size_t place, const std::string& name, const Value& value) {
    if (const auto* list = std::get_if<IntList>(&value)) {
      AddKind(place, name, fmt::format("{} items", list->size()));
      for (size_t i = 0; i < list->size(); ++i)
        Add(place, fmt::format("{}[{}]", name, i), (*list)[i]);
    } else if (const double number = AsNumber(value).value_or(0);
               number > 0 && !std::holds_alternative<bool>(value)) {
      AddKind(place, name, "a size");
      sizes.try_emplace(name, cases_).first->second[place] = std::log2(number);
    } else {
      AddKind(place, name, CanonicalText(value));
    }
  }

  void AddKind(size_t place, const std::string& name, const std::string& kind) {
    const double code = codes_.try_emplace(kind, codes_.size() + 1).first->second;
    kinds.try_emplace(name, cases_, 0).first->second[place] = code;
  }

  std::map<std::string, CaseColumn> sizes;
  std::map<std::string, CaseColumn> kinds;

 private:
  size_t cases_;
  std::map<std::string, size_t> codes_;
};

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

EncodedCases EncodeCases(std::span<const Source> cases) {
  EncodedCases encoded{.values = std::vector<std::vector<float>>(cases.size())};
  CaseColumns columns(cases.size());
  CaseColumn devices;
  CaseColumn revisions;
  for (size_t place = 0; place < cases.size(); ++place) {
    for (const auto& [name, value] : cases[place].case_values) columns.Add(place, name, value);
    devices.emplace_back(cases[place].device);
    revisions.emplace_back(cases[place].revision);
  }
  const auto add = [&](const CaseColumn& column, const Feature& feature) {
    const double usual = **std::ranges::find_if(column, &std::optional<double>::has_value);
    if (encoded.features.size() == kMostCaseFeatures ||
        std::ranges::all_of(column, [&](const auto& one) { return one.value_or(usual) == usual; }))
      return;
    encoded.features.push_back(feature);
    for (size_t place = 0; place < cases.size(); ++place) {
      encoded.values[place].push_back(static_cast<float>(column[place].value_or(usual)));
    }
  };
  add(devices, {.categorical = true, .weight = kOtherKindWeight});
  add(revisions, {.categorical = true, .weight = kOtherRevisionWeight});
  for (const auto& [name, column] : columns.kinds) {
    add(column, {.categorical = true, .weight = kOtherKindWeight});
  }
  for (const auto& [name, column] : columns.sizes) add(column, {.weight = kDoublingWeight});
  if (encoded.features.empty() && cases.size() > 1) {
    // They look alike, and may still differ.
    CaseColumn places;
    for (size_t place = 0; place < cases.size(); ++place) places.emplace_back(place);
    add(places, {.categorical = true, .weight = kOtherKindWeight});
  }
  return encoded;
}

}  // namespace tuner
