#include "search/confirmation/device_speeds.h"

#include "common/values/median.h"

namespace tuner {
namespace {

constexpr size_t kTimingsKept = 15;

}  // namespace

void DeviceSpeeds::Add(const std::string& device, double time_us) {
  if (times_us_.empty()) first_ = device;
  std::vector<double>& times_us = times_us_[device];
  times_us.push_back(time_us);
  if (times_us.size() > kTimingsKept) times_us.erase(times_us.begin());
}

double DeviceSpeeds::TimeOn(const std::string& device) const {
  return Median(times_us_.at(device));
}

double DeviceSpeeds::Slowness(const std::string& device) const {
  if (device == first_ || !Knows(device)) return 1;
  return TimeOn(device) / TimeOn(first_);
}

}  // namespace tuner
