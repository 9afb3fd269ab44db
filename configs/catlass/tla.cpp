// The basic matmul in Catlass's TLA interface, where shapes and layouts are tensors' own.
#include "catlass/gemm/kernel/basic_matmul_tla.hpp"
#include "driver.h"
#include "tla/layout.hpp"

namespace study {

namespace gemm = Catlass::Gemm;

using DispatchPolicy = gemm::MmadPingpong<Chip, true>;
using L1TileShape = tla::Shape<tla::Int<128>, tla::Int<256>, tla::Int<256>>;
using L0TileShape = tla::Shape<tla::Int<128>, tla::Int<256>, tla::Int<64>>;
using Swizzle = gemm::Block::GemmIdentityBlockSwizzle<3, 0>;

using ElementA = half;
using ElementB = half;
using Copy = gemm::Tile::PackedTileCopyTla<Chip, ElementA, Layout, ElementB, Layout, half, Layout>;
using Mmad = gemm::Block::BlockMmadTla<DispatchPolicy, L1TileShape, L0TileShape, ElementA, ElementB,
                                       half, void, Copy>;
using Matmul = gemm::Kernel::BasicMatmulTla<Mmad, void, Swizzle>;

static void Launch(const Problem& problem) {
  const Catlass::GemmCoord& shape = problem.shape;
  const auto a_layout = tla::MakeLayout<ElementA, Layout>(shape.m(), shape.k());
  const auto b_layout = tla::MakeLayout<ElementB, Layout>(shape.k(), shape.n());
  const auto c_layout = tla::MakeLayout<half, Layout>(shape.m(), shape.n());
  const Matmul::Arguments arguments{shape,    problem.a, a_layout, problem.b,
                                    b_layout, problem.c, c_layout};
  RunAdapter(gemm::Device::DeviceGemm<Matmul>(), arguments, problem.stream, problem.cores);
}

}  // namespace study

int main(int argc, const char** argv) { return study::Drive(argc, argv, study::Launch); }
