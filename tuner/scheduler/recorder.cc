#include "tuner/scheduler/recorder.h"

#include <algorithm>
#include <limits>

#include "common/records/outcome.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "common/values/wire.h"
#include "tuner/study/settings.h"
#include "tuner/study/stored_source.h"

namespace tuner {
namespace {

std::string FirstLine(const std::string& text) { return text.substr(0, text.find('\n')); }

}  // namespace

absl::StatusOr<Recorder> Recorder::Begin(const StoreClient& store, const Study& study,
                                         const Fleet::Device& device, v1::Search search,
                                         const std::vector<std::string>& command_line) {
  for (const std::string& word : command_line) search.add_command_line(ValidUtf8(word));
  search.set_id(NewId());
  *search.mutable_study() = study.SelfContained();
  search.set_started_unix_us(NowUnixUs());
  search.set_revision(study.revision);
  search.set_tree_hash(study.source.tree_hash());
  search.set_device_model(device.description.model());
  search.set_toolchain(device.toolchain);
  *search.mutable_hardware() = device.description.hardware();
  search.set_tuner_version(Version());
  RETURN_IF_ERROR(store.PutBlob(study.source.tree().SerializeAsString()));
  for (const std::string& text : study.edits.Inputs()) RETURN_IF_ERROR(store.PutBlob(text));
  v1::AppendRequest request;
  *request.add_searches() = search;
  RETURN_IF_ERROR(store.Append(request));
  return Recorder(store, std::move(search));
}

v1::Key Recorder::KeyOf(const Values& case_values) const {
  v1::Key key;
  key.set_study(search_.study().name());
  key.set_revision(search_.revision());
  *key.mutable_case_values() = ToWire(case_values);
  key.set_device_model(search_.device_model());
  key.set_toolchain(search_.toolchain());
  return key;
}

void Recorder::Learn(const CasePlan& plan, const v1::Trial& trial) {
  const auto& wanted = plan.study().settings.check().limits();
  if (wanted.empty() || trial.outcome() != v1::OUTCOME_OK ||
      FromWire(trial.configuration()) != plan.baseline())
    return;
  std::map<std::string, double> limits;
  for (const v1::MetricLimit& limit : wanted) {
    const auto value = trial.metrics().find(limit.metric());
    if (value == trial.metrics().end()) return;
    limits[limit.metric()] = std::max(limit.times_baseline() * value->second, limit.at_least());
  }
  limits_.emplace(plan.study_case().values.Identity(), std::move(limits));
}

void Recorder::HoldTo(const MetricLimits& limits) {
  limits_ = limits;
  baseline_is_bound_ = !limits.empty();
}

bool Recorder::LacksLimits(const CasePlan& plan, const Task& task) const {
  return !plan.study().settings.check().limits().empty() && task.configuration != plan.baseline() &&
         !limits_.contains(plan.study_case().values.Identity());
}

void Recorder::Sign(v1::Job& job, const Study& study, const Fleet::Device& device) const {
  job.set_device_id(device.description.id());
  job.set_owner(OwnerOf(study));
  // Local commands inherit a shell's variables, which no hash covers; with the database's id in the
  // scope, a new database is a way to start afresh.
  const std::string scope =
      search_.toolchain() + (device.runner->is_local() ? store_->database_id() : "");
  if (!job.cache_name().empty())
    job.set_cache_name(job.cache_name() + search_.device_model() + scope);
  job.mutable_build()->set_scope(scope);
  if (device.description.has_workers()) {
    job.set_build_cache_name(search_.revision() + search_.device_model() + scope);
  }
}

absl::StatusOr<Work> Recorder::ProbeWork(const CasePlan& plan, const Fleet::Device& device) const {
  ASSIGN_OR_RETURN(Work work, plan.EditProbeWork());
  if (work.job.has_worker()) Sign(work.job, plan.study(), device);
  return work;
}

absl::StatusOr<Work> Recorder::WorkFor(const CasePlan& plan, const Task& task,
                                       const Fleet::Device& device) const {
  ASSIGN_OR_RETURN(Work work, task.purpose == v1::PURPOSE_REFERENCE
                                  ? plan.ReferenceWork(task.configuration)
                                  : plan.TrialWork(task.configuration));
  const v1::Study& settings = plan.study().settings;
  v1::Job& job = work.job;
  Sign(job, plan.study(), device);
  job.set_urgent(device.description.has_workers() &&
                 (task.purpose != v1::PURPOSE_SEARCH || task.built_ahead ||
                  task.configuration == plan.baseline()));
  job.set_fresh_worker(task.fresh_worker);
  if (task.best_us > 0) (*job.mutable_variables())["TUNER_BEST_US"] = ToText(task.best_us);
  job.mutable_build()->set_ignore_cache(task.rebuild);
  // After its failure the user has mended the host, not the study.
  job.mutable_build()->set_ignore_cached_failure(task.configuration == plan.baseline());
  if (job.has_check()) {
    job.mutable_check()->set_only_below_us(task.check_below_us);
    const auto known = limits_.find(plan.study_case().values.Identity());
    const bool is_bound =
        known != limits_.end() && (baseline_is_bound_ || task.configuration != plan.baseline());
    // The baseline need only report them.
    for (const v1::MetricLimit& limit : settings.check().limits()) {
      (*job.mutable_check()->mutable_metric_limits())[limit.metric()] =
          is_bound ? known->second.at(limit.metric()) : std::numeric_limits<double>::infinity();
    }
  }
  job.mutable_measure()->set_too_slow_us(task.too_slow_us);
  job.mutable_measure()->set_too_slow_samples(settings.too_slow().samples());
  if (task.keep_profile) {
    job.mutable_measure()->set_keep_profile_bytes(settings.profiles().max_bytes());
  }
  if (task.build_only) {
    job.clear_check();
    job.clear_measure();
  }
  return work;
}

v1::Trial Recorder::TrialOf(const CasePlan& plan, const Task& task, const Fleet::Device& device,
                            const JobReport& report) const {
  const v1::JobResult& result = report.result;
  v1::Trial trial;
  trial.set_id(NewId());
  *trial.mutable_key() = KeyOf(plan.study_case().values);
  if (task.purpose != v1::PURPOSE_REFERENCE) {
    *trial.mutable_configuration() = ToWire(task.configuration);
    trial.set_baseline(task.configuration == plan.baseline());
  }
  trial.set_outcome(result.outcome());
  trial.set_purpose(task.purpose);
  trial.set_time_us(result.time_us());
  *trial.mutable_samples_us() = result.samples_us();
  trial.set_checked(result.checked() && !LacksLimits(plan, task));
  trial.set_reason(result.reason());
  trial.set_search_id(search_.id());
  trial.set_timing_method(TimingMethodOf(plan.study().settings.measure()) +
                          (result.timer().empty() ? "" : " (" + result.timer() + ")"));
  trial.set_voids_earlier_timings(task.voids_earlier_timings &&
                                  JudgesConfiguration(result.outcome()));
  trial.set_runner(device.runner->name());
  trial.set_device_id(device.description.id());
  trial.set_finished_unix_us(NowUnixUs());
  trial.set_wall_seconds(report.wall_seconds);
  trial.set_label(task.label);
  trial.set_round(task.round);
  *trial.mutable_metrics() = result.metrics();
  *trial.mutable_profile_files() = result.profile_files();
  trial.set_build_cached(result.build_cached());
  if (task.step) {
    *trial.mutable_step()->mutable_changed_from() = ToWire(task.step->changed_from);
    trial.mutable_step()->set_kept(result.outcome() == v1::OUTCOME_OK &&
                                   result.time_us() < task.step->keep_below_us);
  }
  return trial;
}

v1::Trial Recorder::VoidingOf(v1::Trial trial, const std::string& reason) {
  trial.set_id(NewId());
  trial.set_finished_unix_us(NowUnixUs());
  trial.set_outcome(v1::OUTCOME_HOST_FAULT);
  trial.set_reason(reason);
  trial.set_voids_earlier_timings(true);
  trial.clear_time_us();
  trial.clear_samples_us();
  trial.clear_profile_files();
  return trial;
}

absl::Status Recorder::Store(const v1::Trial& trial, const JobReport& report,
                             bool set_aside) const {
  for (const auto& [hash, content] : report.profile_blobs)
    RETURN_IF_ERROR(store_->PutBlob(content));
  v1::AppendRequest request;
  v1::LoggedTrial& logged = *request.add_trials();
  *logged.mutable_trial() = trial;
  logged.set_log(LogOf(report.result));
  if (set_aside) {
    v1::Trial& ending = *request.add_trials()->mutable_trial() = trial;
    ending.set_id(NewId());
    ending.set_finished_unix_us(NowUnixUs());
    ending.set_outcome(v1::OUTCOME_SET_ASIDE);
    ending.set_reason("three attempts failed, the last as " + NameOf(trial.outcome()));
  }
  return store_->Append(request);
}

absl::Status Recorder::Store(v1::Verdict verdict, const Values& case_values) const {
  verdict.set_id(NewId());
  *verdict.mutable_key() = KeyOf(case_values);
  verdict.set_search_id(search_.id());
  verdict.set_finished_unix_us(NowUnixUs());
  v1::AppendRequest request;
  *request.add_verdicts() = std::move(verdict);
  return store_->Append(request);
}

absl::StatusOr<std::vector<std::string>> ExplainFreshStart(const StoreClient& store,
                                                           const Study& study,
                                                           const Fleet::Device& device) {
  ASSIGN_OR_RETURN(const auto newest,
                   store.NewestSearch(study.settings.name(), device.description.model(),
                                      {v1::PURPOSE_SEARCH, v1::PURPOSE_RECHECK}));
  std::vector<std::string> lines;
  if (!newest) return lines;
  const v1::Search& last = *newest;
  if (last.toolchain() != device.toolchain) {
    lines.push_back(fmt::format("the toolchain has changed from '{}' to '{}'",
                                FirstLine(last.toolchain()), FirstLine(device.toolchain)));
  }
  if (last.revision() == study.revision) return lines;
  ASSIGN_OR_RETURN(const std::string changes, DescribeChangesSince(store, last, study.source));
  lines.push_back("the revision has changed since the last search: " + changes);
  return lines;
}

}  // namespace tuner
