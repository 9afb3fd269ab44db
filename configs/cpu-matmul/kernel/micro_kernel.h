// The innermost loops: one register tile of C from one panel of A and one of B.
#pragma once

#include "options.h"
#include "panels.h"
#include "problem.h"
#include "vector.h"

namespace cpu_matmul {

// Where a register tile goes. At C's edges `rows` and `columns` are less than the tile's.
struct Destination {
  float* data;
  Index stride;
  Index rows;
  Index columns;
  bool accumulate;  // False for the first slab of k, when C holds nothing yet.
};

template <typename Tile, typename Unroll>
class MicroKernel;

// The sums stay in registers only while every index into them is a constant; hence the forced
// inlining and unrolling.
template <typename Tile, int... kFactors>
class MicroKernel<Tile, UnrollList<kFactors...>> {
 public:
  [[gnu::always_inline]] static void Run(Panel a, Panel b, Index depth, const Destination& c) {
    Prefetch(c);
    Sums sums = {};
    (Consume<kFactors>(a, b, depth, sums), ...);
    if (c.rows == Tile::kRows && c.columns == Tile::kColumns) {
      WriteWhole(sums, c.data, c.stride, c.accumulate);
    } else {
      float whole[Tile::kRows * Tile::kColumns];
      WriteWhole(sums, whole, Tile::kColumns, /*accumulate=*/false);
      WriteEdge(whole, c);
    }
  }

 private:
  using Sums = Vector[Tile::kRows][Tile::kVectors];

  // C is needed only after the loop along k, which is long enough to hide its cache misses.
  [[gnu::always_inline]] static void Prefetch(const Destination& c) {
    constexpr Index kLineFloats = 16;
    for (Index i = 0; i < c.rows; ++i) {
      const float* row = c.data + i * c.stride;
      for (Index j = 0; j < c.columns; j += kLineFloats) __builtin_prefetch(row + j);
      __builtin_prefetch(row + c.columns - 1);
    }
  }

  // Does `kFactor` steps at a time while that many remain, and moves the panels past them.
  template <int kFactor>
  [[gnu::always_inline]] static void Consume(Panel& a, Panel& b, Index& remaining, Sums& sums) {
#pragma GCC unroll 1
    for (; remaining >= kFactor; remaining -= kFactor) {
#pragma GCC unroll 64
      for (int step = 0; step < kFactor; ++step) {
        AddOuterProduct(a.data + step, a.stride, b.data + step * b.stride, sums);
      }
      a.data += kFactor;
      b.data += kFactor * b.stride;
    }
  }

  [[gnu::always_inline]] static void AddOuterProduct(const float* a_column, Index a_stride,
                                                     const float* b_row, Sums& sums) {
#pragma GCC unroll 64
    for (int i = 0; i < Tile::kRows; ++i) {
#pragma GCC unroll 64
      for (int j = 0; j < Tile::kVectors; ++j) {
        MultiplyAdd(a_column[i * a_stride], Load(b_row + j * kLanes), sums[i][j]);
      }
    }
  }

  [[gnu::always_inline]] static void WriteWhole(const Sums& sums, float* data, Index stride,
                                                bool accumulate) {
#pragma GCC unroll 64
    for (int i = 0; i < Tile::kRows; ++i) {
#pragma GCC unroll 64
      for (int j = 0; j < Tile::kVectors; ++j) {
        float* to = data + i * stride + j * kLanes;
        Store(accumulate ? sums[i][j] + Load(to) : sums[i][j], to);
      }
    }
  }

  static void WriteEdge(const float* whole, const Destination& c) {
    for (Index i = 0; i < c.rows; ++i) {
      for (Index j = 0; j < c.columns; ++j) {
        float& to = c.data[i * c.stride + j];
        to = (c.accumulate ? to : 0.0F) + whole[i * Tile::kColumns + j];
      }
    }
  }
};

}  // namespace cpu_matmul
