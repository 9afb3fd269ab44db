// Decides whether a matmul is right.
#pragma once

#include <cfloat>
#include <cstdio>

#include "../kernel/problem.h"
#include "expected.h"
#include "operands.h"

namespace cpu_matmul {

// Runs `matmul` once on fresh `operands`, and prints "Compare success" or "Compare failed".
inline bool Check(MatmulFunction matmul, const Operands& operands) {
  const Problem& problem = operands.problem();
  const ExpectedProduct expected(problem);
  matmul(problem);

  // Each of k additions rounds a sum of about sqrt(k), and the errors add up like a random walk,
  // so their total grows as k. One missing product, about 0.25, is far above this.
  const double tolerance = 4.0 * FLT_EPSILON * static_cast<double>(problem.k);
  for (Index i = 0; i < problem.m * problem.n; ++i) {
    const bool close = __builtin_fabs(problem.c[i] - expected[i]) <= tolerance;  // False for NaN.
    if (!close) {
      std::printf("Compare failed: C[%td][%td] is %.9g, expected %.9g within %.3g\n", i / problem.n,
                  i % problem.n, problem.c[i], expected[i], tolerance);
      return false;
    }
  }
  std::puts("Compare success");
  return true;
}

}  // namespace cpu_matmul
