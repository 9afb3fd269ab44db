#include "runners/devices/queue.h"

namespace tuner {
namespace {

constexpr auto kCancelCheckInterval = std::chrono::milliseconds(20);

}  // namespace

absl::StatusOr<JobQueue::Turn> JobQueue::Take(uint32_t count, int rank,
                                              const std::function<bool()>& gives_up) {
  std::unique_lock lock(mutex_);
  const auto ticket = waiting_.emplace(rank, arrivals_++).first;
  const auto may_go = [&] { return ticket == waiting_.begin() && count <= free_; };
  for (bool waits = true; waits && !changed_.wait_for(lock, kCancelCheckInterval, may_go);) {
    lock.unlock();
    waits = !gives_up();
    lock.lock();
  }
  const bool goes = may_go();
  waiting_.erase(ticket);
  changed_.notify_all();
  if (!goes) return absl::CancelledError("cancelled");
  if (free_ < places_) ++overlaps_;
  free_ -= count;
  return Turn(nullptr, [this, count](void*) {
    const std::scoped_lock guard(mutex_);
    free_ += count;
    changed_.notify_all();
  });
}

uint64_t JobQueue::overlaps() const {
  const std::scoped_lock guard(mutex_);
  return overlaps_;
}

}  // namespace tuner
