#include "common/records/stamps.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <random>

namespace tuner {

std::string NewId() {
  thread_local std::random_device random;
  return fmt::format("{:08x}{:08x}{:04x}", random(), random(), random() & 0xffff);
}

int64_t NowUnixUs() {
  static std::mutex mutex;
  static int64_t last = 0;
  const int64_t now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::microseconds(1);
  const std::scoped_lock lock(mutex);
  return last = std::max(last + 1, now);
}

std::string Version() { return TUNER_VERSION; }

}  // namespace tuner
