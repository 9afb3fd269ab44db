#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/scheduler/recorder.h"

namespace tuner {
namespace {

void ShowEvent(const v1::JobEvent& event) {
  if (event.has_step_started()) PrintProgress("== " + event.step_started() + "\n");
  if (event.has_output()) PrintProgress(event.output());
  if (event.has_notice()) PrintNotice(event.notice());
}

struct Attempt {
  CasePlan plan;
  Task task;
};

absl::StatusOr<Attempt> PlanAttempt(const Study& study, const StudyCase& study_case,
                                    const v1::Device& device, const TryArguments& arguments) {
  ASSIGN_OR_RETURN(CasePlan plan, CasePlan::Create(study, study_case, FromWire(device.hardware())));
  ASSIGN_OR_RETURN(const Values given, ParsePairArguments(arguments.values));
  Values written = plan.baseline().value_or(Values());
  written.SetAll(given);
  ASSIGN_OR_RETURN(Values configuration, plan.ToConfiguration(written));
  if (!plan.space()->Find(configuration)) {
    PrintNotice("this is outside the space: " + plan.space()->WhyOutside(configuration));
  }
  return Attempt{std::move(plan),
                 {.configuration = std::move(configuration),
                  .purpose = v1::PURPOSE_TRY,
                  .label = ValidUtf8(arguments.label),
                  .keep_profile = true}};
}

absl::Status RecallLimits(const StoreClient& store, const CasePlan& plan, const Task& task,
                          Recorder& recorder) {
  if (!recorder.LacksLimits(plan, task)) return absl::OkStatus();
  v1::ListTrialsRequest request;
  *request.mutable_key() = recorder.KeyOf(plan.study_case().values);
  RETURN_IF_ERROR(
      store.ForEachTrial(request, [&](const auto& trial) { recorder.Learn(plan, trial); }));
  if (recorder.LacksLimits(plan, task)) {
    PrintNotice(
        "check.limits needs the baseline, which has not run on this case, so this trial is "
        "unverified");
  }
  return absl::OkStatus();
}

void PrintTrial(const v1::Trial& trial, const std::string& workspace, bool as_json) {
  if (as_json) {
    Json json = ToJson(trial);
    if (!workspace.empty()) json["workspace"] = workspace;
    return PrintJson(json);
  }
  std::vector<Row> rows = {
      {"trial", trial.id()},
      {"case", FormatPairs(FromWire(trial.key().case_values()))},
      {"config", FormatPairs(FromWire(trial.configuration()))},
      {"outcome", NameOf(trial.outcome())},
      {"reason", trial.reason()},
      {"time", IsUsableTime(trial.time_us()) ? FormatTime(trial.time_us()) : ""},
      {"workspace", workspace}};
  std::erase_if(rows, [](const Row& row) { return row[1].empty(); });
  PrintTable(rows);
}

}  // namespace

absl::Status TryCommand(const CommonArguments& common, const TryArguments& arguments) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.file));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(arguments.cases));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(common, arguments.runners, *study));
  Fleet::Device device{.runner = runners.devices[0].first,
                       .description = runners.devices[0].second};
  std::vector<Attempt> attempts;
  for (const StudyCase& one : cases) {
    ASSIGN_OR_RETURN(attempts.emplace_back(),
                     PlanAttempt(*study, one, device.description, arguments));
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kWrite));
  ASSIGN_OR_RETURN(device.toolchain,
                   AskToolchain(*device.runner, device.description, *study, ShowEvent));
  v1::Search search;
  search.set_purpose(v1::PURPOSE_TRY);
  ASSIGN_OR_RETURN(Recorder recorder,
                   Recorder::Begin(*store, *study, device, search, common.command_line));

  absl::Status result;
  for (const auto& [plan, task] : attempts) {
    RETURN_IF_ERROR(RecallLimits(*store, plan, task, recorder));
    ASSIGN_OR_RETURN(Work work, recorder.WorkFor(plan, task, device));
    work.job.set_stream_output(true);
    work.job.set_keep_workspace(arguments.keep_workspace);
    // The user wants to see the compiler's errors.
    work.job.mutable_build()->set_ignore_cached_failure(true);
    ASSIGN_OR_RETURN(const JobReport report, device.runner->Run(work, study->source, ShowEvent));
    const v1::Trial trial = recorder.TrialOf(plan, task, device, report);
    RETURN_IF_ERROR(recorder.Store(trial, report, /*set_aside=*/false));
    PrintTrial(trial, report.result.workspace(), common.json);
    if (trial.outcome() != v1::OUTCOME_OK) {
      result.Update(NotFound("the trial ended as {}", NameOf(trial.outcome())));
    }
  }
  return result;
}

}  // namespace tuner
