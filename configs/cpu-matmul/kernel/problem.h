// What a matmul is asked to do, and the index arithmetic that cuts it into tiles.
#pragma once

#include <cstddef>

namespace cpu_matmul {

using Index = std::ptrdiff_t;

// C (m x n) = A (m x k) * B (k x n). All three are dense and row-major, and C overlaps neither.
struct Problem {
  Index m;
  Index n;
  Index k;
  const float* a;
  const float* b;
  float* c;
};

// The indices from `begin` up to, but without, `end`.
struct Span {
  Index begin;
  Index end;

  constexpr Index size() const { return end - begin; }
};

constexpr Index CeilDiv(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index RoundUp(Index value, Index multiple) { return CeilDiv(value, multiple) * multiple; }

// `size` indices from `begin`, or fewer where `limit` comes first.
constexpr Span ClippedSpan(Index begin, Index size, Index limit) {
  return {begin, begin + size < limit ? begin + size : limit};
}

}  // namespace cpu_matmul
