#include "common/records/outcome.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/scheduler/recorder.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

struct Attempt {
  CasePlan plan;
  Task task;
};

absl::StatusOr<Attempt> PlanAttempt(const Context& context, const Study& study,
                                    const StudyCase& study_case, const v1::Device& device,
                                    const TryOptions& options) {
  ASSIGN_OR_RETURN(CasePlan plan, CasePlan::Create(study, study_case, FromWire(device.hardware())));
  ASSIGN_OR_RETURN(const Values given, ParsePairArguments(options.values));
  Values written = plan.baseline().value_or(Values());
  written.SetAll(given);
  ASSIGN_OR_RETURN(Values configuration, plan.ToConfiguration(written));
  if (!plan.space()->Find(configuration)) {
    context.notify("this is outside the space: " + plan.space()->WhyOutside(configuration));
  }
  return Attempt{std::move(plan),
                 {.configuration = std::move(configuration),
                  .purpose = v1::PURPOSE_TRY,
                  .label = ValidUtf8(options.label),
                  .keep_profile = true}};
}

absl::Status RecallLimits(const Context& context, const StoreClient& store, const CasePlan& plan,
                          const Task& task, Recorder& recorder) {
  if (!recorder.LacksLimits(plan, task)) return absl::OkStatus();
  v1::ListTrialsRequest request;
  *request.mutable_key() = recorder.KeyOf(plan.study_case().values);
  RETURN_IF_ERROR(
      store.ForEachTrial(request, [&](const auto& trial) { recorder.Learn(plan, trial); }));
  if (recorder.LacksLimits(plan, task)) {
    context.notify(
        "check.limits needs the baseline, which has not run on this case, so this trial is "
        "unverified");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Try(const Context& context, const TryOptions& options) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(context, options.file));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(options.cases));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(context, options.runners, *study));
  Fleet::Device device{.runner = runners.devices[0].first,
                       .description = runners.devices[0].second};
  std::vector<Attempt> attempts;
  for (const StudyCase& one : cases) {
    ASSIGN_OR_RETURN(attempts.emplace_back(),
                     PlanAttempt(context, *study, one, device.description, options));
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kWrite));
  ASSIGN_OR_RETURN(device.toolchain,
                   AskToolchain(*device.runner, device.description, *study, options.on_event));
  v1::Search search;
  search.set_purpose(v1::PURPOSE_TRY);
  ASSIGN_OR_RETURN(Recorder recorder,
                   Recorder::Begin(*store, *study, device, search, context.command_line));

  absl::Status result;
  for (const auto& [plan, task] : attempts) {
    RETURN_IF_ERROR(RecallLimits(context, *store, plan, task, recorder));
    ASSIGN_OR_RETURN(Work work, recorder.WorkFor(plan, task, device));
    work.job.set_stream_output(true);
    work.job.set_keep_workspace(options.keep_workspace);
    // The user wants to see the compiler's errors.
    work.job.mutable_build()->set_ignore_cached_failure(true);
    ASSIGN_OR_RETURN(const JobReport report,
                     device.runner->Run(work, study->source, options.on_event, {}));
    const v1::Trial trial = recorder.TrialOf(plan, task, device, report);
    RETURN_IF_ERROR(recorder.Store(trial, report, /*set_aside=*/false));
    options.on_trial(trial, report.result.workspace());
    if (trial.outcome() != v1::OUTCOME_OK) {
      result.Update(NotFound("the trial ended as {}", NameOf(trial.outcome())));
    }
  }
  return result;
}

}  // namespace tuner
