// The plans of the cases to be searched, for each device model as it is met.
#pragma once

#include <deque>
#include <map>

#include "tuner/study/case_plan.h"

namespace tuner {

class Planner {
 public:
  Planner(const Study& study, std::vector<StudyCase> cases)
      : study_(study), cases_(std::move(cases)) {}

  const Study& study() const { return study_; }
  // They live as long as the planner. Refuses an empty space.
  absl::StatusOr<const std::deque<CasePlan>*> PlansFor(const v1::Device& device);

 private:
  const Study& study_;
  std::vector<StudyCase> cases_;
  std::map<std::string, std::deque<CasePlan>> plans_;
};

}  // namespace tuner
