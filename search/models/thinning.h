#pragma once

#include <cstddef>
#include <vector>

namespace tuner {

// At most `limit` of `ranked`, best first: half from its top, and half spread evenly over the rest.
template <typename T>
std::vector<T> Thinned(const std::vector<T>& ranked, size_t limit) {
  if (ranked.size() <= limit) return ranked;
  const size_t top = (limit + 1) / 2;
  const size_t spread = limit - top;
  std::vector<T> kept(ranked.begin(), ranked.begin() + top);
  for (size_t i = 0; i < spread; ++i)
    kept.push_back(ranked[top + (2 * i + 1) * (ranked.size() - top) / (2 * spread)]);
  return kept;
}

}  // namespace tuner
