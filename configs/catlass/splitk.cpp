// A matmul for a long K and few blocks of C: cube cores share a block, and vector cores add up.
#include "catlass/gemm/kernel/splitk_matmul.hpp"
#include "driver.h"

#if CATLASS_ARCH != 2201
#error "Catlass has this kernel for A2 and A3 only; use the study catlass-tla"
#endif

namespace study {

namespace gemm = Catlass::Gemm;

using DispatchPolicy = gemm::MmadAtlasA2Pingpong<true>;
using L1TileShape = Catlass::GemmShape<128, 256, 256>;
using L0TileShape = Catlass::GemmShape<128, 256, 64>;
using Swizzle = gemm::Block::SplitkGemmIdentityBlockSwizzle<3, 0>;

using AType = gemm::GemmType<half, Layout>;
using BType = gemm::GemmType<half, Layout>;
using Part = gemm::GemmType<float, Layout>;
using Mmad = gemm::Block::BlockMmad<DispatchPolicy, L1TileShape, L0TileShape, AType, BType, Part>;
using Sum = gemm::Kernel::SplitkReduceAdd<Chip, float, half, 1, Chip::UB_SIZE / sizeof(float)>;
using Matmul = gemm::Kernel::SplitkMatmul<Mmad, void, Swizzle, Sum>;

static void Launch(const Problem& problem) {
  void* flags = nullptr;
  ACL_CHECK(aclrtGetHardwareSyncAddr(&flags));
  const Matmul::Arguments arguments{problem.shape, problem.cores, sizeof(float),
                                    problem.a,     problem.b,     problem.c};
  RunAdapter(gemm::Device::DeviceGemm<Matmul>(), arguments, problem.stream, problem.cores,
             reinterpret_cast<uint64_t>(flags));
}

}  // namespace study

int main(int argc, const char** argv) { return study::Drive(argc, argv, study::Launch); }
