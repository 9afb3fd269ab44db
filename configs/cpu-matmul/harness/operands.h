// The matrices on which every matmul is checked and timed.
#pragma once

#include <cstdint>

#include "../kernel/buffer.h"
#include "../kernel/problem.h"

namespace cpu_matmul {

using MatmulFunction = void (*)(const Problem&);

// A and B are uniform in [-1, 1) and the same on every run. C starts as NaN, so that an element
// that a kernel skips, or adds to without setting, stays NaN.
class Operands {
 public:
  Operands(Index m, Index n, Index k)
      : a_(m * k), b_(k * n), c_(m * n), problem_{m, n, k, a_.data(), b_.data(), c_.data()} {
    FillRandomly(a_, 1);
    FillRandomly(b_, 2);
    for (Index i = 0; i < c_.size(); ++i) c_[i] = __builtin_nanf("");
  }

  const Problem& problem() const { return problem_; }

 private:
  // The top 24 bits of a linear congruential generator with Knuth's MMIX constants.
  static void FillRandomly(Buffer<float>& matrix, std::uint64_t state) {
    for (Index i = 0; i < matrix.size(); ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      matrix[i] = static_cast<float>(state >> 40) * 0x1p-23F - 1;
    }
  }

  Buffer<float> a_;
  Buffer<float> b_;
  Buffer<float> c_;
  Problem problem_;
};

}  // namespace cpu_matmul
