// A matmul in which each block of C belongs to one cube core.
#include "catlass/gemm/kernel/basic_matmul.hpp"
#include "driver.h"

#if CATLASS_ARCH != 2201
#error "Catlass has this kernel for A2 and A3 only; use the study catlass-tla"
#endif

namespace study {

namespace gemm = Catlass::Gemm;

using DispatchPolicy = gemm::MmadAtlasA2Pingpong<true>;
using L1TileShape = Catlass::GemmShape<128, 256, 256>;
using L0TileShape = Catlass::GemmShape<128, 256, 64>;
using Swizzle = gemm::Block::GemmIdentityBlockSwizzle<3, 0>;

using AType = gemm::GemmType<half, Layout>;
using BType = gemm::GemmType<half, Layout>;
using CType = gemm::GemmType<half, Layout>;
using Mmad = gemm::Block::BlockMmad<DispatchPolicy, L1TileShape, L0TileShape, AType, BType, CType>;
using Matmul = gemm::Kernel::BasicMatmul<Mmad, void, Swizzle>;

static void Launch(const Problem& problem) {
  const Matmul::Arguments arguments{problem.shape, problem.a, problem.b, problem.c};
  RunAdapter(gemm::Device::DeviceGemm<Matmul>(), arguments, problem.stream, problem.cores);
}

}  // namespace study

int main(int argc, const char** argv) { return study::Drive(argc, argv, study::Launch); }
