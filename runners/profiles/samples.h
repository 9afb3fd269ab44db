// The times that one measure step gave.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace tuner {

// Past kMaxKept it keeps a uniform random choice of all that were added (Vitter's algorithm R).
class Samples {
 public:
  static constexpr size_t kMaxKept = 10'000;

  // False, with nothing added, unless the time is finite and positive.
  bool Add(double time_us);

  uint64_t count() const { return count_; }
  const std::vector<double>& kept_us() const { return kept_us_; }
  // Both are 0 while there is no sample.
  double least_us() const { return least_us_; }
  double MedianUs() const;

 private:
  uint64_t count_ = 0;
  double least_us_ = 0;
  std::vector<double> kept_us_;
  std::mt19937_64 random_;
};

}  // namespace tuner
