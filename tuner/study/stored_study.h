// A study as a stored search holds it: enough to answer, with no file and no device.
#pragma once

#include <optional>
#include <vector>

#include "search/space/space.h"
#include "tuner/study/study.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

struct StoredStudy {
  static absl::StatusOr<StoredStudy> Read(const v1::Search& search);

  // Null if the study does not list it.
  const StudyCase* FindCase(const Values& case_values) const;
  // The case's own baseline, or else the study's, with the parameters' types.
  std::optional<Values> BaselineOf(const Values& case_values) const;

  // With defaults.
  v1::Study settings;
  std::vector<Parameter> parameters;
  // The device's description, with the study's overrides.
  Values hardware;
  // At least one.
  std::vector<StudyCase> cases;
  // The study's own, for cases that it does not list.
  std::optional<Values> baseline;
};

}  // namespace tuner
