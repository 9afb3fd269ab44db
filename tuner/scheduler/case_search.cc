#include "tuner/scheduler/case_search.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <limits>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

constexpr int kAttempts = 3;
// Early enough to save most of a budget that would go on noise.
constexpr int kTrialsBeforeNoEffectWarning = 12;
constexpr double kDriftWorthSaying = 0.10;
constexpr size_t kRunSecondsKept = 15;
// A new leader that is ahead by less changes neither the strategy nor the cuts much.
constexpr double kLeadWorthRetiming = 1.05;

}  // namespace

CaseSearch::CaseSearch(const CasePlan& plan, StrategyLink link, const SearchOptions& options,
                       Notify notify)
    : plan_(plan),
      settings_(plan.study().settings),
      options_(options),
      notify_(std::move(notify)),
      ledger_(plan),
      link_(link) {}

void CaseSearch::Start(std::optional<v1::Verdict> stored_verdict) {
  stored_verdict_ = std::move(stored_verdict);
  if (plan_.baseline()) {
    const CaseLedger::Entry* baseline = ledger_.Find(*plan_.baseline());
    const bool works = baseline != nullptr && baseline->first_outcome == v1::OUTCOME_OK &&
                       baseline->standing.outcome() == v1::OUTCOME_OK;
    if (!works) {
      phase_ = Phase::kBaseline;
      QueueFirstMeasurement({.configuration = *plan_.baseline()});
    }
  }
  if (options_.purpose != v1::PURPOSE_SEARCH) {
    stored_verdict_.reset();
    return;
  }
  for (const auto& [identity, entry] : ledger_.entries()) {
    if (!entry.first_outcome) {
      // Its attempts were cut off.
      if (entry.faults > 0 && std::cmp_less(begun(), options_.budget.trials())) {
        QueueFirstMeasurement({.configuration = entry.configuration});
      }
      continue;
    }
    const bool set_aside = entry.first_outcome == v1::OUTCOME_SET_ASIDE;
    if (options_.retry.contains(*entry.first_outcome) ||
        options_.retry.contains(set_aside ? entry.last_fault : entry.standing.outcome())) {
      QueueFirstMeasurement(
          {.configuration = entry.configuration, .rebuild = true, .voids_earlier_timings = true});
    } else if (entry.lost_its_timings()) {
      QueueFirstMeasurement({.configuration = entry.configuration});
    } else if (!open_.contains(identity)) {
      TellStrategy(entry);
    }
  }
  RetryTooSlowNearBest();
  Advance();
}

void CaseSearch::StartWith(const Values& configuration) {
  if (!WantsProposal() || ledger_.Find(configuration) != nullptr) return;
  QueueFirstMeasurement({.configuration = configuration, .proposed = true});
  Advance();
}

bool CaseSearch::only_checks() const {
  return plan_.study_case().regression_only || options_.purpose != v1::PURPOSE_SEARCH;
}

void CaseSearch::TellStrategy(const CaseLedger::Entry& entry) {
  if (!entry.point || !entry.first_outcome) return;
  link_.Observe(*entry.point, entry.ToObservation());
}

void CaseSearch::TellFacts(const CaseLedger::Entry* entry, const v1::Trial& trial) {
  if (entry == nullptr || !entry->point || trial.purpose() != v1::PURPOSE_SEARCH) return;
  BuildFacts facts;
  for (const auto& [name, value] : trial.metrics()) {
    if (IsBuildFact(name)) facts[name] = value;
  }
  if (!facts.empty()) link_.NoteFacts(*entry->point, facts);
}

void CaseSearch::QueueFirstMeasurement(Task task) {
  if (!open_.insert(task.configuration.Identity()).second) return;
  const CaseLedger::Entry* entry = ledger_.Find(task.configuration);
  if (entry == nullptr || !entry->first_outcome) ++unspent_;
  if (const std::optional<Point> point = plan_.space()->Find(task.configuration)) {
    link_.MarkPending(*point);
  }
  queue_.push_back(std::move(task));
}

// One timing may be luck, and the leader's time steers the strategy and the cuts.
void CaseSearch::QueueLeaderRetiming() {
  const CaseLedger::Entry* leader = ledger_.Leader();
  if (leader == nullptr || leader->standing.timings_size() >= 2) return;
  const CaseLedger::Entry* trusted = ledger_.TrustedBest();
  if (trusted != nullptr && !options_.budget.has_target_time_us() &&
      TimeOf(trusted->standing) < kLeadWorthRetiming * TimeOf(leader->standing))
    return;
  if (!retimed_.insert(leader->configuration.Identity()).second) return;
  queue_.push_front({.configuration = leader->configuration, .purpose = v1::PURPOSE_CONFIRM});
}

