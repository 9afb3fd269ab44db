// The command line that the driver and the reference share: PROGRAM check|time M N K.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "../kernel/problem.h"
#include "check.h"
#include "operands.h"
#include "timing.h"

namespace cpu_matmul {

// Keeps m * n * k within an Index, and each size within the int that a BLAS takes.
inline constexpr Index kLargestSize = Index{1} << 20;

// Returns 0 unless `text` is a whole number from 1 to kLargestSize.
inline Index ParseSize(const char* text) {
  char* end = nullptr;
  const Index size = std::strtol(text, &end, 10);
  return *end == '\0' && size >= 1 && size <= kLargestSize ? size : 0;
}

inline int RefuseUsage(const char* program) {
  std::fprintf(stderr, "usage: %s check|time M N K, with sizes from 1 to %td\n", program,
               kLargestSize);
  return 2;
}

// Returns the exit status: 0 done, 1 wrong result, 2 bad arguments.
inline int RunCommandLine(int argc, char** argv, MatmulFunction matmul) {
  if (argc != 5) return RefuseUsage(argv[0]);
  const bool check = std::strcmp(argv[1], "check") == 0;
  const bool time = std::strcmp(argv[1], "time") == 0;
  const Index m = ParseSize(argv[2]);
  const Index n = ParseSize(argv[3]);
  const Index k = ParseSize(argv[4]);
  if ((!check && !time) || m == 0 || n == 0 || k == 0) return RefuseUsage(argv[0]);

  const Operands operands(m, n, k);
  if (check) return Check(matmul, operands) ? 0 : 1;
  Time(matmul, operands);
  return 0;
}

}  // namespace cpu_matmul
