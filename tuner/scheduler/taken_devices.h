// Which timings are void because someone else has used their device.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "tuner/fleet/fleet.h"
#include "tuner/scheduler/case_search.h"
#include "tuner/scheduler/recorder.h"

namespace tuner {

class TakenDevices {
 public:
  // The case outlives this.
  void NoteTrial(const Fleet::Device& device, CaseSearch& search, const v1::Trial& trial,
                 EventLoop::Seconds now);

  // Voids the timings since the device was last seen free, and has them measured again.
  absl::Status Take(const Fleet::Device& device, const Recorder& recorder);
  void Release(const Fleet::Device& device) { taken_.erase(&device); }
  bool IsTaken(const Fleet::Device& device) const { return taken_.contains(&device); }

 private:
  struct Timing {
    EventLoop::Seconds ended;
    CaseSearch* search;
    v1::Trial trial;
  };

  // Since the device was last seen free, oldest first.
  std::map<const Fleet::Device*, std::deque<Timing>> recent_;
  std::set<const Fleet::Device*> taken_;
};

}  // namespace tuner
