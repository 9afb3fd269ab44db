#include "tuner/scheduler/scheduler.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <span>

#include "common/records/outcome.h"
#include "common/values/wire.h"
#include "tuner/scheduler/device_watch.h"
#include "tuner/scheduler/recorder.h"
#include "tuner/scheduler/warm_start.h"

namespace tuner {
namespace {

using Seconds = std::chrono::duration<double>;

// All cases on one device model. Models are tuned side by side and never compared.
struct Target {
  Recorder recorder;
  std::deque<CaseSearch> cases;
  std::optional<WarmStart> warm_start;
  // By a configuration's identity, the runner that last built it.
  std::map<std::string, const RunnerClient*> built_on;
  enum { kProbeWanted, kProbeRunning, kProbed } probe = kProbeWanted;

  bool Any(bool (CaseSearch::*holds)() const) const {
    return std::ranges::any_of(cases, [&](const CaseSearch& one) { return (one.*holds)(); });
  }
};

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
  Scheduler(Planner& planner, const Runners& runners, const StoreClient& store,
            const SearchOptions& options, SearchObserver& observer)
      : planner_(planner),
        study_(planner.study()),
        store_(store),
        options_(options),
        observer_(observer),
        fleet_(loop_, runners, study_, *this, Seconds(options.wait_seconds)) {}

  SearchSummary Run() {
    loop_.OnInterrupt([this] { OnFailure(absl::CancelledError("interrupted")); });
    if (options_.budget.has_seconds()) {
      loop_.After(Seconds(options_.budget.seconds()), [this] { TimeIsUp(); });
    }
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
    return summary;
  }

  absl::Status OnDevice(const Fleet::Device& device) override {
    const auto known = targets_.find(device.description.model());
    if (known == targets_.end()) return AddTarget(device);
    const std::string& toolchain = known->second.recorder.search().toolchain();
    if (device.toolchain == toolchain) return absl::OkStatus();
    return Error(absl::StatusCode::kFailedPrecondition,
                 "runner {} is left out: its toolchain is '{}', and this search's is '{}'",
                 device.runner->name(), device.toolchain, toolchain);
  }

  void OnDeviceLost(const Fleet::Device& device) override {
    for (CaseSearch& search : targets_.at(device.description.model()).cases) {
      search.LoseDevice(DeviceNameOf(device));
    }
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
    observer_.OnTick();
    loop_.After(Seconds(1), [this] { Tick(); });
  }

  void TimeIsUp() {
    time_is_up_ = true;
    for (auto& [model, target] : targets_) {
      for (CaseSearch& search : target.cases) search.TimeIsUp();
    }
    OnChange();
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
    ASSIGN_OR_RETURN(Recorder recorder,
                     Recorder::Begin(store_, study_, device, search, options_.command_line));
    Target& target =
        targets_.emplace(device.description.model(), Target{std::move(recorder)}).first->second;
    const v1::Study& settings = study_.settings;
    if (study_.edits.originals().empty() || settings.check().command().empty() ||
        settings.skip_edit_probe()) {
      target.probe = Target::kProbed;
    }
    if (options_.purpose != v1::PURPOSE_SEARCH) return AddEntrants(target, *plans);
    for (const CasePlan& plan : *plans) RETURN_IF_ERROR(AddCase(target, plan));
    const bool learns = options_.warm_start && options_.strategy == "bayesian";
    return learns ? StartWarm(target) : absl::OkStatus();
  }

  absl::Status AddEntrants(Target& target, const std::deque<CasePlan>& plans) {
    const auto& entrants = options_.entrants.at(target.recorder.search().device_model());
    for (const CasePlan& plan : plans) {
      const auto of_case = entrants.find(plan.study_case().values.Identity());
      if (of_case == entrants.end()) continue;
      RETURN_IF_ERROR(AddCase(target, plan));
      target.cases.back().CheckWinners(of_case->second);
    }
    return absl::OkStatus();
  }

  absl::Status StartWarm(Target& target) {
    std::vector<v1::Key> keys;
    keys.reserve(target.cases.size());
    for (const CaseSearch& search : target.cases) {
      keys.push_back(target.recorder.KeyOf(search.plan().study_case().values));
    }
    ASSIGN_OR_RETURN(target.warm_start, WarmStart::Begin(store_, keys));
    for (size_t i = 0; i < keys.size(); ++i) {
      RETURN_IF_ERROR(target.warm_start->Subscribe(i, target.cases[i]));
    }
    return absl::OkStatus();
  }

