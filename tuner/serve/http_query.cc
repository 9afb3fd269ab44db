#include "tuner/serve/http_query.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "common/text/format.h"
#include "common/text/text.h"

namespace tuner {
namespace {

// The library's own decoding passes over broken escapes, and cuts a value at its second `=`.
absl::StatusOr<std::string> Unescaped(const std::string& text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::string digits = text.substr(i + 1, 2);
    if (digits.size() < 2 || !absl::ascii_isxdigit(digits[0]) || !absl::ascii_isxdigit(digits[1]))
      return BadInput("in {} a '%' lacks its two hex digits", Listed({text}));
    plain += absl::HexStringToBytes(digits);
    i += 2;
  }
  if (ValidUtf8(plain) == plain && plain.find('\0') == std::string::npos) return plain;
  return BadInput("{} is not UTF-8 text", Listed({text}));
}

}  // namespace

absl::StatusOr<HttpQuery> HttpQuery::Parse(const std::string& text) {
  HttpQuery query;
  for (const absl::string_view part : absl::StrSplit(text, '&', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> escaped =
        absl::StrSplit(part, absl::MaxSplits('=', 1));
    auto& [name, value] = query.parameters_.emplace_back();
    ASSIGN_OR_RETURN(name, Unescaped(escaped.first));
    ASSIGN_OR_RETURN(value, Unescaped(escaped.second));
  }
  return query;
}

std::vector<std::string> HttpQuery::Repeated(const std::string& name) {
  known_.push_back(name);
  std::vector<std::string> values;
  for (const auto& [given, value] : parameters_) {
    if (given == name) values.push_back(value);
  }
  std::erase_if(parameters_, [&](const auto& parameter) { return parameter.first == name; });
  return values;
}

std::optional<std::string> HttpQuery::Optional(const std::string& name) {
  const std::vector<std::string> values = Repeated(name);
  if (values.size() > 1) fault_.Update(BadInput("'{}' is given more than once", name));
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::string HttpQuery::Required(const std::string& name) {
  std::string value = Text(name);
  if (value.empty()) fault_.Update(BadInput("the parameter '{}' is required", name));
  return value;
}

std::optional<size_t> HttpQuery::Number(const std::string& name, size_t least, size_t most) {
  const std::optional<std::string> text = Optional(name);
  if (!text) return std::nullopt;
  if (size_t number = 0; absl::SimpleAtoi(*text, &number) && number >= least && number <= most)
    return number;
  fault_.Update(
      BadInput("{}: {} is not a whole number from {} to {}", name, Listed({*text}), least, most));
  return std::nullopt;
}

bool HttpQuery::Flag(const std::string& name) {
  const std::string text = Optional(name).value_or("false");
  bool flag = true;
  if (!text.empty() && !absl::SimpleAtob(text, &flag))
    fault_.Update(BadInput("{}: {} is neither true nor false", name, Listed({text})));
  return flag;
}

std::vector<std::string> HttpQuery::Rest() {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : std::exchange(parameters_, {})) {
    if (value.empty()) fault_.Update(BadInput("the parameter {} has no value", Listed({name})));
    pairs.push_back(name + "=" + value);
  }
  return pairs;
}

absl::Status HttpQuery::Finish() const {
  if (!fault_.ok() || parameters_.empty()) return fault_;
  return BadInput("unknown parameter {}; this address takes {}", Listed({parameters_[0].first}),
                  Listed(known_, known_.size()));
}

}  // namespace tuner
