// The types in which a configuration of the kernel is written.
#pragma once

#include "problem.h"
#include "vector.h"

namespace cpu_matmul {

// A cache tile, in floats. The kernel rounds m and n up to whole register tiles.
template <Index kTileM, Index kTileN, Index kTileK>
struct GemmShape {
  static_assert(kTileM > 0 && kTileN > 0 && kTileK > 0);
  static constexpr Index kM = kTileM;
  static constexpr Index kN = kTileN;
  static constexpr Index kK = kTileK;
};

// The part of C that is summed in registers. Its width is counted in vectors, so that one
// configuration compiles for every instruction set.
template <int kTileRows, int kTileVectors>
struct RegisterShape {
  static_assert(kTileRows > 0 && kTileVectors > 0);
  static constexpr int kRows = kTileRows;
  static constexpr int kVectors = kTileVectors;
  static constexpr int kColumns = kTileVectors * kLanes;
};

// One loop along k for each factor, each taking all that it can: `8, 2, 1` does 21 steps as
// 8 + 8 + 2 + 2 + 1.
template <int... kFactors>
struct UnrollList {
  static_assert(((kFactors > 0) && ...));
  static_assert(((kFactors == 1) || ...), "without a factor of 1 some steps would be left undone");
};

// Which operands are copied into contiguous panels. A copy costs a pass over the operand, and
// saves cache conflicts and TLB misses each time that it is read.
enum class Packing { kNone, kOnlyB, kBoth };

// The order in which the cache tiles of C are visited. Direction 0 cuts them into bands of
// `kBandTiles` rows, and crosses each band a column at a time; direction 1 swaps rows and columns.
template <Index kBandTiles, int kDirection>
struct BlockSwizzle {
  static_assert(kBandTiles > 0 && (kDirection == 0 || kDirection == 1));

  // Calls `visit(row, column)` for every tile, and for none before those above it and to its left.
  template <typename Visitor>
  static void ForEachTile(Index rows, Index columns, Visitor visit) {
    const Index banded = kDirection == 0 ? rows : columns;
    const Index crossed = kDirection == 0 ? columns : rows;
    for (Index start = 0; start < banded; start += kBandTiles) {
      const Span band = ClippedSpan(start, kBandTiles, banded);
      for (Index along = 0; along < crossed; ++along) {
        for (Index within = band.begin; within < band.end; ++within) {
          visit(kDirection == 0 ? within : along, kDirection == 0 ? along : within);
        }
      }
    }
  }
};

}  // namespace cpu_matmul
