// Hands out the operands of one slab of k as panels: strips one register tile high (A) or wide (B).
// A panel that overhangs its matrix is always packed, and padded with zeros, so that the micro
// kernel never reads out of bounds.
#pragma once

#include "problem.h"
#include "vector.h"

namespace cpu_matmul {

// Row-major floats, with `stride` from one row to the next.
struct Panel {
  const float* data;
  Index stride;
};

// A's panels, each `kRows` rows of at most `kMaxDepth` floats. Nothing is owned.
template <Index kRows, Index kMaxDepth, bool kPackAll>
class PanelsOfA {
 public:
  static Index ScratchFloats(const Problem& problem) {
    return (kPackAll ? RoundUp(problem.m, kRows) : kRows) * kPackedStride;
  }

  PanelsOfA(const Problem& problem, Span slab, float* scratch)
      : source_{problem.a + slab.begin, problem.k},
        rows_(problem.m),
        depth_(slab.size()),
        scratch_(scratch) {}

  // Must come before the first At(row).
  void Pack(Index row) const {
    if (!IsPacked(row)) return;
    for (Index i = 0; i < kRows; ++i) {
      float* to = Packed(row) + i * kPackedStride;
      if (row + i < rows_) {
        __builtin_memcpy(to, source_.data + (row + i) * source_.stride, depth_ * sizeof(float));
      } else {
        __builtin_memset(to, 0, depth_ * sizeof(float));
      }
    }
  }

  Panel At(Index row) const {
    if (IsPacked(row)) return {Packed(row), kPackedStride};
    return {source_.data + row * source_.stride, source_.stride};
  }

 private:
  // An odd number of cache lines, so that the rows fall into different cache sets.
  static constexpr Index kPackedStride = RoundUp(kMaxDepth, 32) + 16;

  bool IsPacked(Index row) const { return kPackAll || row + kRows > rows_; }
  float* Packed(Index row) const { return scratch_ + (kPackAll ? row * kPackedStride : 0); }

  Panel source_;
  Index rows_;
  Index depth_;
  float* scratch_;
};

// B's panels, each at most `kMaxDepth` rows of `kColumns` floats. Nothing is owned.
template <Index kColumns, Index kMaxDepth, bool kPackAll>
class PanelsOfB {
 public:
  static Index ScratchFloats(const Problem& problem) {
    return (kPackAll ? RoundUp(problem.n, kColumns) : kColumns) * kMaxDepth;
  }

  PanelsOfB(const Problem& problem, Span slab, float* scratch)
      : source_{problem.b + slab.begin * problem.n, problem.n},
        columns_(problem.n),
        depth_(slab.size()),
        scratch_(scratch) {}

  // Must come before the first At() within `columns`. Goes along a few rows of B at a time, since
  // going down a whole panel would touch a new page with every read.
  void Pack(Span columns) const {
    constexpr Index kRowsAtOnce = 8;
    for (Index row = 0; row < depth_; row += kRowsAtOnce) {
      for (Index column = columns.begin; column < columns.end; column += kColumns) {
        if (IsPacked(column)) PackRows(ClippedSpan(row, kRowsAtOnce, depth_), column);
      }
    }
  }

  Panel At(Index column) const {
    if (IsPacked(column)) return {Packed(column), kColumns};
    return {source_.data + column, source_.stride};
  }

 private:
  bool Overhangs(Index column) const { return column + kColumns > columns_; }
  bool IsPacked(Index column) const { return kPackAll || Overhangs(column); }
  float* Packed(Index column) const { return scratch_ + (kPackAll ? column * depth_ : 0); }

  void PackRows(Span rows, Index column) const {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const float* from = source_.data + row * source_.stride + column;
      float* to = Packed(column) + row * kColumns;
      if (Overhangs(column)) {
        __builtin_memset(to, 0, kColumns * sizeof(float));
        __builtin_memcpy(to, from, (columns_ - column) * sizeof(float));
      } else {
        for (Index j = 0; j < kColumns; j += kLanes) Store(Load(from + j), to + j);
      }
    }
  }

  Panel source_;
  Index columns_;
  Index depth_;
  float* scratch_;
};

}  // namespace cpu_matmul
