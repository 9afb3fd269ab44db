#include "search/space/parameters.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/status/suggest.h"
#include "tuner/v1/study.pb.h"

namespace tuner {
namespace {

using ValueList = std::vector<Value>;

absl::Status TooManyValues() {
  return BadInput("it has more than the limit of {} values", kMaxValuesOfParameter);
}

absl::StatusOr<ValueList> Expand(const v1::Range& range) {
  const int64_t step = range.has_step() ? range.step() : 1;
  if (step <= 0) return BadInput("step must be positive, not {}", step);
  if (range.min() > range.max()) {
    return BadInput("it has no values: min {} is above max {}", range.min(), range.max());
  }
  // Unsigned, since the span of two ints need not fit one.
  const auto first = static_cast<uint64_t>(range.min());
  const uint64_t steps = (static_cast<uint64_t>(range.max()) - first) / step;
  if (steps >= kMaxValuesOfParameter) return TooManyValues();
  ValueList values;
  for (uint64_t i = 0; i <= steps; ++i) values.emplace_back(static_cast<int64_t>(first + i * step));
  return values;
}

absl::StatusOr<ValueList> Expand(const v1::PowersOfTwo& powers) {
  const int64_t min = powers.has_min() ? powers.min() : 1;
  if (min < 1) return BadInput("min must be at least 1, not {}", min);
  ValueList values;
  for (int exponent = 0; exponent < 63; ++exponent) {
    const int64_t power = int64_t{1} << exponent;
    if (min <= power && power <= powers.max()) values.emplace_back(power);
  }
  if (values.empty()) return BadInput("no power of two lies from {} to {}", min, powers.max());
  return values;
}

absl::StatusOr<ValueList> Expand(const v1::UnrollList& unroll) {
  constexpr int kMaxFactors = 64;
  const uint32_t max_length = unroll.has_max_length() ? unroll.max_length() : 3;
  if (max_length == 0) return BadInput("max_length must be at least 1");
  if (unroll.factors().empty()) return BadInput("it has no factors");
  if (unroll.factors_size() > kMaxFactors) {
    return BadInput("it has more than the limit of {} factors", kMaxFactors);
  }
  std::set<int64_t> factors;
  for (const int64_t factor : unroll.factors()) {
    if (factor < 1) return BadInput("a factor must be positive, not {}", factor);
    if (!factors.insert(factor).second) return BadInput("the factor {} is given twice", factor);
  }
  // Each list is a shorter one with a multiple of its first item put in front.
  std::vector<IntList> lists = {{1}};
  for (size_t i = 0; i < lists.size() && lists[i].size() < max_length; ++i) {
    for (const int64_t factor : factors) {
      if (factor == lists[i][0] || factor % lists[i][0] != 0) continue;
      IntList longer = lists[i];
      longer.insert(longer.begin(), factor);
      lists.push_back(std::move(longer));
    }
    if (lists.size() > kMaxValuesOfParameter) return TooManyValues();
  }
  std::ranges::sort(lists);
  return ValueList(lists.begin(), lists.end());
}

template <typename Repeated>
absl::StatusOr<ValueList> Listed(const Repeated& items) {
  if (static_cast<size_t>(items.size()) > kMaxValuesOfParameter) return TooManyValues();
  ValueList values(items.begin(), items.end());
  std::set<Value> seen;
  for (const Value& value : values) {
    if (const auto* real = std::get_if<double>(&value); real && !std::isfinite(*real)) {
      return BadInput("{} is not a finite number", *real);
    }
    if (const auto* text = std::get_if<std::string>(&value);
        text && text->find('\0') != std::string::npos) {
      return BadInput("a text holds a zero byte, which no environment variable can carry");
    }
    if (!seen.insert(value).second) return BadInput("the value '{}' is given twice", ToText(value));
  }
  return values;
}

absl::StatusOr<ValueList> ValuesOf(const v1::Parameter& parameter, const std::string& field) {
  std::vector<std::pair<std::string_view, absl::StatusOr<ValueList>>> kinds;
  if (parameter.has_range()) kinds.emplace_back("range", Expand(parameter.range()));
  if (!parameter.ints().empty()) kinds.emplace_back("ints", Listed(parameter.ints()));
  if (!parameter.floats().empty()) kinds.emplace_back("floats", Listed(parameter.floats()));
  if (!parameter.bools().empty()) kinds.emplace_back("bools", Listed(parameter.bools()));
  if (!parameter.strings().empty()) kinds.emplace_back("strings", Listed(parameter.strings()));
  if (parameter.has_powers_of_two()) {
    kinds.emplace_back("powers_of_two", Expand(parameter.powers_of_two()));
  }
  if (parameter.has_unroll_list()) {
    kinds.emplace_back("unroll_list", Expand(parameter.unroll_list()));
  }
  if (kinds.empty()) {
    return AtField(BadInput("it has no values; give one of range, ints, floats, bools, strings, "
                            "powers_of_two or unroll_list"),
                   field);
  }
  if (kinds.size() > 1) {
    return AtField(BadInput("it has both {} and {}; give one", kinds[0].first, kinds[1].first),
                   field);
  }
  auto& [kind, values] = kinds[0];
  if (!values.ok()) return AtField(values.status(), fmt::format("{}.{}", field, kind));
  return std::move(values);
}

absl::StatusOr<Value> AsValueOf(const Parameter& parameter, const Value& written) {
  const std::string text = CanonicalText(written);
  for (const Value& value : parameter.values) {
    if (CanonicalText(value) == text) return value;
  }
  const Value& sample = parameter.values.front();
  if (std::holds_alternative<std::string>(sample)) {
    // Pairs read the text `True` or `0.50` as a bool or a number, which prints otherwise.
    for (const Value& value : parameter.values) {
      if (InferValue(ToText(value)) == written) return value;
    }
    return ToText(written);
  }
  if (sample.index() == written.index()) return written;
  if (const auto* number = std::get_if<int64_t>(&written)) {
    if (std::holds_alternative<double>(sample)) return static_cast<double>(*number);
    if (std::holds_alternative<IntList>(sample)) return IntList{*number};
  }
  return BadInput("{}={} is {}, but the parameter's values are {}", parameter.name, ToText(written),
                  TypeName(written), TypeName(sample));
}

}  // namespace

std::optional<uint32_t> Parameter::IndexOf(const Value& value) const {
  auto found = std::ranges::find(values, value);
  if (found == values.end() && !values.empty() && values[0].index() != value.index()) {
    found = std::ranges::find(values, CanonicalText(value), CanonicalText);
  }
  if (found == values.end()) return std::nullopt;
  return found - values.begin();
}

absl::StatusOr<std::vector<Parameter>> ReadParameters(const v1::Study& study) {
  if (study.parameters_size() > kMaxParameters) {
    return AtField(BadInput("there are {} parameters; the limit is {}", study.parameters_size(),
                            kMaxParameters),
                   "parameters");
  }
  std::vector<Parameter> parameters;
  size_t total = 0;
  for (const v1::Parameter& parameter : study.parameters()) {
    const std::string field = fmt::format("parameters[{}]", parameters.size());
    auto values = ValuesOf(parameter, field);
    RETURN_IF_ERROR(WithContext(values.status(), fmt::format("parameter '{}'", parameter.name())));
    total += values->size();
    if (total > kMaxValues) {
      return AtField(BadInput("the parameters have more than the limit of {} values", kMaxValues),
                     field);
    }
    parameters.push_back({parameter.name(), *std::move(values), parameter.run_time()});
  }
  return parameters;
}

absl::StatusOr<Values> ToConfiguration(const std::vector<Parameter>& parameters,
                                       const Values& written) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  for (const auto& [name, value] : written) {
    if (std::ranges::count(names, name) == 0) {
      return BadInput("'{}' is not a parameter{}", name, DidYouMean(name, names));
    }
  }
  Values configuration;
  for (const Parameter& parameter : parameters) {
    const Value* given = written.Find(parameter.name);
    if (given == nullptr) return BadInput("no value for the parameter '{}'", parameter.name);
    ASSIGN_OR_RETURN(Value value, AsValueOf(parameter, *given));
    configuration.Set(parameter.name, std::move(value));
  }
  return configuration;
}

}  // namespace tuner