// A measurement was cut short for being far slower than the best. That best may since have proved
// wrong or slower, so the measurement is made again.
void CaseSearch::RetryTooSlowNearBest() {
  if (only_checks()) return;
  const CaseLedger::Entry* best = ledger_.TrustedBest();
  if (best == nullptr) best = ledger_.Leader();
  const double limit_us = best == nullptr || settings_.too_slow().off()
                              ? std::numeric_limits<double>::infinity()
                              : settings_.too_slow().factor() * TimeOf(best->standing);
  for (const CaseLedger::Entry* entry : ledger_.CutAtOrBelow(limit_us)) {
    if (entry->first_outcome == v1::OUTCOME_SET_ASIDE) continue;
    QueueFirstMeasurement({.configuration = entry->configuration});
  }
}

Task CaseSearch::WithLimits(Task task, const std::string& device) const {
  const bool is_baseline = task.configuration == plan_.baseline();
  task.keep_profile |= settings_.profiles().keep_all();
  if (task.purpose != v1::PURPOSE_SEARCH) return task;
  task.keep_profile |= is_baseline;
  const double slowness = ledger_.speeds().Slowness(device);
  if (task.step) task.step->keep_below_us *= slowness;
  const CaseLedger::Entry* best = is_baseline ? nullptr : ledger_.TrustedBest();
  const double best_us = best == nullptr ? 0 : TimeOf(best->standing) * slowness;
  task.too_slow_us = settings_.too_slow().off() ? 0 : settings_.too_slow().factor() * best_us;
  task.best_us = best_us;
  task.check_below_us = settings_.check().leaders_only() ? best_us : 0;
  return task;
}

bool CaseSearch::NeedsComparing(const std::string& device) const {
  // A device that has nothing else to do here is not worth comparing.
  const bool has_work = !queue_.empty() || (stop_reason_ == StopReason::kNone && !link_.stuck());
  return phase_ == Phase::kSearch && has_work && !ledger_.speeds().Knows(device) &&
         !being_tested_.contains(device);
}

std::optional<Task> CaseSearch::TestDevice(const std::string& device) {
  const CaseLedger::Entry* common = ledger_.Common();
  if (common == nullptr) return std::nullopt;
  ++running_;
  being_tested_.insert(device);
  return Task{
      .configuration = common->configuration, .purpose = v1::PURPOSE_DRIFT, .tests_device = true};
}

void CaseSearch::RetryAfterDeviceFault(const Values& configuration) {
  if (done() || !retried_after_fault_.insert(configuration.Identity()).second) return;
  QueueFirstMeasurement({.configuration = configuration});
  Advance();
}

std::optional<Task> CaseSearch::NextTask(const std::string& device) {
  if (NeedsComparing(device)) {
    if (std::optional<Task> test = TestDevice(device)) return test;
  }
  // Nothing is worth running before the baseline has shown that the study works.
  const auto next = std::ranges::find_if(queue_, [&](const Task& task) {
    return phase_ != Phase::kBaseline || task.configuration == plan_.baseline();
  });
  if (next != queue_.end()) {
    ++running_;
    Task task = std::move(*next);
    queue_.erase(next);
    return task;
  }
  if (phase_ != Phase::kConfirm || running_ > 0) return std::nullopt;
  if (!confirming_on_.empty() && confirming_on_ != device) return std::nullopt;
  confirming_on_ = device;
  ++running_;
  const Confirmation::Run run = *confirmation_->Next();
  return Task{.configuration = run.configuration,
              .purpose = run.is_reference ? v1::PURPOSE_REFERENCE : v1::PURPOSE_CONFIRM,
              .round = run.round,
              .keep_profile = run.is_first_of_entrant,
              .fresh_worker = run.in_fresh_worker};
}

std::optional<Task> CaseSearch::NextBuildAhead() {
  const auto next = std::ranges::find_if(
      queue_, [](const Task& task) { return task.proposed && !task.built_ahead; });
  if (next == queue_.end()) return std::nullopt;
  ++running_;
  Task task = std::move(*next);
  queue_.erase(next);
  task.build_only = true;
  return task;
}

void CaseSearch::TakeBack(Task task) {
  --running_;
  task.built_ahead = std::exchange(task.build_only, false);
  queue_.push_back(std::move(task));
  Advance();
}