  absl::Status AddCase(Target& target, const CasePlan& plan) {
    const auto notify = [this, &plan](const std::string& text) {
      OnNotice(study_.cases.size() > 1 ? plan.study_case().Label() + ": " + text : text);
    };
    if (const auto warning = plan.BaselineWarning()) notify(*warning);
    const StrategyOptions strategy_options{.name = options_.strategy,
                                           .seed = options_.seed,
                                           .baseline = plan.baseline(),
                                           .keep_no_slower = options_.keep_no_slower,
                                           .estimate = plan.estimate()};
    ASSIGN_OR_RETURN(auto strategy, MakeStrategy(plan.space(), strategy_options));
    CaseSearch& search = target.cases.emplace_back(plan, std::move(strategy), options_, notify);
    v1::ListTrialsRequest request;
    *request.mutable_key() = target.recorder.KeyOf(plan.study_case().values);
    RETURN_IF_ERROR(store_.ForEachTrial(request, [&](const auto& trial) {
      target.recorder.Learn(plan, trial);
      search.Recall(trial);
    }));
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store_.GetLeaders(request.key(), 0));
    search.Start(leaders.has_verdict() ? std::optional(leaders.verdict()) : std::nullopt);
    if (time_is_up_) search.TimeIsUp();
    observer_.OnCase(search);
    return absl::OkStatus();
  }

