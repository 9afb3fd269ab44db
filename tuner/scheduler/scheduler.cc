#include "tuner/scheduler/scheduler.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <span>

#include "common/records/outcome.h"
#include "tuner/scheduler/device_watch.h"
#include "tuner/scheduler/taken_devices.h"
#include "tuner/scheduler/target.h"
#include "tuner/scheduler/time_budget.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

using Seconds = EventLoop::Seconds;

constexpr Seconds kTickInterval(0.2);
// Configurations that are chosen before any result are guesses. With less room than this they would
// save little time.
constexpr uint32_t kLeastRoomToBuildAhead = 4;
constexpr int kProbeAttempts = 3;

std::string DeviceNameOf(const Fleet::Device& device) {
  return DeviceName(device.runner->name(), device.description.id());
}

absl::Status EditsDoNotRun(const Study& study, const v1::JobResult& result) {
  std::vector<std::string> files;
  for (const auto& [path, text] : study.edits.originals()) files.push_back(path);
  return study.file.Locate(AtField(
      BadInput(
          "the check passed in an unbuilt copy where {} held only a syntax error, so it does "
          "not run the edited code, and all trials would time alike. Does it run an installed "
          "copy, or an old binary in source_dir? If this is meant, set skip_edit_probe: true{}",
          absl::StrJoin(files, ", "), ExplainFailure(result)),
      "check"));
}

class Scheduler : public Fleet::Listener {
 public:
  Scheduler(EventLoop& loop, Planner& planner, const Runners& runners, const StoreClient& store,
            const SearchOptions& options, SearchObserver& observer)
      : planner_(planner),
        study_(planner.study()),
        store_(store),
        options_(options),
        observer_(observer),
        loop_(loop),
        budget_(options.budget),
        fleet_(loop_, runners, study_, *this, Seconds(options.wait_seconds)) {}

  SearchSummary Run() {
    loop_.OnInterrupt([this] { OnFailure(absl::CancelledError("interrupted")); });
    Tick();
    fleet_.Start();
    loop_.Run();
    SearchSummary summary;
    for (const auto& [model, target] : targets_) {
      for (const CaseSearch& search : target.cases) {
        summary.cases.push_back(Summarise(target, search));
      }
    }
    summary.ending = ending_;
    summary.time = time_.Split(loop_.Now().count());
    return summary;
  }

  absl::Status OnDevice(const Fleet::Device& device) override {
    taken_.Release(device);
    const auto known = targets_.find(device.description.model());
    if (known == targets_.end()) return AddTarget(device);
    const std::string& toolchain = known->second.recorder.search().toolchain();
    if (device.toolchain == toolchain) {
      known->second.devices.insert(&device);
      return absl::OkStatus();
    }
    return Error(absl::StatusCode::kFailedPrecondition,
                 "runner {} is left out: its toolchain is '{}', and this search's is '{}'",
                 device.runner->name(), device.toolchain, toolchain);
  }

  void OnDeviceLost(const Fleet::Device& device) override {
    for (CaseSearch& search : targets_.at(device.description.model()).cases) {
      search.LoseDevice(DeviceNameOf(device));
    }
  }

  void OnDeviceTaken(const Fleet::Device& device) override {
    const Target& target = targets_.at(device.description.model());
    if (const absl::Status status = taken_.Take(device, target.recorder); !status.ok())
      OnFailure(status);
  }

  void OnChange() override {
    if (!ending_.ok()) return;
    if (const absl::Status status = Dispatch(); !status.ok()) OnFailure(status);
  }

  void OnNotice(const std::string& text) override { observer_.OnNotice(text); }

  void OnFailure(const absl::Status& status) override {
    if (finished_) return;
    ending_ = status;
    Finish();
  }

 private:
  void Finish() {
    finished_ = true;
    fleet_.Cancel();
    loop_.Finish();
  }

  void Tick() {
    if (finished_) return;
    observer_.OnDevices(fleet_.devices());
    observer_.OnTick(budget_.SecondsLeft(loop_.Now().count(), fleet_.usable_devices()));
    if (options_.budget.has_seconds()) OnChange();
    loop_.After(kTickInterval, [this] { Tick(); });
  }

