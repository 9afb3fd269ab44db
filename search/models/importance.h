// How much each parameter matters, and how, from the configurations that were timed.
//
// A search crowds its trials around the best, where the parameter that matters most hardly varies
// and one that does nothing can seem tied to it. So the trials only teach a model of the time's
// logarithm, which is then asked about every combination of values alike. A parameter's share is
// its total effect (Homma and Saltelli, 1996): the variance that changing it alone makes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/values/value.h"

namespace tuner {

struct Importance {
  struct Measured {
    Values configuration;
    // Finite and positive.
    double time_us = 0;
  };

  // One value of a parameter, or where it has over a dozen a run of neighbouring ones.
  struct Level {
    // "64", or "48…64".
    std::string Label() const { return ToText(first) + (first == last ? "" : "…" + ToText(last)); }

    Value first;
    Value last;
    // The model's geometric mean over the other parameters.
    double estimate_us = 0;
    double fastest_us = 0;
  };

  struct Effect {
    std::string parameter;
    // The shares of all parameters add up to 1.
    double share = 0;
    // Ascending.
    std::vector<Level> levels;
  };

  static constexpr size_t kLeastMeasured = 8;

  // Whether the model predicts well enough for its ranking to be believed.
  bool trusted() const { return explained >= 0.5; }

  // Of the parameters that varied, the largest share first. Never empty.
  std::vector<Effect> effects;
  // The share of the variance that the model explains in times that it has not seen.
  double explained = 0;
  // The fastest measured time at each level of the first effect and then of the second, if there
  // are two.
  std::vector<std::vector<std::optional<double>>> fastest_us;
};

// Nothing with fewer than kLeastMeasured, or if their times or values are all the same. Leaves out
// configurations that lack a name of the first. The same input gives the same result.
std::optional<Importance> EstimateImportance(std::vector<Importance::Measured> measured);

}  // namespace tuner
