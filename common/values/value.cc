#include "common/values/value.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace tuner {
namespace {

template <typename Number>
std::optional<Number> ParseNumber(std::string_view text) {
  const std::string_view digits = text.starts_with('-') ? text.substr(1) : text;
  if (digits.size() > 1 && digits[0] == '0' && absl::ascii_isdigit(digits[1])) return std::nullopt;
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<IntList> ParseList(const std::string& text) {
  IntList list;
  for (const absl::string_view item : absl::StrSplit(text, ',')) {
    const auto number = ParseNumber<int64_t>({item.data(), item.size()});
    if (!number) return std::nullopt;
    list.push_back(*number);
  }
  return list;
}

struct Printer {
  std::string operator()(int64_t value) const { return std::to_string(value); }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(const std::string& value) const { return value; }
  std::string operator()(const IntList& value) const { return absl::StrJoin(value, ","); }
  std::string operator()(double value) const {
    const std::string text = fmt::format("{}", value);
    return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
  }
};

}  // namespace

std::string ToText(const Value& value) { return std::visit(Printer{}, value); }

Value InferValue(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  if (const auto number = ParseNumber<int64_t>(text)) return *number;
  // Digits too many for an int would be rounded as a float.
  if (text.find_first_of(".eE") != std::string_view::npos) {
    if (const auto number = ParseNumber<double>(text); number && std::isfinite(*number)) {
      return *number;
    }
  }
  std::string owned(text);
  if (auto list = ParseList(owned)) return *std::move(list);
  return owned;
}

std::string_view TypeName(const Value& value) {
  static constexpr std::array kNames{"int", "float", "bool", "text", "list"};
  return kNames[value.index()];
}

std::optional<double> AsNumber(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return static_cast<double>(*number);
  if (const auto* number = std::get_if<double>(&value)) return *number;
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? 1.0 : 0.0;
  return std::nullopt;
}

std::string CanonicalText(const Value& value) {
  std::string text = ToText(value);
  if (std::holds_alternative<double>(value) && text.ends_with(".0")) text.resize(text.size() - 2);
  return text;
}

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

const Value* Values::Find(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  return found == entries_.end() ? nullptr : &found->value;
}

void Values::Set(std::string_view name, Value value) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) {
    entries_.push_back({std::string(name), std::move(value)});
  } else {
    found->value = std::move(value);
  }
}

void Values::SetAll(const Values& other) {
  for (const auto& [name, value] : other) Set(name, value);
}

bool Values::Includes(const Values& wanted) const {
  return std::ranges::all_of(wanted, [&](const Entry& entry) {
    const Value* own = Find(entry.name);
    return own != nullptr && CanonicalText(*own) == CanonicalText(entry.value);
  });
}

std::vector<std::string> Values::Names() const {
  std::vector<std::string> names;
  names.reserve(size());
  for (const Entry& entry : entries_) names.push_back(entry.name);
  return names;
}

std::string Values::Identity() const {
  std::vector<std::string> parts;
  parts.reserve(size());
  for (const auto& [name, value] : entries_) {
    const std::string text = CanonicalText(value);
    parts.push_back(fmt::format("{}={}:{}", name, text.size(), text));
  }
  std::ranges::sort(parts);
  return absl::StrJoin(parts, " ");
}

}  // namespace tuner