void CaseSearch::MeasureAgain(const v1::Trial& voiding) {
  const CaseLedger::Entry* entry = ledger_.Add(voiding);
  if (entry == nullptr) return;
  if (phase_ == Phase::kDone) phase_ = Phase::kSearch;
  stored_verdict_ = verdict_ = new_verdict_ = std::nullopt;
  retimed_.erase(entry->configuration.Identity());
  QueueFirstMeasurement({.configuration = entry->configuration});
  Advance();
}

CaseSearch::Consequence CaseSearch::Complete(const Task& task, const v1::Trial& trial) {
  --running_;
  const bool is_first = task.purpose == v1::PURPOSE_SEARCH;
  const int spent_before = ledger_.spent();
  if (task.purpose == v1::PURPOSE_DRIFT) WatchDrift(trial);
  if (task.tests_device) being_tested_.erase(DeviceName(trial.runner(), trial.device_id()));
  const CaseLedger::Entry* entry = ledger_.Add(trial);
  TellFacts(entry, trial);
  if (task.purpose == v1::PURPOSE_REFERENCE) {
    reference_faults_ = IsRetried(trial.outcome()) ? reference_faults_ + 1 : 0;
  }
  const int faults = entry != nullptr ? entry->faults : reference_faults_;
  const bool gives_up = IsRetried(trial.outcome()) && faults >= kAttempts;
  if (!JudgesConfiguration(trial.outcome()) && !gives_up) {
    // A repeat, and a test of a device, are asked for again when their device is idle.
    if (task.round == 0 && !task.tests_device) queue_.push_front(task);
    Advance();
    return {};
  }

  const Consequence consequence{.set_aside = is_first && gives_up,
                                .baseline_failed = is_first && phase_ == Phase::kBaseline &&
                                                   trial.outcome() != v1::OUTCOME_OK};
  if (consequence.set_aside) {
    v1::Trial ending = trial;
    ending.set_outcome(v1::OUTCOME_SET_ASIDE);
    ledger_.Add(ending);
  }
  if (is_first) {
    open_.erase(task.configuration.Identity());
    unspent_ -= ledger_.spent() - spent_before;
    ++trials_since_drift_;
    if (spent_before < kTrialsBeforeNoEffectWarning &&
        ledger_.spent() == kTrialsBeforeNoEffectWarning) {
      if (const auto warning = WarnIfAllAlike(ledger_.Timings())) notify_(*warning);
    }
  }
  baseline_failed_ |= consequence.baseline_failed;
  if (phase_ == Phase::kBaseline) phase_ = Phase::kSearch;
  if (entry != nullptr) TellStrategy(*entry);
  for (const CaseLedger::Entry* rescaled : ledger_.TakeRescaled()) TellStrategy(*rescaled);
  if (task.round > 0 && confirmation_) {
    confirmation_->Record(trial.outcome(), trial.time_us(), trial.checked());
  }
  RetryTooSlowNearBest();
  Advance();
  return consequence;
}

void CaseSearch::WatchDrift(const v1::Trial& trial) {
  const std::string device = DeviceName(trial.runner(), trial.device_id());
  if (trial.outcome() != v1::OUTCOME_OK || !ledger_.speeds().Knows(device)) return;
  double& settled_us =
      settled_baseline_us_.emplace(device, ledger_.speeds().TimeOn(device)).first->second;
  const double change = trial.time_us() / settled_us - 1;
  if (std::abs(change) < kDriftWorthSaying) return;
  notify_(fmt::format(
      "the device has drifted: on {} the baseline now takes {:.6g} us, {:+.0f}% from {:.6g} us. "
      "Confirmation times the finalists side by side",
      device, trial.time_us(), 100 * change, settled_us));
  settled_us = trial.time_us();
}

void CaseSearch::LoseDevice(const std::string& device) {
  if (phase_ != Phase::kConfirm || confirming_on_ != device) return;
  phase_ = Phase::kSearch;
  confirmation_.reset();
  Advance();
}

StopReason CaseSearch::RuleThatStops() const {
  const v1::Budget& budget = options_.budget;
  if (only_checks()) return StopReason::kRegressionOnly;
  const CaseLedger::Entry* leader = ledger_.Leader();
  if (budget.has_target_time_us() && leader != nullptr && leader->standing.timings_size() >= 2 &&
      TimeOf(leader->standing) <= budget.target_time_us()) {
    return StopReason::kTarget;
  }
  if (total_is_spent_ || std::cmp_greater_equal(begun(), budget.trials()))
    return StopReason::kTrials;
  if (budget.has_trials_without_gain() &&
      std::cmp_greater_equal(ledger_.trials_since_gain(), budget.trials_without_gain())) {
    return StopReason::kNoGain;
  }
  if (time_is_up_) return StopReason::kSeconds;
  if (link_.settled()) return StopReason::kSettled;
  if (!link_.stuck() || !open_.empty()) return StopReason::kNone;
  return options_.strategy == "coordinate" ? StopReason::kConverged : StopReason::kExhausted;
}

