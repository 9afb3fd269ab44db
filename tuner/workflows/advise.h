// `tuner advise`.
#pragma once

#include "tuner/advice/checklists.h"
#include "tuner/workflows/tuning.h"

namespace tuner {

struct AdviseOptions {
  // Each is a source, a profile or both if there is such a path, and else a stored study.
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

// A profile, or the winner of one case on one device model.
struct AdviceSubject {
  // The rules' word that introduces it, such as "profile".
  std::string kind;
  // The facts that the word reads, which are also its keys in JSON.
  Values facts;
  // Tells its findings from those of other subjects.
  std::string label;
  std::vector<Finding> results;
};

struct GatheredAdvice {
  std::vector<AdviceSubject> subjects;
  // The source's paths as they were given. Empty without one.
  std::string source;
  std::vector<Checklist> checklists;
  std::vector<std::string> unparsed;
};

struct AdviseSummary {
  Rulebook rules;
  GatheredAdvice advice;
  // An error if nothing could be judged, or `fail_on` is met.
  absl::Status ending;
};
absl::StatusOr<AdviseSummary> Advise(const Context& context, const AdviseOptions& options);

}  // namespace tuner
