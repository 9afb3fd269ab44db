// The host's side of a half-precision matmul: `program m n k [device]` launches it once and
// compares the result, with the helpers and the verdicts of Catlass's examples.
#pragma once

#include <iostream>
#include <vector>

#include "catlass/arch/arch.hpp"
#include "catlass/catlass.hpp"
#include "catlass/gemm/block/block_mmad.hpp"
#include "catlass/gemm/block/block_swizzle.hpp"
#include "catlass/gemm/device/device_gemm.hpp"
#include "catlass/gemm/dispatch_policy.hpp"
#include "catlass/gemm/gemm_type.hpp"
#include "catlass/layout/layout.hpp"
#include "golden.hpp"
#include "helper.hpp"

// Catlass opens the namespace tla to everyone, so a global Layout or Shape would be ambiguous.
namespace study {

#if CATLASS_ARCH == 3510
using Chip = Catlass::Arch::Ascend950;
#else
using Chip = Catlass::Arch::AtlasA2;
#endif
using Layout = Catlass::layout::RowMajor;

// C = A B, all on the device.
struct Problem {
  Catlass::GemmCoord shape;
  uint8_t* a = nullptr;
  uint8_t* b = nullptr;
  uint8_t* c = nullptr;
  aclrtStream stream = nullptr;
  uint32_t cores = 0;
};

inline uint8_t* Upload(const std::vector<fp16_t>& data) {
  const size_t bytes = data.size() * sizeof(fp16_t);
  void* memory = nullptr;
  ACL_CHECK(aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  ACL_CHECK(aclrtMemcpy(memory, bytes, data.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return static_cast<uint8_t*>(memory);
}

// `launch` runs the kernel and waits for it.
inline int Drive(int argc, const char** argv, void (*launch)(const Problem&)) {
  GemmOptions options;
  if (options.Parse(argc, argv) != 0) return 2;
  Problem problem{options.problemShape};
  const uint32_t m = problem.shape.m();
  const uint32_t n = problem.shape.n();
  const uint32_t k = problem.shape.k();
  std::vector<fp16_t> a(size_t{m} * k);
  std::vector<fp16_t> b(size_t{k} * n);
  std::vector<fp16_t> c(size_t{m} * n);
  Catlass::golden::FillRandomData<fp16_t>(a, -2.0F, 2.0F);
  Catlass::golden::FillRandomData<fp16_t>(b, -2.0F, 2.0F);

  ACL_CHECK(aclInit(nullptr));
  ACL_CHECK(aclrtSetDevice(options.deviceId));
  ACL_CHECK(aclrtCreateStream(&problem.stream));
  const size_t c_bytes = c.size() * sizeof(fp16_t);
  void* output = nullptr;
  ACL_CHECK(aclrtMalloc(&output, c_bytes, ACL_MEM_MALLOC_HUGE_FIRST));
  problem.a = Upload(a);
  problem.b = Upload(b);
  problem.c = static_cast<uint8_t*>(output);
  problem.cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAic();
  launch(problem);
  ACL_CHECK(aclrtMemcpy(c.data(), c_bytes, output, c_bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  for (uint8_t* memory : {problem.a, problem.b, problem.c}) ACL_CHECK(aclrtFree(memory));
  ACL_CHECK(aclrtDestroyStream(problem.stream));
  ACL_CHECK(aclrtResetDevice(options.deviceId));
  ACL_CHECK(aclFinalize());

  std::vector<float> expected(c.size());
  Catlass::golden::ComputeMatmul(problem.shape, a, Layout(m, k), b, Layout(k, n), expected,
                                 Layout(m, n));
  const size_t wrong = Catlass::golden::CompareData(c, expected, k).size();
  if (wrong == 0) {
    std::cout << "Compare success.\n";
  } else {
    std::cerr << "Compare failed. Error count: " << wrong << "\n";
  }
  return wrong == 0 ? 0 : 1;
}

}  // namespace study
