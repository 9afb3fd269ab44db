#include "search/selection/case_distance.h"

#include <cmath>
#include <vector>

namespace tuner {
namespace {

// Empty for a value that is equal or not, rather than near or far.
std::vector<double> NumbersOf(const Value& value) {
  if (const auto* list = std::get_if<IntList>(&value)) return {list->begin(), list->end()};
  const std::optional<double> number = AsNumber(value);
  if (!number || std::holds_alternative<bool>(value)) return {};
  return {*number};
}

double Doublings(double a, double b) {
  if (a * b > 0) return std::log2(a / b);
  // Round zero there is no ratio.
  return std::log2(1 + std::abs(a - b));
}

}  // namespace

std::optional<double> CaseDistance(const Values& a, const Values& b) {
  if (a.size() != b.size()) return std::nullopt;
  double squares = 0;
  for (const auto& [name, value] : a) {
    const Value* other = b.Find(name);
    if (other == nullptr) return std::nullopt;
    const std::vector<double> ours = NumbersOf(value);
    const std::vector<double> theirs = NumbersOf(*other);
    if (ours.size() != theirs.size()) return std::nullopt;
    if (ours.empty() && CanonicalText(value) != CanonicalText(*other)) return std::nullopt;
    for (size_t i = 0; i < ours.size(); ++i) squares += std::pow(Doublings(ours[i], theirs[i]), 2);
  }
  return std::sqrt(squares);
}

}  // namespace tuner
