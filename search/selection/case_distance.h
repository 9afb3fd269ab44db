#pragma once

#include <optional>

#include "common/values/value.h"

namespace tuner {

// How far apart two cases are, in doublings: the Euclidean distance between the base-2 logarithms
// of their numbers, with lists taken item by item. Nothing if they cannot be compared, because
// their names, a text such as a dtype, a bool or a list's length differ.
std::optional<double> CaseDistance(const Values& a, const Values& b);

}  // namespace tuner
