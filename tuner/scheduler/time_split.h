// Where the wall time of a search went.
#pragma once

#include "tuner/v1/runner.pb.h"

namespace tuner {

// Seconds. They add up to the whole.
struct TimeSplit {
  double start_up = 0;
  double building = 0;
  double checking = 0;
  double timing = 0;
  double thinking = 0;
  double confirming = 0;
  double other = 0;
};

// Much goes on at once, so each second counts for what kept the devices from their next trial:
// builds count only while no device checks or times.
class TimeAccount {
 public:
  enum class Activity { kStartUp, kTrials, kThinking, kConfirming };

  // What the search does from `now_seconds` on.
  void Switch(Activity activity, double now_seconds);
  // A job outside a confirmation, while so many devices were at work.
  void AddJob(const v1::JobResult& result, size_t devices);
  TimeSplit Split(double now_seconds);

 private:
  Activity activity_ = Activity::kStartUp;
  double since_seconds_ = 0;
  double seconds_[4] = {};
  // Sums over the jobs.
  TimeSplit jobs_;
};

}  // namespace tuner
