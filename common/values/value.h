// The values of parameters, cases and hardware descriptions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace tuner {

using IntList = std::vector<int64_t>;
using Value = std::variant<int64_t, double, bool, std::string, IntList>;

// As commands see it: 16, 0.5, true, pingpong, 8,2,1.
std::string ToText(const Value& value);

// Takes text for what it looks like. Digits with a leading zero, "nan" and "inf" stay text.
Value InferValue(std::string_view text);

// "int", "float", "bool", "text" or "list", for messages.
std::string_view TypeName(const Value& value);

// An int, float or bool as a number.
std::optional<double> AsNumber(const Value& value);

// Equal for values that a user could not tell apart on a command line: 1, 1.0, "1" and the list 1.
std::string CanonicalText(const Value& value);

// Letters, digits and '_', not starting with a digit.
bool IsIdentifier(std::string_view name);

// Named values in the order in which they were set: a configuration, a case or a description.
class Values {
 public:
  struct Entry {
    std::string name;
    Value value;
  };

  Values() = default;
  Values(std::initializer_list<Entry> entries) : entries_(entries) {}

  // Null if there is no such name. Valid until the next change.
  const Value* Find(std::string_view name) const;
  // Replaces the value in place, or adds it at the end.
  void Set(std::string_view name, Value value);
  void SetAll(const Values& other);

  // Whether each of `wanted` is here with the same canonical text.
  bool Includes(const Values& wanted) const;
  std::vector<std::string> Names() const;
  // Equal for the same names and canonical texts, in any order. Stored keys are made from it.
  std::string Identity() const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  bool operator==(const Values& other) const { return Identity() == other.Identity(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace tuner