int CaseSearch::most_trials() const {
  if (only_checks()) return begun();
  double most = 1;
  for (const Parameter& parameter : plan_.space()->parameters()) most *= parameter.values.size();
  return static_cast<int>(std::min<double>({most, 1.0 * options_.budget.trials(), INT_MAX}));
}

bool CaseSearch::WantsProposal() const {
  return searching() && !link_.proposing() && !link_.stuck() &&
         RuleThatStops() == StopReason::kNone;
}

void CaseSearch::EndProposal(const Decision& decision) {
  link_.End(decision);
  if (const auto& proposal = decision.proposal;
      proposal && proposal->case_index == link_.case_index()) {
    Task task{.configuration = plan_.space()->ConfigurationAt(proposal->point), .proposed = true};
    if (proposal->step) {
      task.step = {.keep_below_us = proposal->step->keep_below_us};
      for (const auto& [name, value] : plan_.space()->ConfigurationAt(proposal->step->from)) {
        if (value != *task.configuration.Find(name)) task.step->changed_from.Set(name, value);
      }
    }
    QueueFirstMeasurement(std::move(task));
  }
  Advance();
}

void CaseSearch::NoteCost(const Task& task, const v1::JobResult& result) {
  // What was built ahead has told its cost.
  if (task.purpose != v1::PURPOSE_SEARCH || task.built_ahead) return;
  TrialCost cost;
  for (const v1::StepResult& step : result.steps()) {
    if (step.name() == "build" && result.build_cached()) continue;
    const bool builds = step.name() == "build" || step.name() == "prepare";
    (builds ? cost.build_seconds : cost.device_seconds) += step.seconds();
  }
  if (const auto point = plan_.space()->Find(task.configuration)) link_.NoteCost(*point, cost);
}

void CaseSearch::SpendLastTrial() {
  if (!std::exchange(total_is_spent_, true)) Advance();
}

void CaseSearch::StopProposing() {
  time_is_up_ = true;
  Advance();
}

void CaseSearch::Hurry() {
  hurried_ = true;
  if (confirmation_) confirmation_->Hurry();
  StopProposing();
}

bool CaseSearch::has_enough() const {
  return ledger_.Leader() != nullptr && (time_is_up_ || stop_reason_ == StopReason::kTarget ||
                                         stop_reason_ == StopReason::kNoGain);
}

void CaseSearch::NoteRunSeconds(double seconds) {
  run_seconds_.push_back(seconds);
  if (run_seconds_.size() > kRunSecondsKept) run_seconds_.pop_front();
}

double CaseSearch::ConfirmationSecondsLeft() const {
  if (done() || run_seconds_.empty()) return 0;
  const int runs =
      confirming() ? confirmation_->RunsLeft() : Confirmation::UsualRuns(ConfirmationOptions());
  return runs * Median({run_seconds_.begin(), run_seconds_.end()});
}

void CaseSearch::CheckWinners(const std::vector<Values>& winners) {
  if (winners_to_check_) return;
  winners_to_check_.emplace();
  for (const Values& winner : winners) {
    const CaseLedger::Entry* known = ledger_.Find(winner);
    if (winner != plan_.baseline() && !plan_.space()->Find(winner)) {
      notify_(fmt::format("the winner {} is not legal here: {}", FormatPairs(winner),
                          plan_.space()->WhyOutside(winner)));
    } else if (known != nullptr && known->standing.failed_check()) {
      notify_(fmt::format("the winner {} has failed the check here", FormatPairs(winner)));
      known_wrong_winners_.push_back(winner);
    } else {
      winners_to_check_->push_back(winner);
    }
  }
  Advance();
}

std::vector<Values> CaseSearch::FailedWinners() const {
  std::vector<Values> failed = known_wrong_winners_;
  for (const Values& winner : winners_to_check_.value_or(std::vector<Values>())) {
    const CaseLedger::Entry* known = ledger_.Find(winner);
    if (known != nullptr && known->ToObservation().kind == Observation::Kind::kFailed)
      failed.push_back(winner);
  }
  return failed;
}

