#include "tuner/study/case_plan.h"

#include <unistd.h>

#include <algorithm>

#include "common/files/hash.h"
#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "search/space/parameters.h"
#include "search/space/study_formulas.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

// Over all cases; enough to meet each conditional edit of a real study.
constexpr size_t kConfigurationsTried = 64;
constexpr const char* kSyntaxError = ") tuner broke this file, to see that the check fails (\n";

// A step that has no command becomes this request.
v1::Step StepOf(const auto& command, const char* request = "") {
  v1::Step step;
  if (command.command().empty()) step.set_request(request);
  step.set_command(command.command());
  step.set_timeout_seconds(command.timeout_seconds());
  return step;
}

v1::Job::Measure MeasureOf(const v1::Measure& written, const char* request) {
  v1::Job::Measure measure;
  *measure.mutable_step() = StepOf(written, request);
  if (written.has_reader()) *measure.mutable_reader() = written.reader();
  return measure;
}

v1::Job JobInSource(const Study& study) {
  v1::Job job;
  job.set_tree_hash(study.source.tree_hash());
  job.set_setup(study.settings.setup());
  *job.mutable_variables() = study.settings.variables();
  return job;
}

}  // namespace

std::string OwnerOf(const Study& study) {
  return fmt::format("study {} (tuner pid {})", study.settings.name(), getpid());
}

Work ToolchainWork(const Study& study) {
  Work work{.job = JobInSource(study), .source = &study.source};
  *work.job.mutable_prepare() = StepOf(study.settings.toolchain());
  return work;
}

absl::StatusOr<CasePlan> CasePlan::Create(const Study& study, const StudyCase& study_case,
                                          const Values& device_hardware) {
  CasePlan plan;
  plan.study_ = &study;
  plan.case_ = study_case;
  absl::Status status = plan.Prepare(device_hardware);
  if (study.cases.size() > 1) status = WithContext(status, "for the case " + study_case.Label());
  RETURN_IF_ERROR(study.file.Locate(status));
  return plan;
}

absl::Status CasePlan::Prepare(const Values& device_hardware) {
  const v1::Study& settings = study_->settings;
  ASSIGN_OR_RETURN(const Values hardware, HardwareOf(settings, device_hardware));
  ASSIGN_OR_RETURN(space_, Space::Create(settings, case_.values, hardware));
  RETURN_IF_ERROR(study_->edits.CheckNames(space_->Names()));
  if (case_.baseline) {
    const bool own =
        case_.index < settings.cases_size() && !settings.cases(case_.index).baseline().empty();
    const absl::StatusOr<Values> baseline = ToConfiguration(*case_.baseline);
    RETURN_IF_ERROR(AtField(baseline.status(),
                            own ? fmt::format("cases[{}].baseline", case_.index) : "baseline"));
    baseline_ = *baseline;
  }
  if (settings.has_estimate() && !space_->empty()) {
    ASSIGN_OR_RETURN(estimate_, MakeEstimate(settings.estimate(), *space_));
  }
  ChooseBuildNames();
  return TryEdits();
}

absl::Status CasePlan::TryEdits() const {
  std::vector<Values> configurations;
  if (baseline_) configurations.push_back(*baseline_);
  Random random(case_.index);
  const size_t samples =
      study_->edits.empty() ? 0 : std::max<size_t>(1, kConfigurationsTried / study_->cases.size());
  for (size_t i = 0; i < samples; ++i) {
    const std::optional<Point> point = space_->Sample(random);
    if (!point) break;
    configurations.push_back(space_->ConfigurationAt(*point));
  }
  for (const Values& configuration : configurations) {
    ASSIGN_OR_RETURN(const Values scope, space_->Scope(configuration));
    RETURN_IF_ERROR(EditedFiles(configuration, scope).status());
    RETURN_IF_ERROR(study_->edits.Apply(scope, Edits::Which::kAll).status());
  }
  return absl::OkStatus();
}

void CasePlan::ChooseBuildNames() {
  const auto rests_on = [&](const std::string& name, const std::vector<std::string>& inputs) {
    const std::set<std::string> own = space_->InputsOf(name);
    return std::ranges::any_of(inputs, [&](const auto& input) { return own.contains(input); });
  };
  const std::vector<std::string> case_names = case_.values.Names();
  const bool per_case = study_->settings.build().per_case() ||
                        std::ranges::any_of(study_->edits.Names(), [&](const std::string& name) {
                          return rests_on(name, case_names);
                        });
  std::vector<std::string> hidden = per_case ? std::vector<std::string>() : case_names;
  for (const Parameter& parameter : space_->parameters()) {
    if (parameter.run_time) hidden.push_back(parameter.name);
  }
  for (const std::string& name : space_->Names()) {
    if (!rests_on(name, hidden)) build_names_.insert(name);
  }
}

absl::Status CasePlan::RequireLegalConfiguration() const {
  if (!space_->empty() || case_.regression_only) return absl::OkStatus();
  const Census census = space_->Count();
  const auto strictest = std::ranges::max_element(census.removals, {}, &Census::Removal::breaking);
  const std::string where = case_.values.empty() ? "" : " for the case " + case_.Label();
  if (strictest == census.removals.end()) {
    return study_->file.Locate(BadInput("the space is empty{}", where));
  }
  return study_->file.Locate(AtField(
      BadInput("the space is empty{}: no configuration meets every constraint; '{}' removes {:.0f} "
               "of {:.0f}",
               where, strictest->constraint, strictest->breaking, census.combinations),
      fmt::format("constraints[{}]", strictest - census.removals.begin())));
}