  bool Any(bool (CaseSearch::*holds)() const) const {
    return std::ranges::any_of(targets_, [&](const auto& one) { return one.second.Any(holds); });
  }

  absl::Status AddTarget(const Fleet::Device& device) {
    if (options_.purpose != v1::PURPOSE_SEARCH &&
        !options_.entrants.contains(device.description.model())) {
      return Error(absl::StatusCode::kFailedPrecondition,
                   "runner {} is left out: there is nothing to check on '{}'",
                   device.runner->name(), device.description.model());
    }
    ASSIGN_OR_RETURN(const std::deque<CasePlan>* plans, planner_.PlansFor(device.description));
    ASSIGN_OR_RETURN(const auto lines, ExplainFreshStart(store_, study_, device));
    for (const std::string& line : lines) OnNotice(line);
    v1::Search search;
    search.set_purpose(options_.purpose);
    if (options_.purpose == v1::PURPOSE_SEARCH) search.set_strategy(options_.strategy);
    search.set_seed(options_.seed);
    search.set_part_of_round(options_.round_limits.has_value());
    ASSIGN_OR_RETURN(Recorder recorder,
                     Recorder::Begin(store_, study_, device, search, options_.command_line));
    if (options_.round_limits) recorder.HoldTo(*options_.round_limits);
    ASSIGN_OR_RETURN(auto proposer, MakeProposer(*plans, options_));
    Target& target =
        targets_
            .emplace(device.description.model(), Target{std::move(recorder), std::move(proposer)})
            .first->second;
    target.devices.insert(&device);
    budget_.AddModel();
    const v1::Study& settings = study_.settings;
    if (study_.edits.originals().empty() || !HasCheckStep(settings) || settings.skip_edit_probe()) {
      target.probe = Target::kProbed;
    }
    if (options_.purpose != v1::PURPOSE_SEARCH) return AddEntrants(target, *plans);
    for (size_t c = 0; c < plans->size(); ++c) RETURN_IF_ERROR(AddCase(target, (*plans)[c], c));
    target.proposer->KeepToTheBudget(target.cases);
    if (options_.warm_start) RETURN_IF_ERROR(target.AddStartingPoints(store_));
    const bool learns = options_.warm_start && options_.strategy == "bayesian";
    return learns ? target.StartWarm(store_) : absl::OkStatus();
  }

  absl::Status AddEntrants(Target& target, const std::deque<CasePlan>& plans) {
    const auto& entrants = options_.entrants.at(target.recorder.search().device_model());
    for (size_t c = 0; c < plans.size(); ++c) {
      const auto of_case = entrants.find(plans[c].study_case().values.Identity());
      if (of_case == entrants.end()) continue;
      RETURN_IF_ERROR(AddCase(target, plans[c], c));
      target.cases.back().CheckWinners(of_case->second);
    }
    return absl::OkStatus();
  }

