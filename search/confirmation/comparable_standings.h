// The standings of one key with every time on one device's scale, as its search saw them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "search/confirmation/device_speeds.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

class ComparableStandings {
 public:
  // Takes the key's trials, the oldest first.
  void Add(const v1::Trial& trial);

  // Whether the times are of several devices, so that they differ from the stored standings'.
  bool several_devices() const { return speeds_.several(); }
  // Those that may be an answer: the checked ones first, then by time.
  std::vector<v1::Standing> Ranked() const;

 private:
  struct Entry {
    v1::Standing standing;
    // By the date of each timing.
    std::map<int64_t, std::string> devices;
  };

  std::map<std::string, Entry> entries_;
  // The first configuration to be timed, which a search times on every device.
  const Entry* common_ = nullptr;
  DeviceSpeeds speeds_;
};

}  // namespace tuner
