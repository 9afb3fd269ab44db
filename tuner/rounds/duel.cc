#include "tuner/rounds/duel.h"

#include <algorithm>
#include <deque>

#include "common/records/outcome.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

constexpr int kAttemptsOfRun = 3;
// The original may be far slower, and decides nothing.
constexpr int kRepeatsOfOriginal = 3;
// One process may be lucky with its memory, and only a fresh one shows what a start does.
constexpr int kRepeatsInOneWorker = 3;
// One timing of each decides this, so the values that were tuned get the benefit of the doubt.
constexpr double kLeadOverTuned = 1.03;

class Duel : public Fleet::Listener {
 public:
  Duel(const Runners& runners, const StoreClient& store, const DuelOptions& options)
      : store_(store),
        options_(options),
        study_(*options.rewrite->study),
        rewrite_{options.rewrite},
        accepted_{options.accepted},
        original_{options.original},
        fleet_(*loop_, runners, study_, *this, EventLoop::Seconds(options.wait_seconds)) {}

  absl::StatusOr<DuelResult> Run() {
    loop_->OnInterrupt([this] { OnFailure(absl::CancelledError("interrupted")); });
    fleet_.Start();
    loop_->Run();
    RETURN_IF_ERROR(ending_);
    return DuelResult{rewrite_.entries, accepted_.entries, original_.entries, reference_,
                      failure_log_,     verdict_,          *rewrite_.recorder};
  }

  absl::Status OnDevice(const Fleet::Device& device) override {
    const bool begun = rewrite_.recorder.has_value();
    if (device.description.model() != options_.device_model ||
        (begun && device.toolchain != rewrite_.recorder->search().toolchain())) {
      return Error(absl::StatusCode::kFailedPrecondition,
                   "runner {} is left out: a round keeps to one toolchain, and to '{}'",
                   device.runner->name(), options_.device_model);
    }
    if (begun) return absl::OkStatus();
    v1::Search search;
    search.set_purpose(v1::PURPOSE_JUDGE);
    search.set_part_of_round(true);
    for (Side* side : {&original_, &accepted_, &rewrite_}) {
      if (side->contender == nullptr) continue;
      ASSIGN_OR_RETURN(side->recorder, Recorder::Begin(store_, *side->contender->study, device,
                                                       search, options_.command_line));
    }
    rewrite_.recorder->HoldTo(options_.limits);
    return absl::OkStatus();
  }

  // Times are compared only within one stay on one device, so all begins again.
  void OnDeviceLost(const Fleet::Device& device) override {
    if (&device != device_) return;
    device_ = nullptr;
    ++stay_;
  }
  void OnDeviceTaken(const Fleet::Device& /*device*/) override {}

  void OnChange() override {
    if (finished_) return;
    if (const absl::Status status = Dispatch(); !status.ok()) OnFailure(status);
  }
  void OnNotice(const std::string& text) override { options_.notify(text); }

  void OnFailure(const absl::Status& status) override {
    if (finished_) return;
    ending_ = status;
    Finish();
  }

 private:
  struct Side {
    // Null if it takes no part.
    const Contender* contender;
    std::optional<Recorder> recorder;
    std::vector<DuelEntry> entries;
  };

  struct Turn {
    // A first run builds and warms up, and its time is not compared with the other side's.
    enum Kind { kFirst, kFirstTuned, kTimed, kReference };

    Side* side;
    size_t index;
    Kind kind;
    Task task;
    int faults = 0;
  };

  enum class Stage { kFirstRuns, kRepeats, kLastLook };

  void Finish() {
    finished_ = true;
    fleet_.Cancel();
    loop_->Finish();
  }

  absl::Status Dispatch() {
    if (device_ == nullptr) {
      const std::vector<Fleet::Device*> idle = fleet_.IdleDevices();
      if (idle.empty()) return absl::OkStatus();
      device_ = idle.front();
      Begin();
    }
    if (queue_.empty() && device_->jobs == 0) Advance();
    // First runs build, and start their workers, side by side.
    const uint32_t room = stage_ == Stage::kFirstRuns ? device_->room : 1;
    while (!finished_ && !queue_.empty() && device_->jobs < room) {
      RETURN_IF_ERROR(Launch(queue_.front()));
      queue_.pop_front();
    }
    return absl::OkStatus();
  }

