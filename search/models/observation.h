// Results, as strategies and their models take them.
#pragma once

#include <map>
#include <string>

#include "common/values/value.h"

namespace tuner {

// All that is known about one configuration.
struct Observation {
  enum class Kind {
    kTimed,
    // It was cut short: it takes at least `time_us`.
    kLowerBound,
    // It does not build, is wrong, crashes or hangs.
    kFailed,
    // It was given up without a judgement, which teaches nothing.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  // Finite and positive for kTimed and kLowerBound.
  double time_us = 0;
};

// What a build reports of itself, by name: its registers, say.
using BuildFacts = std::map<std::string, double>;

// Whether a trial's metric is one.
inline bool IsBuildFact(std::string_view metric) {
  return metric.starts_with("build.") || metric == "registers" || metric == "spills" ||
         metric == "shared_bytes" || metric == "ub_bytes";
}

// Another search whose results may say something about this one.
struct Source {
  // The same for every result of that search, and for no other.
  std::string id;
  Values case_values;
  // 0 for this search's own. Other numbers are the same for the same device model or revision.
  int device = 0;
  int revision = 0;
};

}  // namespace tuner
