// Notices a search that tunes noise: its values never reach the code that runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

struct Timed {
  Values configuration;
  // Each of its timings; none if it failed.
  std::vector<double> times_us;
};

// A warning if eight or more configurations ran, and all within 5% or the noise of each other.
std::optional<std::string> WarnIfAllAlike(const std::vector<Timed>& measured);

// That warning, or else one for each parameter that was changed alone at least three times,
// through all of its values, and never made a difference.
std::vector<std::string> WarnOfNoEffect(const std::vector<Timed>& measured);

std::optional<std::string> WarnIfNoiseHidesGain(const v1::Verdict& verdict, double tolerance);

}  // namespace tuner