  void Begin() {
    const size_t cases = study_.cases.size();
    stage_ = Stage::kFirstRuns;
    repeats_ = 0;
    verdict_.reset();
    failure_log_.clear();
    queue_.clear();
    reference_.assign(cases, {});
    tuned_trials_.clear();
    for (Side* side : {&rewrite_, &accepted_, &original_}) side->entries.assign(cases, {});
    for (size_t i = 0; i < cases; ++i) {
      for (Side* side : {&rewrite_, &accepted_, &original_}) {
        if (side->contender == nullptr) continue;
        side->entries[i].configuration = side->contender->configurations[i];
        if (side == &rewrite_ || !options_.only_checks) Queue(*side, i, Turn::kFirst);
      }
      const auto tuned = options_.tuned.find(study_.cases[i].values.Identity());
      if (tuned != options_.tuned.end())
        Queue(rewrite_, i, Turn::kFirstTuned).configuration = tuned->second;
    }
  }

  Task& Queue(Side& side, size_t index, Turn::Kind kind) {
    const Task task{.configuration = side.entries[index].configuration,
                    .purpose = kind == Turn::kReference ? v1::PURPOSE_REFERENCE : v1::PURPOSE_JUDGE,
                    .label = &side == &rewrite_ ? options_.label : ""};
    return queue_.emplace_back(Turn{&side, index, kind, task}).task;
  }

  // Nothing is queued or running.
  void Advance() {
    if (stage_ == Stage::kLastLook) {
      if (!fleet_.looking()) Finish();
      return;
    }
    if (!failure_log_.empty() || options_.only_checks) return Finish();
    if (stage_ == Stage::kFirstRuns) {
      ChooseValues();
      stage_ = Stage::kRepeats;
      return QueueRepeat();
    }
    options_.on_repeat(++repeats_);
    if (!HasEnough()) return QueueRepeat();
    // A verdict must not rest on timings that someone else disturbed.
    stage_ = Stage::kLastLook;
    fleet_.LookNow();
    if (!fleet_.looking()) Finish();
  }

  void ChooseValues() {
    for (const auto& [index, trial] : tuned_trials_) {
      DuelEntry& entry = rewrite_.entries[index];
      const Values& tuned = options_.tuned.at(study_.cases[index].values.Identity());
      if (trial.outcome() != v1::OUTCOME_OK) {
        OnNotice(fmt::format("the tuned values {} end as {}, so the source runs as it stands",
                             FormatPairs(tuned), NameOf(trial.outcome())));
      } else if (!options_.tuned_may_be_stale ||
                 trial.time_us() < kLeadOverTuned * entry.trial.time_us()) {
        entry.configuration = tuned;
      }
    }
  }

  void QueueRepeat() {
    std::vector<Side*> sides = {&rewrite_, &accepted_};
    if (repeats_ % 2 == 1) std::ranges::reverse(sides);
    if (repeats_ < kRepeatsOfOriginal) sides.push_back(&original_);
    const bool renews =
        study_.settings.has_worker() && repeats_ > 0 && repeats_ % kRepeatsInOneWorker == 0;
    for (size_t i = 0; i < study_.cases.size(); ++i) {
      for (Side* side : sides) {
        if (side->contender == nullptr) continue;
        Task& task = Queue(*side, i, Turn::kTimed);
        task.keep_profile = side == &rewrite_ && repeats_ == 0;
        task.fresh_worker = renews && (i == 0 || repeats_ == kRepeatsInOneWorker);
      }
      if (repeats_ == 0 && study_.settings.has_reference()) Queue(rewrite_, i, Turn::kReference);
    }
  }

  bool HasEnough() {
    if (accepted_.contender == nullptr) return repeats_ >= options_.rules.repeats;
    std::vector<PairedTimings> timings;
    for (size_t i = 0; i < study_.cases.size(); ++i) {
      const StudyCase& one = study_.cases[i];
      timings.push_back({one.regression_only ? 0 : one.weight, accepted_.entries[i].times_us,
                         rewrite_.entries[i].times_us});
    }
    verdict_ = JudgeRewrite(timings, options_.rules);
    return verdict_.has_value();
  }

  absl::Status Launch(const Turn& turn) {
    ASSIGN_OR_RETURN(Work work, turn.side->recorder->WorkFor(PlanOf(turn), turn.task, *device_));
    // A rewrite may have changed a value that the study passes at run time, so nothing may be
    // passed.
    if (PlanOf(turn).study().settings.baseline_as_is() &&
        turn.task.configuration == PlanOf(turn).baseline())
      (*work.job.mutable_variables())["TUNER_AS_IS"] = "1";
    fleet_.Run(*device_, std::move(work), {},
               [this, turn, stay = stay_, &device = *device_](const auto& report) {
                 if (finished_ || !report || stay != stay_) return;
                 const absl::Status status = Complete(turn, device, *report);
                 if (!status.ok()) OnFailure(status);
               });
    return absl::OkStatus();
  }

