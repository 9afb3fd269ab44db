// Lets a runner's jobs take turns at something, in order.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <set>

#include "common/status/status.h"

namespace tuner {

// Thread-safe. It must outlive its turns.
class JobQueue {
 public:
  // Ends when it is destroyed.
  using Turn = std::shared_ptr<void>;

  explicit JobQueue(uint32_t places) : places_(places), free_(places) {}

  uint32_t places() const { return places_; }
  // Waits until `count` places are free, and nobody waits who has a lower rank or came earlier with
  // the same. kCancelled is the only error.
  absl::StatusOr<Turn> Take(uint32_t count, int rank, const std::function<bool()>& gives_up);
  // Grows with each turn that is given while another lasts.
  uint64_t overlaps() const;

 private:
  const uint32_t places_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  uint32_t free_;
  // Ranks and arrivals.
  std::set<std::pair<int, uint64_t>> waiting_;
  uint64_t arrivals_ = 0;
  uint64_t overlaps_ = 0;
};

}  // namespace tuner
