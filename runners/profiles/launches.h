// From a profiler's rows to the times of calls.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runners/profiles/profiler_files.h"

namespace tuner {

// One launch of a kernel, or in a table of totals all of them.
struct Launch {
  std::string name;
  // The operator's type, which a glob may match instead of the name.
  std::string type;
  std::string core_type;
  double duration_us = 0;
  int64_t count = 1;
  // Both are empty where the file does not say.
  std::string device_id;
  std::string step;
  Metrics metrics;
};

// How launches add up to calls.
enum class Grouping {
  // The kernel with the fewest launches has one in each call, unless the reader gives the steps.
  kByLaunch,
  // By their steps, or else evenly into the reader's.
  kByStep,
  // One sample: the total over the reader's steps.
  kTotals,
};

// Takes them in the order in which each kernel's ran, and chooses those that the reader names.
Inspection InspectLaunches(const std::vector<Launch>& launches, Grouping grouping,
                           const v1::Reader& reader);

// For each name, the mean over the additions that had it.
class MetricMeans {
 public:
  void Add(const std::string& name, double value, double weight = 1);
  void Add(const Metrics& metrics, double weight = 1);
  Metrics Means() const;

 private:
  struct Sum {
    double mean = 0;
    double weights = 0;
  };
  std::map<std::string, Sum> sums_;
};

// A column's name as Ascend's tools spell it, whatever its letter case in the file.
std::string MetricName(const std::string& column);

// Adds <side>_cores, <side>_time_min(us), <side>_time_max(us) and <side>_time_spread.
void AddSpread(const std::string& side, const std::vector<double>& core_times_us, Metrics& metrics);

}  // namespace tuner
