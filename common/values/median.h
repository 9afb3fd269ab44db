#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace tuner {

// Needs at least one value.
inline double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace tuner
