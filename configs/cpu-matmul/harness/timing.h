// Times a matmul. The cache policy is warm: calls run back to back on the same operands and
// nothing is flushed, as for a matmul in a loop. Packing is part of every call.
#pragma once

#include <cstdio>
#include <ctime>

#include "../kernel/problem.h"
#include "operands.h"

namespace cpu_matmul {

inline double NowUs() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) * 1e6 + static_cast<double>(now.tv_nsec) / 1e3;
}

// The mean time of a call. Small problems are called many times, so that the clock's own cost and
// resolution do not show.
inline double SampleUs(MatmulFunction matmul, const Problem& problem) {
  constexpr Index kLeastProducts = Index{1} << 22;
  constexpr Index kProductsPerCallOverhead = 1024;
  const Index calls =
      CeilDiv(kLeastProducts, problem.m * problem.n * problem.k + kProductsPerCallOverhead);
  const double start_us = NowUs();
  for (Index call = 0; call < calls; ++call) matmul(problem);
  return (NowUs() - start_us) / static_cast<double>(calls);
}

// Runs until two samples in a row agree, or until it is clear that a noisy host will not let them.
inline void WarmUp(MatmulFunction matmul, const Problem& problem) {
  constexpr double kSettledChange = 0.02;
  constexpr double kLongestUs = 200e3;
  const double deadline_us = NowUs() + kLongestUs;
  double previous_us = SampleUs(matmul, problem);
  while (NowUs() < deadline_us) {
    const double time_us = SampleUs(matmul, problem);
    if (__builtin_fabs(time_us - previous_us) <= kSettledChange * previous_us) return;
    previous_us = time_us;
  }
}

// Prints a line `time_us=<number>` for each sample. A slow kernel gets fewer, so that trials take
// about the same time.
inline void Time(MatmulFunction matmul, const Operands& operands) {
  constexpr int kFewestSamples = 5;
  constexpr int kMostSamples = 50;
  constexpr double kSamplingUs = 250e3;
  WarmUp(matmul, operands.problem());
  const double deadline_us = NowUs() + kSamplingUs;
  for (int taken = 0; taken < kFewestSamples || (taken < kMostSamples && NowUs() < deadline_us);
       ++taken) {
    std::printf("time_us=%.4f\n", SampleUs(matmul, operands.problem()));
    std::fflush(stdout);  // The tuner stops a hopeless measurement on its first samples.
  }
}

}  // namespace cpu_matmul
