// The product in double precision. It takes far longer than a trial, so $TUNER_CACHE keeps it.
#pragma once

#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "../kernel/buffer.h"
#include "../kernel/problem.h"

namespace cpu_matmul {

class ExpectedProduct {
 public:
  // `problem` holds the inputs of Operands, which depend on its shape alone. Without a usable
  // cache the product is computed every time.
  explicit ExpectedProduct(const Problem& problem) : values_(problem.m * problem.n) {
    const char* folder = std::getenv("TUNER_CACHE");
    const bool has_cache = folder != nullptr && *folder != '\0' &&
                           std::snprintf(path_, sizeof(path_), "%s/expected-%tdx%tdx%td.f64",
                                         folder, problem.m, problem.n, problem.k) < PATH_MAX;
    if (has_cache && Read()) return;
    Compute(problem);
    if (has_cache) Write();
  }

  double operator[](Index index) const { return values_[index]; }

 private:
  void Compute(const Problem& problem) {
    for (Index i = 0; i < problem.m; ++i) {
      double* row = values_.data() + i * problem.n;
      for (Index j = 0; j < problem.n; ++j) row[j] = 0;
      for (Index step = 0; step < problem.k; ++step) {
        const double a = problem.a[i * problem.k + step];
        const float* b_row = problem.b + step * problem.n;
        for (Index j = 0; j < problem.n; ++j) row[j] += a * b_row[j];
      }
    }
  }

  bool Read() {
    std::FILE* file = std::fopen(path_, "rb");
    if (file == nullptr) return false;
    const bool whole = std::fread(values_.data(), values_.size() * sizeof(double), 1, file) == 1;
    std::fclose(file);
    return whole;
  }

  // By rename, so that a killed or concurrent check never leaves half a file under the name.
  void Write() const {
    char temporary[PATH_MAX + 16];
    std::snprintf(temporary, sizeof(temporary), "%s.%d", path_, getpid());
    std::FILE* file = std::fopen(temporary, "wb");
    if (file == nullptr) return;
    const bool whole = std::fwrite(values_.data(), values_.size() * sizeof(double), 1, file) == 1;
    const bool closed = std::fclose(file) == 0;
    if (!whole || !closed || std::rename(temporary, path_) != 0) std::remove(temporary);
  }

  Buffer<double> values_;
  char path_[PATH_MAX] = {};
};

}  // namespace cpu_matmul