  static const CasePlan& PlanOf(const Turn& turn) {
    // Only a side that is present has turns.
    return turn.side->contender->plans[turn.index];
  }

  absl::Status Complete(Turn turn, const Fleet::Device& device, const JobReport& report) {
    Side& side = *turn.side;
    if (side.contender == nullptr) return absl::OkStatus();
    const v1::Trial trial = side.recorder->TrialOf(PlanOf(turn), turn.task, device, report);
    RETURN_IF_ERROR(side.recorder->Store(trial, report, /*set_aside=*/false));
    const v1::Outcome outcome = trial.outcome();
    // The fleet takes the device away after these.
    if (outcome == v1::OUTCOME_RUNNER_LOST || outcome == v1::OUTCOME_HOST_FAULT) {
      if (++losses_ < kAttemptsOfRun) return absl::OkStatus();
      if (outcome == v1::OUTCOME_HOST_FAULT || &side != &rewrite_)
        return absl::UnavailableError("the runners keep failing: " + ExplainFailure(report.result));
    } else if (IsRetried(outcome) && ++turn.faults < kAttemptsOfRun) {
      queue_.push_front(turn);
      return absl::OkStatus();
    }
    if (turn.kind == Turn::kReference) {
      if (outcome == v1::OUTCOME_OK) reference_[turn.index].times_us.push_back(trial.time_us());
    } else if (turn.kind == Turn::kFirstTuned) {
      tuned_trials_[turn.index] = trial;
    } else {
      return outcome == v1::OUTCOME_OK ? NoteTime(turn, trial) : NoteFailure(turn, trial, report);
    }
    return absl::OkStatus();
  }

  absl::Status NoteTime(const Turn& turn, const v1::Trial& trial) {
    turn.side->recorder->Learn(PlanOf(turn), trial);
    DuelEntry& entry = turn.side->entries[turn.index];
    if (entry.times_us.empty()) entry.trial = trial;
    if (turn.kind == Turn::kFirst) return absl::OkStatus();
    entry.times_us.push_back(trial.time_us());
    const std::string& method = rewrite_.entries[turn.index].trial.timing_method();
    if (turn.side == &original_ || trial.timing_method() == method) return absl::OkStatus();
    return study_.file.Locate(BadInput("a round may not change how it is timed: by {} and by {}",
                                       method, trial.timing_method()));
  }

  absl::Status NoteFailure(const Turn& turn, const v1::Trial& trial, const JobReport& report) {
    if (turn.side == &accepted_) {
      return NotFound(
          "the accepted source now ends as {}, so the rewrite cannot be compared with it. Fix the "
          "host, or "
          "begin a new original with --restart. {}",
          NameOf(trial.outcome()), ExplainFailure(report.result));
    }
    if (turn.side == &original_) {
      OnNotice("the original now ends as " + NameOf(trial.outcome()) + ", and is not timed");
      original_.contender = nullptr;
      original_.entries.assign(study_.cases.size(), {});
      std::erase_if(queue_, [this](const Turn& other) { return other.side == &original_; });
      return absl::OkStatus();
    }
    rewrite_.entries[turn.index].trial = trial;
    if (failure_log_.empty()) failure_log_ = ExplainFailure(report.result) + "\n";
    // Which cases are wrong says much. A build or a hang would only fail again, and slowly.
    if (trial.outcome() != v1::OUTCOME_WRONG_RESULT) Finish();
    std::erase_if(queue_, [this](const Turn& other) {
      return other.side != &rewrite_ || other.kind != Turn::kFirst;
    });
    return absl::OkStatus();
  }

  const StoreClient& store_;
  const DuelOptions& options_;
  const Study& study_;
  Side rewrite_;
  Side accepted_;
  Side original_;
  std::vector<DuelEntry> reference_;
  // By the case's index.
  std::map<size_t, v1::Trial> tuned_trials_;
  std::string failure_log_;
  std::optional<RewriteVerdict> verdict_;

  const std::unique_ptr<EventLoop> loop_ = EventLoop::Create();
  Fleet fleet_;
  Fleet::Device* device_ = nullptr;
  int stay_ = 0;
  int losses_ = 0;
  Stage stage_ = Stage::kFirstRuns;
  std::deque<Turn> queue_;
  int repeats_ = 0;
  absl::Status ending_;
  bool finished_ = false;
};

}  // namespace

absl::StatusOr<DuelResult> RunDuel(const Runners& runners, const StoreClient& store,
                                   const DuelOptions& options) {
  return Duel(runners, store, options).Run();
}

}  // namespace tuner
