// A study's constraints and estimate for any case and configuration. Unlike a Space it walks
// nothing, so that it costs next to nothing to ask about a new case.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "search/expression/expression.h"

namespace tuner {

namespace v1 {
class Study;
}

// A device's description, whose names have no "hw." prefix, with the study's `hardware` on top.
absl::StatusOr<Values> HardwareOf(const v1::Study& study, Values device_hardware);

struct StudyFormulas {
  static absl::StatusOr<StudyFormulas> Read(const v1::Study& study, const Values& device_hardware);

  // All that expressions can read. A derived value that fails is left out.
  Values Scope(const Values& case_values, const Values& configuration) const;
  // The text of the first constraint that does not hold. `unknown_holds` is for one that cannot be
  // evaluated.
  std::optional<std::string> Broken(const Values& case_values, const Values& configuration,
                                    bool unknown_holds = false) const;
  // With the constants' first guesses. Nothing where it has no positive value.
  std::optional<double> LogEstimate(const Values& case_values, const Values& configuration) const;

  // hw.*, and the estimate's constants.
  Values constants;
  // Each may read those before it.
  std::vector<std::pair<std::string, Expression>> derived;
  std::vector<Expression> constraints;
  std::optional<Expression> estimate;
};

}  // namespace tuner
