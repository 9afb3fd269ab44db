// A crash can leave a device broken, and then every later candidate fails through no fault of its
// own. So after a crash a device must run a configuration that is known to work.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tuner/scheduler/case_search.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// Devices are named by DeviceName. The searches outlive it.
class DeviceWatch {
 public:
  bool IsSuspect(const std::string& device) const { return suspects_.contains(device); }

  // The test that a suspect device should run now, with the search that it belongs to. None while
  // one is running, or if no configuration is known to work; the device is then trusted again.
  std::optional<std::pair<CaseSearch*, Task>> NextTest(const std::string& device);

  // Takes each result before it is recorded, and changes its outcome where the candidate must not
  // be blamed. Says whether the device has proved broken.
  bool Review(const std::string& device, CaseSearch& search, const Task& task,
              v1::JobResult& result);

 private:
  struct Suspect {
    // What crashed on it, oldest first.
    std::vector<std::pair<CaseSearch*, Values>> crashed;
    bool being_tested = false;
  };

  bool ReviewTest(const std::string& device, v1::JobResult& result);

  std::map<std::string, Suspect> suspects_;
};

}  // namespace tuner
