#pragma once

#include <cstddef>
#include <random>

namespace tuner {

// The one source of chance in search/, always seeded by the caller.
using Random = std::mt19937_64;

// A uniform draw from 0 to count - 1; `count` is positive.
inline size_t RandomIndex(size_t count, Random& random) {
  return std::uniform_int_distribution<size_t>(0, count - 1)(random);
}

}  // namespace tuner
