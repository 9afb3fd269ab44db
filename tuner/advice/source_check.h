// What the checks of source rules give, in whichever language they read.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/advice/finding.h"

namespace tuner {

// A place where a rule's symptom is, or might be.
struct CheckedSite {
  // With no file, the doubt has no place.
  SourcePlace place;
  // False where only a reader can tell.
  bool sure = true;
  // The constant that a study would tune, if there is one.
  std::string parameter;
};

// Each rule's thresholds, by its id.
using RuleLimits = std::map<std::string, Values>;

// The kernels of one language.
struct CheckedSource {
  // By path, the lines of its kernels with blanks for comments and strings. Other lines are empty.
  std::map<std::string, std::string> kernel_code;
  // By id, for each rule that has a check. With no site it is clear.
  std::map<std::string, std::vector<CheckedSite>> sites;
};

}  // namespace tuner