  absl::Status Dispatch() {
    bool all_done = !targets_.empty();
    for (auto& [model, target] : targets_) {
      PassWinnersToRegressionCases(target);
      for (CaseSearch& search : target.cases) {
        all_done &= search.done();
        if (std::optional<v1::Verdict> verdict = search.TakeNewVerdict()) {
          RETURN_IF_ERROR(target.recorder.Store(*verdict, search.plan().study_case().values));
        }
      }
    }
    if (all_done) Finish();
    // Each proposal in progress will occupy one of the idle devices.
    std::map<const Target*, int> proposals_to_spare = proposals_;
    std::vector<Fleet::Device*> idle = fleet_.IdleDevices();
    for (size_t i = 0; i < idle.size(); ++i) {
      Target& target = targets_.at(idle[i]->description.model());
      RETURN_IF_ERROR(Occupy(std::span(idle).subspan(i), target, proposals_to_spare[&target]));
    }
    return absl::OkStatus();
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
  absl::Status Occupy(std::span<Fleet::Device*> idle, Target& target, int& proposals_to_spare) {
    Fleet::Device& device = *idle.front();
    if (const auto test = watch_.NextTest(DeviceNameOf(device))) {
      return Launch(device, target, *test->first, test->second);
    }
    if (watch_.IsSuspect(DeviceNameOf(device))) return absl::OkStatus();
    const bool baselines_first = target.Any(&CaseSearch::awaits_baseline);
    if (!baselines_first && target.probe == Target::kProbeWanted) return Probe(device, target);
    if (target.probe == Target::kProbeRunning) return absl::OkStatus();
    CaseSearch* furthest_behind = nullptr;
    for (CaseSearch& search : target.cases) {
      if (baselines_first && !search.awaits_baseline()) continue;
      if (const std::optional<Task> task = search.NextTask(DeviceNameOf(device))) {
        PreferBuild(idle, target, *task);
        return Launch(*idle.front(), target, search, *task);
      }
      if (search.WantsProposal() &&
          (furthest_behind == nullptr || search.begun() < furthest_behind->begun())) {
        furthest_behind = &search;
      }
    }
    if (proposals_to_spare-- <= 0 && furthest_behind != nullptr) Propose(target, *furthest_behind);
    return absl::OkStatus();
  }

  void Propose(const Target& target, CaseSearch& search) {
    ++proposals_[&target];
    loop_.InBackground([this, &target, &search, proposal_job = search.BeginProposal()] {
      return [this, &target, &search, proposal = proposal_job()] {
        --proposals_[&target];
        search.EndProposal(proposal);
        const std::optional<std::string> error = search.plan().space()->LateError();
        if (error && !std::exchange(warned_of_late_error_, true)) {
          OnNotice("points where an expression fails count as illegal: " + *error);
        }
        OnChange();
      };
    });
  }

  absl::Status Probe(Fleet::Device& device, Target& target) {
    const auto searched = std::ranges::min_element(target.cases, {}, [](const CaseSearch& search) {
      return search.plan().study_case().regression_only;
    });
    ASSIGN_OR_RETURN(Work work, searched->plan().EditProbeWork());
    target.probe = Target::kProbeRunning;
    fleet_.Run(device, std::move(work), [this, &target](const JobReport& report) {
      const v1::Outcome outcome = report.result.outcome();
      target.probe = outcome == v1::OUTCOME_RUNNER_LOST ? Target::kProbeWanted : Target::kProbed;
      if (outcome == v1::OUTCOME_OK) OnFailure(EditsDoNotRun(study_, report.result));
    });
    return absl::OkStatus();
  }

  absl::Status Launch(Fleet::Device& device, Target& target, CaseSearch& search, const Task& task) {
    ASSIGN_OR_RETURN(Work work, target.recorder.WorkFor(search.plan(), task, device));
    fleet_.Run(device, std::move(work), [=, this, &device, &target, &search](JobReport report) {
      const bool broken = watch_.Review(DeviceNameOf(device), search, task, report.result);
      if (report.result.outcome() == v1::OUTCOME_OK && !task.tests_device &&
          study_.settings.has_build()) {
        target.built_on[task.configuration.Identity()] = device.runner;
      }
      v1::Trial trial = target.recorder.TrialOf(search.plan(), task, device, report);
      target.recorder.Learn(search.plan(), trial);
      const CaseSearch::Consequence consequence = search.Complete(task, trial);
      // To the case these are first measurements and rounds, but they spend no search's budget.
      if (options_.purpose != v1::PURPOSE_SEARCH && task.purpose != v1::PURPOSE_REFERENCE) {
        trial.set_purpose(options_.purpose);
      }
      const absl::Status stored = target.recorder.Store(trial, report, consequence.set_aside);
      if (!stored.ok()) return OnFailure(stored);
      observer_.OnTrial(search, trial);
      if (target.warm_start) target.warm_start->Publish(search, task.configuration);
      if (broken) fleet_.RestDevice(device, ExplainFailure(report.result));
      if (consequence.baseline_failed) OnFailure(BaselineFailed(search.plan(), report.result));
    });
    return absl::OkStatus();
  }

  absl::Status BaselineFailed(const CasePlan& plan, const v1::JobResult& result) const {
    const std::string where = study_.cases.size() > 1 ? " on " + plan.study_case().Label() : "";
    return study_.file.Locate(BadInput("the baseline failed{}, so the study is at fault. {}: {}",
                                       where, NameOf(result.outcome()), ExplainFailure(result)));
  }

  static void PassWinnersToRegressionCases(Target& target) {
    std::vector<Values> winners;
    for (const CaseSearch& search : target.cases) {
      if (search.only_checks()) continue;
      if (!search.done()) return;
      if (!search.verdict()) continue;
      const Values winner = FromWire(search.verdict()->winner());
      if (std::ranges::count(winners, winner) == 0) winners.push_back(winner);
    }
    for (CaseSearch& search : target.cases) {
      if (search.plan().study_case().regression_only) search.CheckWinners(winners);
    }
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
    return summary;
  }

  Planner& planner_;
  const Study& study_;
  const StoreClient& store_;
  const SearchOptions& options_;
  SearchObserver& observer_;
  EventLoop loop_;
  Fleet fleet_;
  // By device model.
  std::map<std::string, Target> targets_;
  std::map<const Target*, int> proposals_;
  DeviceWatch watch_;
  absl::Status ending_;
  bool finished_ = false;
  bool time_is_up_ = false;
  bool warned_of_late_error_ = false;
};

}  // namespace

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

SearchSummary RunSearch(Planner& planner, const Runners& runners, const StoreClient& store,
                        const SearchOptions& options, SearchObserver& observer) {
  return Scheduler(planner, runners, store, options, observer).Run();
}

}  // namespace tuner