void CaseSearch::Advance() {
  if (phase_ == Phase::kConfirm && !open_.empty()) {
    // Cuts were queued again, and may change who the finalists are.
    phase_ = Phase::kSearch;
    confirmation_.reset();
  }
  if (phase_ == Phase::kSearch) {
    stop_reason_ = RuleThatStops();
    if (has_enough()) {
      std::erase_if(queue_, [this](const Task& task) {
        if (!task.proposed) return false;
        unspent_ -= static_cast<int>(open_.erase(task.configuration.Identity()));
        link_.Observe(*plan_.space()->Find(task.configuration), {Observation::Kind::kUnknown});
        return true;
      });
      stop_reason_ = RuleThatStops();
    }
    if (stop_reason_ == StopReason::kNone) {
      QueueLeaderRetiming();
      const uint32_t every = settings_.search().drift_every_trials();
      if (plan_.baseline() && !baseline_failed_ && every > 0 &&
          std::cmp_greater_equal(trials_since_drift_, every)) {
        trials_since_drift_ = 0;
        queue_.push_back({.configuration = *plan_.baseline(), .purpose = v1::PURPOSE_DRIFT});
      }
      return;
    }
    const bool awaits_winners = only_checks() && !winners_to_check_;
    if (running_ > 0 || !queue_.empty() || link_.proposing() || awaits_winners) return;
    if (StoredVerdictHolds()) {
      verdict_ = stored_verdict_;
      phase_ = Phase::kDone;
    } else {
      BeginConfirmation();
    }
  }
  if (phase_ == Phase::kConfirm && !confirmation_->Next()) {
    new_verdict_ = verdict_ = confirmation_->Result();
    phase_ = Phase::kDone;
  }
}

bool CaseSearch::StoredVerdictHolds() const {
  if (!stored_verdict_ || stored_verdict_->finished_unix_us() < ledger_.last_trial_unix_us()) {
    return false;
  }
  const CaseLedger::Entry* winner = ledger_.Find(FromWire(stored_verdict_->winner()));
  if (winner == nullptr || !MayBeAnswer(winner->standing)) return false;
  std::optional<Values> baseline;
  std::set<std::string> finalists;
  for (const v1::Verdict::Finalist& finalist : stored_verdict_->finalists()) {
    if (finalist.baseline()) baseline = FromWire(finalist.configuration());
    finalists.insert(FromWire(finalist.configuration()).Identity());
  }
  return (baseline == plan_.baseline() || baseline_failed_) &&
         std::ranges::all_of(winners_to_check_.value_or(std::vector<Values>()),
                             [&](const Values& one) { return finalists.contains(one.Identity()); });
}

Confirmation::Options CaseSearch::ConfirmationOptions() const {
  return {.finalists = settings_.confirmation().finalists(),
          .rounds = static_cast<int>(settings_.confirmation().rounds()),
          .tolerance = settings_.confirmation().tolerance(),
          .times_all = only_checks(),
          .has_worker = settings_.has_worker(),
          .baseline = baseline_failed_ ? std::nullopt : plan_.baseline(),
          .has_reference = settings_.has_reference() && reference_faults_ < kAttempts,
          .seed = options_.seed};
}

void CaseSearch::BeginConfirmation() {
  // Else a configuration that takes its runner down would restart the confirmation for ever.
  const auto gave_up = [](const CaseLedger::Entry& entry) {
    return entry.faults >= kAttempts && entry.last_fault == v1::OUTCOME_RUNNER_LOST;
  };
  Confirmation::Options options = ConfirmationOptions();
  if (options.baseline) {
    const CaseLedger::Entry& baseline = *ledger_.Find(*options.baseline);
    options.baseline_may_win = !baseline.standing.failed_check();
    if (gave_up(baseline)) options.baseline.reset();
  }
  std::vector<Confirmation::Candidate> candidates;
  if (winners_to_check_) {
    for (const Values& winner : *winners_to_check_) {
      const CaseLedger::Entry* known = ledger_.Find(winner);
      if (known != nullptr && (known->is_baseline || gave_up(*known))) continue;
      candidates.push_back({winner});
    }
    options.finalists = candidates.size();
  } else {
    for (const CaseLedger::Entry* entry : ledger_.Ranked()) {
      if (entry->is_baseline || gave_up(*entry)) continue;
      candidates.push_back({entry->configuration, TimeOf(entry->standing)});
    }
  }
  confirmation_.emplace(std::move(candidates), std::move(options));
  if (hurried_) confirmation_->Hurry();
  confirming_on_.clear();
  phase_ = Phase::kConfirm;
}

}  // namespace tuner
