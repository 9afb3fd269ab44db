// Chips of one model differ by a few percent. One configuration, timed on each, makes their times
// comparable.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace tuner {

// Tells the devices of a fleet apart, in a search and in stored trials.
inline std::string DeviceName(const std::string& runner, const std::string& device_id) {
  return runner + "/" + device_id;
}

// Devices are named by DeviceName.
class DeviceSpeeds {
 public:
  // A timing of the common configuration. The first device to get one sets the scale.
  void Add(const std::string& device, double time_us);

  bool Knows(const std::string& device) const { return times_us_.contains(device); }
  bool empty() const { return times_us_.empty(); }
  bool several() const { return times_us_.size() > 1; }
  // The common configuration's usual time on a device that it Knows.
  double TimeOn(const std::string& device) const;
  // How many times longer things take there than on the first device; 1 if that is unknown.
  double Slowness(const std::string& device) const;

 private:
  std::string first_;
  std::map<std::string, std::vector<double>> times_us_;
};

}  // namespace tuner
