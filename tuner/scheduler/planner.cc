#include "tuner/scheduler/planner.h"

#include "common/values/wire.h"

namespace tuner {

absl::StatusOr<const std::deque<CasePlan>*> Planner::PlansFor(const v1::Device& device) {
  if (!plans_.contains(device.model())) {
    std::deque<CasePlan> plans;
    for (const StudyCase& study_case : cases_) {
      ASSIGN_OR_RETURN(plans.emplace_back(),
                       CasePlan::Create(study_, study_case, FromWire(device.hardware())));
      RETURN_IF_ERROR(plans.back().RequireLegalConfiguration());
    }
    plans_[device.model()] = std::move(plans);
  }
  return &plans_[device.model()];
}

}  // namespace tuner
