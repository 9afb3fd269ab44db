// Checks or times OpenBLAS on one thread, with the driver's inputs and timing. The library reads
// its settings as it loads, so it is opened only once they are made.
#include <dlfcn.h>
#include <strings.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "harness/command_line.h"
#include "kernel/problem.h"

namespace {

using Sgemm = void (*)(int order, int transpose_a, int transpose_b, int m, int n, int k,
                       float alpha, const float* a, int a_stride, const float* b, int b_stride,
                       float beta, float* c, int c_stride);
using Describe = const char* (*)();

Sgemm sgemm = nullptr;

// OpenBLAS goes by model numbers, and gives an x86 processor newer than itself an SSE3 kernel that
// anything would beat. Null leaves the choice to it: on aarch64 even its fallback uses NEON.
const char* CoreForThisProcessor() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    return "SkylakeX";
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return __builtin_cpu_is("amd") ? "Zen" : "Haswell";
  }
  if (__builtin_cpu_supports("avx")) return "Sandybridge";
#endif
  return nullptr;
}

// Sets `sgemm` and prints the core in use, or says why not.
bool LoadOpenBlas() {
  const char* wanted_core = CoreForThisProcessor();
  unsetenv("OPENBLAS_CORETYPE");
  if (wanted_core != nullptr) setenv("OPENBLAS_CORETYPE", wanted_core, /*replace=*/1);
  setenv("OPENBLAS_NUM_THREADS", "1", /*replace=*/1);
  setenv("OMP_NUM_THREADS", "1", /*replace=*/1);

  void* library = dlopen("libopenblas.so.0", RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\nInstall OpenBLAS (on Debian, libopenblas0).\n", dlerror());
    return false;
  }
  sgemm = reinterpret_cast<Sgemm>(dlsym(library, "cblas_sgemm"));
  const auto core = reinterpret_cast<Describe>(dlsym(library, "openblas_get_corename"));
  const auto config = reinterpret_cast<Describe>(dlsym(library, "openblas_get_config"));
  if (sgemm == nullptr || core == nullptr || config == nullptr) {
    std::fputs("libopenblas.so.0 was built without its C interface.\n", stderr);
    return false;
  }
  std::printf("OpenBLAS core: %s (%s)\n", core(), config());

  // A library built for a single processor has no other kernel to choose.
  const bool can_choose = std::strstr(config(), "DYNAMIC_ARCH") != nullptr;
  if (can_choose && wanted_core != nullptr && strcasecmp(core(), wanted_core) != 0) {
    std::fprintf(stderr, "OpenBLAS chose its %s kernel, but this processor needs %s.\n", core(),
                 wanted_core);
    return false;
  }
  return true;
}

void OpenBlasMatmul(const cpu_matmul::Problem& problem) {
  constexpr int kRowMajor = 101;
  constexpr int kNoTranspose = 111;
  const auto m = static_cast<int>(problem.m);
  const auto n = static_cast<int>(problem.n);
  const auto k = static_cast<int>(problem.k);
  sgemm(kRowMajor, kNoTranspose, kNoTranspose, m, n, k, 1, problem.a, k, problem.b, n, 0, problem.c,
        n);
}

}  // namespace

int main(int argc, char** argv) {
  if (!LoadOpenBlas()) return 1;
  return cpu_matmul::RunCommandLine(argc, argv, OpenBlasMatmul);
}
