// A packed fp32 matmul on one thread, after Goto and van de Geijn, "Anatomy of High-Performance
// Matrix Multiplication" (2008). A panel of A stays in L1 while a tile of B streams past from L2.
#pragma once

#include "buffer.h"
#include "micro_kernel.h"
#include "options.h"
#include "panels.h"
#include "problem.h"

namespace cpu_matmul {

// The lines that the study edits. Untuned, they are a careful first guess: square cache tiles, of
// which A's and B's together fill a 32 KiB L1; a register tile that is square with AVX2, fits any
// register file and has enough sums to hide the latency of a multiply-add; both operands packed.
struct DefaultConfig {
  using CacheTile = GemmShape<64, 64, 64>;
  using RegisterTile = RegisterShape<8, 1>;
  using Unroll = UnrollList<4, 1>;
  using Swizzle = BlockSwizzle<1, 0>;
  static constexpr Packing kPacking = Packing::kBoth;
};

// Room for packed panels. It is kept between calls, as a BLAS keeps its own, since fresh pages
// would cost more than the packing.
inline float* ThreadScratch(Index floats) {
  thread_local Buffer<float> scratch;
  scratch.Reserve(floats);
  return scratch.data();
}

// `Config` is any type with the members of DefaultConfig.
template <typename Config = DefaultConfig>
class Matmul {
 public:
  // Overwrites C, for any m, n and k from 0 up. Safe to call from several threads.
  static void Run(const Problem& problem) {
    if (problem.k == 0) {
      for (Index i = 0; i < problem.m * problem.n; ++i) problem.c[i] = 0;
      return;
    }
    const Index a_floats = PanelsA::ScratchFloats(problem);
    float* scratch = ThreadScratch(a_floats + PanelsB::ScratchFloats(problem));
    for (Index start = 0; start < problem.k; start += kTileK) {
      const Span slab = ClippedSpan(start, kTileK, problem.k);
      const PanelsA a(problem, slab, scratch);
      const PanelsB b(problem, slab, scratch + a_floats);
      Config::Swizzle::ForEachTile(
          CeilDiv(problem.m, kTileM), CeilDiv(problem.n, kTileN), [&](Index row, Index column) {
            MultiplyTile(problem, a, b, ClippedSpan(row * kTileM, kTileM, problem.m),
                         ClippedSpan(column * kTileN, kTileN, problem.n), slab);
          });
    }
  }

 private:
  using Registers = typename Config::RegisterTile;
  static constexpr Index kTileM = RoundUp(Config::CacheTile::kM, Registers::kRows);
  static constexpr Index kTileN = RoundUp(Config::CacheTile::kN, Registers::kColumns);
  static constexpr Index kTileK = Config::CacheTile::kK;
  using PanelsA = PanelsOfA<Registers::kRows, kTileK, Config::kPacking == Packing::kBoth>;
  using PanelsB = PanelsOfB<Registers::kColumns, kTileK, Config::kPacking != Packing::kNone>;

  // A panel is packed by the first tile that needs it, which then finds it in cache. In every
  // swizzle that tile lies on C's top edge (B) or left edge (A).
  static void MultiplyTile(const Problem& problem, const PanelsA& a, const PanelsB& b, Span rows,
                           Span columns, Span slab) {
    if (rows.begin == 0) b.Pack(columns);
    for (Index row = rows.begin; row < rows.end; row += Registers::kRows) {
      if (columns.begin == 0) a.Pack(row);
      for (Index column = columns.begin; column < columns.end; column += Registers::kColumns) {
        MultiplyPanels(problem, a, b, row, column, slab);
      }
    }
  }

  // Not inlined, so that the loops around it do not compete for its registers.
  [[gnu::noinline]] static void MultiplyPanels(const Problem& problem, const PanelsA& a,
                                               const PanelsB& b, Index row, Index column,
                                               Span slab) {
    const Destination c = {.data = problem.c + row * problem.n + column,
                           .stride = problem.n,
                           .rows = ClippedSpan(row, Registers::kRows, problem.m).size(),
                           .columns = ClippedSpan(column, Registers::kColumns, problem.n).size(),
                           .accumulate = slab.begin > 0};
    MicroKernel<Registers, typename Config::Unroll>::Run(a.At(row), b.At(column), slab.size(), c);
  }
};

}  // namespace cpu_matmul