std::optional<std::string> CasePlan::BaselineWarning() const {
  if (!baseline_ || space_->Find(*baseline_)) return std::nullopt;
  return "the baseline is outside the space, so it is timed but never proposed: " +
         space_->WhyOutside(*baseline_);
}

absl::StatusOr<Values> CasePlan::ToConfiguration(const Values& written) const {
  return tuner::ToConfiguration(space_->parameters(), written);
}

absl::StatusOr<FileTexts> CasePlan::EditedFiles(const Values& configuration,
                                                const Values& scope) const {
  const bool as_is = study_->settings.baseline_as_is() && configuration == baseline_;
  return study_->edits.Apply(scope, as_is ? Edits::Which::kTuningOnly : Edits::Which::kAll);
}

Work CasePlan::MakeWork(const Values& scope, const FileTexts& files) const {
  const v1::Study& settings = study_->settings;
  Work work{.job = JobInSource(*study_), .source = &study_->source};
  v1::Job& job = work.job;
  for (const auto& [path, content] : files) {
    const v1::FileEntry* original = study_->source.Find(path);
    v1::FileEntry& file = *job.add_edited_files();
    file.set_path(path);
    file.set_executable(original != nullptr && original->executable());
    file.set_hash(HashOf(content));
    file.set_size_bytes(content.size());
    work.blobs[file.hash()] = content;
  }
  if (settings.has_build()) {
    *job.mutable_build()->mutable_step() = StepOf(settings.build());
    *job.mutable_build()->mutable_variables() = settings.variables();
  }
  for (const auto& [name, value] : scope) {
    if (!IsIdentifier(name)) continue;  // hw.*
    (*job.mutable_variables())[name] = ToText(value);
    if (settings.has_build() && build_names_.contains(name)) {
      (*job.mutable_build()->mutable_variables())[name] = ToText(value);
    }
  }
  (*job.mutable_variables())["TUNER_CASE_INDEX"] = std::to_string(case_.place_in_file);
  job.set_case_file(case_.line + "\n");
  job.set_cache_name(
      Hasher().AddField(study_->revision).AddField(case_.values.Identity()).Finish());

  if (settings.has_prepare()) *job.mutable_prepare() = StepOf(settings.prepare(), "prepare");
  if (settings.has_worker()) {
    *job.mutable_worker()->mutable_step() = StepOf(settings.worker());
    *job.mutable_worker()->mutable_variables() = settings.variables();
  }
  if (!settings.check().skip()) {
    v1::Job::Check& check = *job.mutable_check();
    if (HasCheckStep(settings)) *check.mutable_step() = StepOf(settings.check(), "check");
    check.set_pass_pattern(settings.check().pass_pattern());
    check.set_fail_pattern(settings.check().fail_pattern());
  }
  *job.mutable_measure() = MeasureOf(settings.measure(), "measure");
  for (const v1::OutcomePattern& written : settings.outcome_patterns()) {
    v1::Job::OutcomeRule& rule = *job.add_outcome_rules();
    rule.set_pattern(written.pattern());
    rule.set_outcome(*ParseOutcome(written.outcome()));
  }
  return work;
}

absl::StatusOr<Work> CasePlan::TrialWork(const Values& configuration) const {
  const auto work = [&]() -> absl::StatusOr<Work> {
    ASSIGN_OR_RETURN(const Values scope, space_->Scope(configuration));
    ASSIGN_OR_RETURN(const FileTexts files, EditedFiles(configuration, scope));
    return MakeWork(scope, files);
  }();
  RETURN_IF_ERROR(
      study_->file.Locate(WithContext(work.status(), "for " + FormatPairs(configuration))));
  return work;
}

absl::StatusOr<Work> CasePlan::ReferenceWork(const Values& configuration) const {
  ASSIGN_OR_RETURN(Work work, TrialWork(configuration));
  // Without a command of its own it runs the measure command, which needs that step.
  const v1::Study& settings = study_->settings;
  if (settings.has_worker() || !settings.reference().command().empty()) work.job.clear_prepare();
  work.job.clear_check();
  *work.job.mutable_measure() = MeasureOf(ReferenceOf(study_->settings), "reference");
  return work;
}

absl::StatusOr<Work> CasePlan::EditProbeWork() const {
  Random random(0);
  const std::optional<Point> point = baseline_ ? std::nullopt : space_->Sample(random);
  ASSIGN_OR_RETURN(const Values scope, space_->Scope(point ? space_->ConfigurationAt(*point)
                                                           : baseline_.value_or(Values())));
  FileTexts broken = study_->edits.originals();
  for (auto& [path, content] : broken) content = kSyntaxError;
  Work work = MakeWork(scope, broken);
  work.job.clear_build();
  work.job.clear_prepare();
  work.job.clear_measure();
  work.job.clear_cache_name();
  work.job.set_expects_failure(work.job.has_worker());
  return work;
}

}  // namespace tuner
