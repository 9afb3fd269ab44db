// What a rule of advice comes to, in words that are ready to show.
#pragma once

#include <string>
#include <vector>

namespace tuner {

enum class RuleStatus {
  kFound,
  // Decided, and not there.
  kClear,
  // Neither the source nor the measurements settle it.
  kByHand,
  // It needs a metric that was not measured.
  kUnmeasured,
};

struct SourcePlace {
  std::string file;
  int line = 0;
  // The code there.
  std::string code;

  auto operator<=>(const SourcePlace&) const = default;
};

// The texts are plain: they may quote users' names and code, and need escaping in markup.
struct Finding {
  // Such as "load-bound" or "T10".
  std::string rule;
  RuleStatus status = RuleStatus::kFound;
  std::string title;
  // The measured figures behind it. Empty for a finding in source.
  std::string evidence;
  // What to change.
  std::string advice;
  // A sentence that names the parameter or patch that would test it. For kUnmeasured, the command
  // that would measure it.
  std::string test;
  std::vector<std::string> parameters;
  std::string patch;
  // The share of the time that the change may save: an estimate to rank by, and no measurement.
  double gain_percent = 0;
  // Where it was found, or for kByHand where to look.
  std::vector<SourcePlace> places;
};

}  // namespace tuner