  absl::Status AddCase(Target& target, const CasePlan& plan, size_t case_index) {
    const auto notify = [this, &plan](const std::string& text) {
      OnNotice(study_.cases.size() > 1 ? plan.study_case().Label() + ": " + text : text);
    };
    if (const auto warning = plan.BaselineWarning()) notify(*warning);
    CaseSearch& search =
        target.cases.emplace_back(plan, target.proposer->LinkTo(case_index), options_, notify);
    budget_.AddCase(search);
    v1::ListTrialsRequest request;
    *request.mutable_key() = target.recorder.KeyOf(plan.study_case().values);
    RETURN_IF_ERROR(store_.ForEachTrial(request, [&](const auto& trial) {
      target.recorder.Learn(plan, trial);
      search.Recall(trial);
    }));
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store_.GetLeaders(request.key(), 0));
    search.Start(leaders.has_verdict() ? std::optional(leaders.verdict()) : std::nullopt);
    observer_.OnCase(search);
    return absl::OkStatus();
  }

  absl::Status Dispatch() {
    budget_.Enforce(loop_.Now().count(), fleet_.usable_devices());
    bool all_done = !targets_.empty();
    for (auto& [model, target] : targets_) {
      target.proposer->KeepToTheBudget(target.cases);
      target.PassWinnersToRegressionCases();
      for (CaseSearch& search : target.cases) {
        CallOffProposals(search);
        // A verdict waits for a look at the devices, so that it rests on no disturbed timing.
        if (search.searching()) looked_for_.erase(&search);
        if (search.confirming() && looked_for_.insert(&search).second && !fleet_.looking())
          fleet_.LookNow();
        all_done &= search.done() && !fleet_.looking();
        if (fleet_.looking()) continue;
        if (std::optional<v1::Verdict> verdict = search.TakeNewVerdict()) {
          RETURN_IF_ERROR(target.recorder.Store(*verdict, search.plan().study_case().values));
        }
      }
    }
    if (all_done) Finish();
    std::vector<Fleet::Device*> idle = fleet_.IdleDevices();
    for (size_t i = 0; i < idle.size(); ++i) {
      Target& target = targets_.at(idle[i]->description.model());
      RETURN_IF_ERROR(Occupy(std::span(idle).subspan(i), target));
    }
    time_.Switch(CurrentActivity(), loop_.Now().count());
    return absl::OkStatus();
  }

  void CallOffProposals(const CaseSearch& search) {
    const auto stop = stop_proposals_.find(&search);
    if (stop == stop_proposals_.end() || !search.has_enough()) return;
    stop->second.request_stop();
    stop_proposals_.erase(stop);
  }

  TimeAccount::Activity CurrentActivity() const {
    using enum TimeAccount::Activity;
    if (targets_.empty()) return kStartUp;
    if (search_jobs_ > 0) return kTrials;
    if (std::ranges::any_of(targets_,
                            [](const auto& one) { return one.second.proposer->proposing(); }))
      return kThinking;
    return Any(&CaseSearch::confirming) ? kConfirming : kTrials;
  }

  // Moves to the front a device whose runner has the task's build, if the task may run anywhere.
  void PreferBuild(std::span<Fleet::Device*> idle, const Target& target, const Task& task) const {
    const auto built = target.built_on.find(task.configuration.Identity());
    if (built == target.built_on.end() || task.tests_device || task.round > 0) return;
    const auto better = std::ranges::find_if(idle, [&](const Fleet::Device* device) {
      return device->runner == built->second && !watch_.IsSuspect(DeviceNameOf(*device)) &&
             device->description.model() == idle.front()->description.model();
    });
    if (better != idle.end()) std::swap(*better, idle.front());
  }

  // Finds work for the first of the idle devices.
  absl::Status Occupy(std::span<Fleet::Device*> idle, Target& target) {
    Fleet::Device& device = *idle.front();
    if (const auto test = watch_.NextTest(DeviceNameOf(device))) {
      return Launch(device, target, *test->first, test->second);
    }
    if (watch_.IsSuspect(DeviceNameOf(device))) return absl::OkStatus();
    const bool baselines_first = target.Any(&CaseSearch::awaits_baseline);
    if (!baselines_first && target.probe == Target::kProbeWanted) return Probe(device, target);
    // Until the baselines and the probe have shown that the study works, others are only built.
    const bool held_back = baselines_first || target.probe == Target::kProbeRunning;
    for (CaseSearch& search : target.cases) {
      if (held_back && !search.awaits_baseline()) continue;
      if (const std::optional<Task> task = search.NextTask(DeviceNameOf(device))) {
        PreferBuild(idle, target, *task);
        return Launch(*idle.front(), target, search, *task);
      }
    }
    if (held_back && !MayBuildAhead(device, target)) return absl::OkStatus();
    for (CaseSearch& search : target.cases) {
      if (const auto task = held_back ? search.NextBuildAhead() : std::nullopt) {
        ++target.builds_ahead;
        return Launch(device, target, search, *task);
      }
    }
    Propose(target);
    return absl::OkStatus();
  }

  bool MayBuildAhead(const Fleet::Device& device, const Target& target) const {
    const v1::Study& settings = study_.settings;
    // A prepare command runs again in any case; a worker keeps what it has compiled.
    const bool lasts = settings.has_build() || (settings.has_prepare() && settings.has_worker());
    // One place is the baseline's. A build that began after it would keep it waiting on a CPU.
    return lasts && device.room >= kLeastRoomToBuildAhead &&
           target.builds_ahead + 1 < device.room * fleet_.usable_devices();
  }

  void Propose(Target& target) {
    Proposer::Job job = target.proposer->Begin(target.cases, target.BuildJobs());
    if (!job) return;
    loop_.InBackground([this, &target, job = std::move(job)] {
      return [this, &target, decision = job()] {
        target.proposer->End(target.cases, decision);
        for (const CaseSearch& search : target.cases) {
          const std::optional<std::string> error = search.plan().space()->LateError();
          if (error && !std::exchange(warned_of_late_error_, true)) {
            OnNotice("points where an expression fails count as illegal: " + *error);
          }
        }
        OnChange();
      };
    });
  }

  absl::Status Probe(Fleet::Device& device, Target& target) {
    const auto searched = std::ranges::min_element(target.cases, {}, [](const CaseSearch& search) {
      return search.plan().study_case().regression_only;
    });
    ASSIGN_OR_RETURN(Work work, target.recorder.ProbeWork(searched->plan(), device));
    target.probe = Target::kProbeRunning;
    fleet_.Run(device, std::move(work), {},
               [this, &target](const std::optional<JobReport>& report) {
                 const v1::Outcome outcome = report->result.outcome();
                 // A fault of the host proves nothing. One that comes each time is the broken
                 // file's doing.
                 const bool again =
                     outcome == v1::OUTCOME_RUNNER_LOST ||
                     (!JudgesConfiguration(outcome) && ++target.probe_faults < kProbeAttempts);
                 target.probe = again ? Target::kProbeWanted : Target::kProbed;
                 if (outcome == v1::OUTCOME_OK) OnFailure(EditsDoNotRun(study_, report->result));
               });
    return absl::OkStatus();
  }

  absl::Status Launch(Fleet::Device& device, Target& target, CaseSearch& search,
                      const Task& wanted) {
    const Task task = search.WithLimits(wanted, DeviceNameOf(device));
    ASSIGN_OR_RETURN(Work work, target.recorder.WorkFor(search.plan(), task, device));
    const std::stop_token stop =
        task.proposed ? stop_proposals_[&search].get_token() : std::stop_token();
    search_jobs_ += task.round == 0;
    fleet_.Run(device, std::move(work), stop,
               [=, this, &device, &target, &search](std::optional<JobReport> report) {
                 search_jobs_ -= task.round == 0;
                 if (report && task.round == 0)
                   time_.AddJob(report->result, std::max<size_t>(fleet_.usable_devices(), 1));
                 if (report && report->result.outcome() == v1::OUTCOME_OK && !task.tests_device &&
                     study_.settings.has_build()) {
                   target.built_on[task.configuration.Identity()] = device.runner;
                 }
                 if (report && JudgesConfiguration(report->result.outcome()))
                   search.NoteCost(task, report->result);
                 if (!report || task.build_only) return search.TakeBack(wanted);
                 const absl::Status status =
                     Complete(device, target, search, wanted, task, *report);
                 if (!status.ok()) OnFailure(status);
               });
    return absl::OkStatus();
  }

  // `task` is `wanted` with this device's limits.
  absl::Status Complete(Fleet::Device& device, Target& target, CaseSearch& search,
                        const Task& wanted, const Task& task, JobReport& report) {
    const bool broken = watch_.Review(DeviceNameOf(device), search, task, report.result);
    v1::Trial trial = target.recorder.TrialOf(search.plan(), task, device, report);
    RETURN_IF_ERROR(RequireOneMethod(search, trial));
    target.recorder.Learn(search.plan(), trial);
    budget_.NoteTrial(search, trial, report.result, loop_.Now().count());
    taken_.NoteTrial(device, search, trial, loop_.Now());
    const CaseSearch::Consequence consequence = search.Complete(wanted, trial);
    // To the case these are first measurements and repeats, but they spend no search's budget.
    if (options_.purpose != v1::PURPOSE_SEARCH && task.purpose != v1::PURPOSE_REFERENCE) {
      trial.set_purpose(options_.purpose);
    }
    RETURN_IF_ERROR(target.recorder.Store(trial, report, consequence.set_aside));
    observer_.OnTrial(search, trial);
    observer_.OnTick(budget_.SecondsLeft(loop_.Now().count(), fleet_.usable_devices()));
    if (broken) fleet_.RestDevice(device, ExplainFailure(report.result));
    // It was on its way when the device was found taken.
    if (taken_.IsTaken(device)) OnDeviceTaken(device);
    if (!consequence.baseline_failed) return absl::OkStatus();
    if (std::ranges::all_of(target.cases, &CaseSearch::baseline_failed))
      return BaselineFailed(search.plan(), report.result);
    OnNotice(fmt::format("the baseline failed on {}, which is tuned without one. {}: {}",
                         search.plan().study_case().Label(), NameOf(trial.outcome()),
                         trial.reason()));
    return absl::OkStatus();
  }

  absl::Status RequireOneMethod(const CaseSearch& search, const v1::Trial& trial) const {
    // An older trial names no timer, and so only begins the method.
    const std::string& earlier = search.ledger().timing_method();
    if (trial.outcome() != v1::OUTCOME_OK || trial.timing_method().starts_with(earlier) ||
        earlier.starts_with(trial.timing_method()))
      return absl::OkStatus();
    return study_.file.Locate(BadInput(
        "this case was timed by {} and now by {}; times from different methods cannot be compared",
        earlier, trial.timing_method()));
  }

  absl::Status BaselineFailed(const CasePlan& plan, const v1::JobResult& result) const {
    const std::string where = study_.cases.size() > 1 ? " on " + plan.study_case().Label() : "";
    return study_.file.Locate(BadInput("the baseline failed{}, so the study is at fault. {}: {}",
                                       where, NameOf(result.outcome()), ExplainFailure(result)));
  }

  CaseSummary Summarise(const Target& target, const CaseSearch& search) {
    const CasePlan& plan = search.plan();
    CaseSummary summary{.study_case = plan.study_case(),
                        .device_model = target.recorder.search().device_model(),
                        .trials = search.ledger().spent(),
                        .outcomes = search.ledger().outcomes(),
                        .stop_reason = search.done() ? search.stop_reason() : StopReason::kNone,
                        .baseline_time_us = search.ledger().BaselineTime(),
                        .warnings = WarnOfNoEffect(search.ledger().Timings())};
    auto leaders = store_.GetLeaders(target.recorder.KeyOf(plan.study_case().values), 1);
    ending_.Update(leaders.status());
    if (leaders.ok()) {
      // "The best so far" of an unfinished search is not an earlier search's verdict.
      if (!search.verdict()) leaders->clear_winner_standing();
      summary.answer = ChooseAnswer(*leaders);
    }
    const auto noisy = WarnIfNoiseHidesGain(search.verdict().value_or(v1::Verdict()),
                                            study_.settings.confirmation().tolerance());
    if (noisy && !search.only_checks()) summary.warnings.push_back(*noisy);
    summary.failed_winners = search.FailedWinners();
    return summary;
  }

  Planner& planner_;
  const Study& study_;
  const StoreClient& store_;
  const SearchOptions& options_;
  SearchObserver& observer_;
  EventLoop& loop_;
  TimeBudget budget_;
  Fleet fleet_;
  // By device model.
  std::map<std::string, Target> targets_;
  DeviceWatch watch_;
  absl::Status ending_;
  bool finished_ = false;
  std::map<const CaseSearch*, std::stop_source> stop_proposals_;
  // The cases whose confirmation has begun with a look at the devices.
  std::set<const CaseSearch*> looked_for_;
  TakenDevices taken_;
  TimeAccount time_;
  // Jobs in flight outside a confirmation.
  int search_jobs_ = 0;
  bool warned_of_late_error_ = false;
};

}  // namespace

SearchSummary RunSearch(EventLoop& loop, Planner& planner, const Runners& runners,
                        const StoreClient& store, const SearchOptions& options,
                        SearchObserver& observer) {
  return Scheduler(loop, planner, runners, store, options, observer).Run();
}

}  // namespace tuner
