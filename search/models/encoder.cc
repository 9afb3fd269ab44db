#include "search/models/encoder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace tuner {
namespace {

// The medians of the priors, for seven parameters.
constexpr double kSizeWeight = 2.0;
constexpr double kSwitchWeight = 0.25;
constexpr double kIdentityWeight = 0.05;
constexpr double kPowerWeight = 0.15;
// With fewer values, a parameter's identity says as much as whether it is a power of two.
constexpr size_t kLeastForPowers = 5;
// Where there are many values, their logarithms crowd the large ones together.
constexpr size_t kLeastForLinear = 12;
constexpr double kLinearWeight = 0.5;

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

// With zero or less among the values, a curve that is like the logarithm far from zero.
std::vector<float> Logarithms(const Parameter& parameter) {
  const bool positive = std::ranges::all_of(
      parameter.values, [](const Value& value) { return Magnitude(value).value_or(0) > 0; });
  return Tabulate(parameter, [&](const Value& value) {
    const double number = Magnitude(value).value_or(0);
    return positive ? std::log(number) : std::asinh(number);
  });
}

bool IsPowerOfTwo(const Value& value) {
  const auto* number = std::get_if<int64_t>(&value);
  return number != nullptr && std::has_single_bit(static_cast<uint64_t>(*number));
}

size_t LengthOf(const Value& value) {
  const auto* list = std::get_if<IntList>(&value);
  return list != nullptr ? list->size() : 0;
}

}  // namespace

Encoder::Encoder(const std::vector<Parameter>& parameters) {
  const auto varying =
      std::ranges::count_if(parameters, [](const Parameter& p) { return p.values.size() > 1; });
  // More parameters must not make every two points unalike.
  const double scale = 7.0 / static_cast<double>(std::max<int64_t>(varying, 4));
  for (size_t p = 0; p < parameters.size(); ++p) AddParameter(p, parameters[p], scale);
  if (features_.empty()) {
    features_.emplace_back();
    tables_.push_back({0, {0}});
  }
}

void Encoder::AddParameter(size_t index, const Parameter& parameter, double scale) {
  std::vector<float> places(parameter.values.size());
  std::iota(places.begin(), places.end(), 0.0F);
  if (places.size() <= 2) {
    AddNumeric({index, places}, kSwitchWeight * scale);
    return;
  }
  const bool ordered = Magnitude(parameter.values[0]).has_value();
  features_.push_back(
      {.categorical = true, .weight = (ordered ? kIdentityWeight : kSwitchWeight) * scale});
  tables_.push_back({index, places});
  AddNumeric({index, Logarithms(parameter)}, kSizeWeight * scale);
  AddNumeric({index, Tabulate(parameter, LengthOf)}, kSwitchWeight * scale);
  if (places.size() >= kLeastForPowers) {
    AddNumeric({index, Tabulate(parameter, IsPowerOfTwo), true}, kPowerWeight * scale);
  }
  if (places.size() >= kLeastForLinear) {
    const auto magnitude = [](const Value& value) { return Magnitude(value).value_or(0); };
    AddNumeric({index, Tabulate(parameter, magnitude)}, kLinearWeight * scale);
  }
}

void Encoder::AddNumeric(Table table, double weight) {
  const auto [low, high] = std::ranges::minmax(table.values);
  if (low == high || !std::isfinite(high - low)) return;
  for (float& value : table.values) value = (value - low) / (high - low) - 0.5F;
  features_.push_back({.weight = weight});
  tables_.push_back(std::move(table));
}

void Encoder::Append(const Point& point, FeatureRows& rows) const {
  for (const Table& table : tables_) {
    rows.push_back(table.values[table.values.size() > 1 ? point[table.parameter] : 0]);
  }
}

int Encoder::OddSizes(const Point& point) const {
  return static_cast<int>(std::ranges::count_if(tables_, [&](const Table& table) {
    return table.marks_powers && table.values[point[table.parameter]] < 0;
  }));
}

}  // namespace tuner
