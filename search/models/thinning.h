#pragma once

#include <cstddef>
#include <vector>

namespace tuner {

// At most `limit` of `ranked`, best first: half from its top, and half spread evenly over the rest.
template <typename T>
std::vector<T> Thinned(const std::vector<T>& ranked, size_t limit) {
  if (ranked.size() <= limit) return ranked;
  const size_t half = limit / 2;
  std::vector<T> kept(ranked.begin(), ranked.begin() + half);
  for (size_t i = 0; i < half; ++i)
    kept.push_back(ranked[half + i * (ranked.size() - half) / half]);
  return kept;
}

}  // namespace tuner
