#include "search/space/nearby.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tuner {
namespace {

// Points tested by changing ever more parameters, and then points drawn to choose the nearest from.
constexpr int kRepairWork = 100'000;
constexpr size_t kRepairSamples = 512;

// Changes exactly `changes` of the parameters from `first` on, trying the closest values first.
bool Repair(const Space& space, Point& point, std::optional<size_t> fixed, size_t first,
            size_t changes, int& work) {
  if (changes == 0) return --work > 0 && space.IsLegal(point);
  for (size_t p = first; p < point.size() && --work > 0; ++p) {
    if (p == fixed) continue;
    const int64_t own = point[p];
    const auto size = static_cast<int64_t>(space.parameters()[p].values.size());
    for (int64_t away = 1; away < size && work > 0; ++away) {
      for (const int64_t index : {own - away, own + away}) {
        if (index < 0 || index >= size) continue;
        point[p] = index;
        if (Repair(space, point, fixed, p + 1, changes - 1, work)) return true;
      }
    }
    point[p] = own;
  }
  return false;
}

}  // namespace

double Gap(const Value& a, const Value& b) {
  const auto x = AsNumber(a);
  const auto y = AsNumber(b);
  if (!x || !y) return CanonicalText(a) == CanonicalText(b) ? 0 : 1;
  return *x == *y ? 0 : std::abs(*x - *y) / (std::abs(*x) + std::abs(*y));
}

std::optional<uint32_t> ClosestIndex(const Parameter& parameter, const Value& value) {
  if (const auto index = parameter.IndexOf(value)) return index;
  if (!AsNumber(value) || !AsNumber(parameter.values[0])) return std::nullopt;
  const auto gap = [&](const Value& own) { return Gap(own, value); };
  return std::ranges::min_element(parameter.values, {}, gap) - parameter.values.begin();
}

std::optional<Point> NearestLegal(const Space& space, const Point& point,
                                  std::optional<size_t> fixed) {
  int work = kRepairWork;
  for (size_t changes = 0; changes <= point.size() && work > 0; ++changes) {
    Point changed = point;
    if (Repair(space, changed, fixed, 0, changes, work)) return changed;
  }
  if (work > 0) return std::nullopt;

  Random random(0);
  std::optional<Point> nearest;
  size_t fewest = point.size() + 1;
  for (Point& sample : space.SampleMany(kRepairSamples, random)) {
    size_t changes = 0;
    for (size_t p = 0; p < point.size(); ++p) {
      const uint32_t drawn = std::exchange(sample[p], point[p]);
      if (space.IsLegal(sample)) continue;
      sample[p] = drawn;
      ++changes;
    }
    if (changes < fewest && (!fixed || sample[*fixed] == point[*fixed])) {
      fewest = changes;
      nearest = sample;
    }
  }
  return nearest;
}

std::optional<Point> LegalPointNear(const Space& space, const Values& configuration) {
  Point wanted;
  for (const Parameter& parameter : space.parameters()) {
    const Value* value = configuration.Find(parameter.name);
    wanted.push_back(value != nullptr ? ClosestIndex(parameter, *value).value_or(0) : 0);
  }
  return NearestLegal(space, wanted);
}

std::optional<StandIn> StandInFor(const Values& configuration, const Space& space) {
  StandIn found;
  bool shares_a_parameter = false;
  for (const Parameter& parameter : space.parameters()) {
    const Value* value = configuration.Find(parameter.name);
    const auto index = value != nullptr ? ClosestIndex(parameter, *value) : 0;
    if (!index) return std::nullopt;
    found.point.push_back(*index);
    found.exact = found.exact && (value == nullptr || Gap(*value, parameter.values[*index]) == 0);
    shares_a_parameter = shares_a_parameter || value != nullptr;
  }
  return shares_a_parameter ? std::optional(std::move(found)) : std::nullopt;
}

std::vector<Point> Neighbours(const Space& space, const Point& point) {
  constexpr int64_t kShortList = 16;
  std::vector<Point> neighbours;
  Point changed = point;
  for (size_t p = 0; p < point.size(); ++p) {
    const auto size = static_cast<int64_t>(space.parameters()[p].values.size());
    for (int64_t away = 1; away < size; away += size <= kShortList ? 1 : away) {
      for (const int64_t index : {point[p] - away, point[p] + away}) {
        if (index < 0 || index >= size) continue;
        changed[p] = index;
        if (space.IsLegal(changed)) neighbours.push_back(changed);
      }
    }
    changed[p] = point[p];
  }
  return neighbours;
}

}  // namespace tuner
