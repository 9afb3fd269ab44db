// `tuner advise`.
#pragma once

#include "tuner/advice/gathered.h"
#include "tuner/workflows/tuning.h"

namespace tuner {

struct AdviseOptions {
  // Each is a study file that has rounds, a source, a profile or both if there is such a path, and
  // else a stored study.
  std::vector<std::string> inputs;
  std::vector<std::string> sources;
  std::vector<std::string> profiles;
  std::string study;

  // Narrow the study.
  std::vector<std::string> cases;
  std::string device_model;
  ReaderOptions reader;

  // "en" or "zh".
  std::string language = "en";
  std::vector<std::string> rule_files;
  std::vector<std::string> fail_on;
  bool all = false;
};

struct AdviseSummary {
  Rulebook rules;
  GatheredAdvice advice;
  // An error if nothing could be judged, or `fail_on` is met.
  absl::Status ending;
};
absl::StatusOr<AdviseSummary> Advise(const Context& context, const AdviseOptions& options);

}  // namespace tuner
