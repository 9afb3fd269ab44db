#include "search/models/encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tuner {
namespace {

// The medians of the priors, for seven parameters.
constexpr double kSizeWeight = 1.0;
constexpr double kSizeEffect = 0.0;
constexpr double kSwitchWeight = 0.3;
constexpr double kSwitchEffect = 0.0;
constexpr double kIdentityWeight = 0.1;
constexpr double kIdentityEffect = 0.0;
constexpr double kPowerWeight = 0.1;
constexpr double kPowerEffect = 0.0;
constexpr double kTotalWeight = 0.0;
constexpr double kTotalEffect = 0.0;
constexpr double kPairWeight = 0.0;
constexpr double kRatioWeight = 0.0;
constexpr int kPowerValues = 5;

// A list counts as its first item, which for unroll factors is the largest.
std::optional<double> Magnitude(const Value& value) {
  const auto* list = std::get_if<IntList>(&value);
  return list != nullptr && !list->empty() ? static_cast<double>(list->front()) : AsNumber(value);
}

template <typename Function>
std::vector<float> Tabulate(const Parameter& parameter, Function function) {
  std::vector<float> table;
  table.reserve(parameter.values.size());
  for (const Value& value : parameter.values) table.push_back(static_cast<float>(function(value)));
  return table;
}

bool IsPositive(const Parameter& parameter) {
  return std::ranges::all_of(parameter.values,
                             [](const Value& v) { return Magnitude(v).value_or(0) > 0; });
}

// With zero or less among the values, a curve that is like the logarithm far from zero.
std::vector<float> Logarithms(const Parameter& parameter) {
  const bool positive = IsPositive(parameter);
  return Tabulate(parameter, [&](const Value& value) {
    const double number = Magnitude(value).value_or(0);
    return positive ? std::log(number) : std::asinh(number);
  });
}

}  // namespace

Encoder::Encoder(const std::vector<Parameter>& parameters) {
  const auto varying =
      std::ranges::count_if(parameters, [](const Parameter& p) { return p.values.size() > 1; });
  // More parameters must not make every two points unalike.
  const double scale = 7.0 / static_cast<double>(std::max<int64_t>(varying, 4));
  std::vector<Term> sizes;
  for (size_t p = 0; p < parameters.size(); ++p) {
    if (parameters[p].values.size() < 2) continue;
    AddParameter(p, parameters[p], scale);
    if (IsPositive(parameters[p])) sizes.push_back({p, Logarithms(parameters[p])});
  }
  if (sizes.size() > 1) AddNumeric(sizes, {.weight = kTotalWeight, .effect = kTotalEffect});
  for (size_t i = 0; i < sizes.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const double share = 10.0 / (sizes.size() * (sizes.size() - 1) / 2.0 + 2);
      AddNumeric({sizes[i], sizes[j]}, {.weight = kPairWeight * share});
      Term inverse = sizes[j];
      for (float& v : inverse.values) v = -v;
      AddNumeric({sizes[i], inverse}, {.weight = kRatioWeight * share});
    }
  }
  if (features_.empty()) {
    features_.emplace_back();
    terms_.emplace_back();
  }
}

void Encoder::AddParameter(size_t index, const Parameter& parameter, double scale) {
  std::vector<float> places(parameter.values.size());
  std::iota(places.begin(), places.end(), 0.0F);
  if (places.size() == 2) {
    AddNumeric({{index, places}},
               {.weight = kSwitchWeight * scale, .effect = kSwitchEffect * scale});
    return;
  }
  const bool ordered = Magnitude(parameter.values[0]).has_value();
  features_.push_back({.categorical = true,
                       .weight = (ordered ? kIdentityWeight : kSwitchWeight) * scale,
                       .effect = (ordered ? kIdentityEffect : kSwitchEffect) * scale});
  terms_.push_back({{index, places}});
  AddNumeric({{index, Logarithms(parameter)}},
             {.weight = kSizeWeight * scale, .effect = kSizeEffect * scale});
  const auto length = [](const Value& value) {
    const auto* list = std::get_if<IntList>(&value);
    return list != nullptr ? list->size() : 0;
  };
  AddNumeric({{index, Tabulate(parameter, length)}}, {.weight = kIdentityWeight * scale});
  if (std::ssize(places) < kPowerValues) return;
  const auto is_power = [](const Value& value) {
    const auto* number = std::get_if<int64_t>(&value);
    return number != nullptr && std::has_single_bit(static_cast<uint64_t>(*number));
  };
  AddNumeric({{index, Tabulate(parameter, is_power)}},
             {.weight = kPowerWeight * scale, .effect = kPowerEffect * scale});
}

void Encoder::AddNumeric(std::vector<Term> terms, Feature feature) {
  float span = 0;
  for (Term& term : terms) {
    const auto [low, high] = std::ranges::minmax(term.values);
    span += high - low;
    for (float& value : term.values) value -= (low + high) / 2;
  }
  if (span == 0 || (feature.weight == 0 && feature.effect == 0)) return;
  for (Term& term : terms) {
    for (float& value : term.values) value /= span;
  }
  features_.push_back(feature);
  terms_.push_back(std::move(terms));
}

void Encoder::Append(const Point& point, FeatureRows& rows) const {
  for (const std::vector<Term>& terms : terms_) {
    float sum = 0;
    for (const Term& term : terms) sum += term.values[point[term.parameter]];
    rows.push_back(sum);
  }
}

}  // namespace tuner
