// Finding values and legal points close to given ones.
#pragma once

#include <optional>
#include <vector>

#include "search/space/space.h"

namespace tuner {

// From 0 for the same value to 1. Numbers are the closer the nearer their ratio is to 1.
double Gap(const Value& a, const Value& b);

// The parameter's value with the same text, or else the closest number; nothing for other kinds.
std::optional<uint32_t> ClosestIndex(const Parameter& parameter, const Value& value);

// The point of a space that stands for a configuration of another search.
struct StandIn {
  Point point;
  // No value had to be replaced by the closest one.
  bool exact = true;
};

// Nothing if it shares no parameter with the space, or has a text that the space lacks. A missing
// value counts as the first. The point need not be legal.
std::optional<StandIn> StandInFor(const Values& configuration, const Space& space);

// A legal point that differs from `point` in the fewest parameters, each by little, and never in
// `fixed`. Nothing if a bounded search finds none.
std::optional<Point> NearestLegal(const Space& space, const Point& point,
                                  std::optional<size_t> fixed = std::nullopt);

// The same for values that need not be in the space. A missing one counts as the first.
std::optional<Point> LegalPointNear(const Space& space, const Values& configuration);

// The legal points that differ in one parameter. Of a long list of values, those 1, 2, 4... away.
std::vector<Point> Neighbours(const Space& space, const Point& point);

}  // namespace tuner
