// The jobs that a runner has, and when it last heard from anyone.
#pragma once

#include <chrono>
#include <list>
#include <memory>
#include <mutex>

#include "tuner/v1/runner.pb.h"

namespace tuner {

// Thread-safe.
class Activity {
 public:
  using Clock = std::chrono::steady_clock;

  void NoteCall() {
    const std::scoped_lock lock(mutex_);
    last_ = Clock::now();
  }

  // The job counts as running for as long as the result lives. Both it and this must live as long.
  std::shared_ptr<void> NoteJob(const v1::Job& job) {
    const std::scoped_lock lock(mutex_);
    const auto place = jobs_.insert(jobs_.end(), {&job, Clock::now()});
    return {nullptr, [this, place](void*) {
              const std::scoped_lock ending(mutex_);
              jobs_.erase(place);
              last_ = Clock::now();
            }};
  }

  std::chrono::duration<double> IdleTime() const {
    const std::scoped_lock lock(mutex_);
    return jobs_.empty() ? Clock::now() - last_ : Clock::duration::zero();
  }

  void ListJobs(v1::DescribeReply& reply) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [job, start] : jobs_) {
      v1::DescribeReply::RunningJob& listed = *reply.add_jobs();
      listed.set_device_id(job->device_id());
      listed.set_owner(job->owner());
      listed.set_seconds(std::chrono::duration<double>(Clock::now() - start).count());
    }
  }

 private:
  mutable std::mutex mutex_;
  std::list<std::pair<const v1::Job*, Clock::time_point>> jobs_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace tuner
