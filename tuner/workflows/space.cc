#include "common/values/wire.h"
#include "runners/devices/accelerators.h"
#include "runners/devices/hardware.h"
#include "runners/devices/host_cpu.h"
#include "tuner/workflows/tuning.h"

namespace tuner {

absl::StatusOr<v1::Device> DescribeDevice(const Context& context, const std::string& kind,
                                          const std::string& model) {
  if (!model.empty()) {
    const v1::Device cpu = DescribeHostCpu();
    ASSIGN_OR_RETURN(v1::Device device,
                     model == "cpu" || model == cpu.model() ? cpu : DescribeModel(model));
    if (kind.empty() || kind == device.kind()) return device;
    return BadInput(R"(the study's device_kind is "{}", and that of {} is "{}")", kind,
                    device.model(), device.kind());
  }
  ASSIGN_OR_RETURN(const Accelerators accelerators, FindAccelerators(kind));
  if (!accelerators.found.empty()) return accelerators.found.front().description;
  for (const v1::Device& failure : accelerators.failures) context.notify(failure.unusable_reason());
  if (kind.empty() || kind == "cpu") return DescribeHostCpu();
  return BadInput(
      R"(the study's device_kind is "{}", and this host has none; name a model, as in --device {})",
      kind, kind == "npu" ? "Ascend910B3" : "H200");
}

absl::StatusOr<SpaceSummary> CountSpace(const Context& context, const SpaceOptions& options) {
  SpaceSummary summary;
  ASSIGN_OR_RETURN(summary.study, LoadStudy(context, options.file));
  const Study& study = *summary.study;
  ASSIGN_OR_RETURN(const std::vector<StudyCase> selected, study.SelectCases(options.cases));
  ASSIGN_OR_RETURN(summary.device,
                   DescribeDevice(context, study.settings.device_kind(), options.device_model));
  for (const StudyCase& one : selected) {
    ASSIGN_OR_RETURN(CasePlan plan,
                     CasePlan::Create(study, one, FromWire(summary.device.hardware())));
    Census census = plan.space()->Count();
    if (const auto warning = plan.BaselineWarning()) context.notify(*warning);
    if (const auto error = plan.space()->LateError()) {
      context.notify("points where an expression fails count as illegal: " + *error);
    }
    summary.ending.Update(plan.RequireLegalConfiguration());
    summary.cases.push_back({std::move(plan), std::move(census)});
  }
  return summary;
}

}  // namespace tuner
