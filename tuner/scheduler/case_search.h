// The search of one case on one device model, from its baseline to its verdict. It decides and
// remembers; it runs nothing, stores nothing and has no clock.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "search/confirmation/confirmation.h"
#include "tuner/scheduler/case_ledger.h"
#include "tuner/scheduler/strategy_link.h"
#include "tuner/scheduler/task.h"

namespace tuner {

enum class StopReason {
  kNone,
  kTrials,
  kSeconds,
  kTarget,
  kNoGain,
  kExhausted,
  kConverged,
  kSettled,
  kRegressionOnly,
};

struct SearchOptions {
  v1::Budget budget;
  std::string strategy;
  uint64_t seed = 0;
  bool keep_no_slower = false;
  // Learn from the study's other cases, devices and revisions.
  bool warm_start = true;
  // A case may stop before its budget is spent, once more trials are unlikely to gain anything.
  bool may_settle = false;
  // Stored trials that ended so are run again, past the build cache.
  std::set<v1::Outcome> retry;
  // PURPOSE_RECHECK or PURPOSE_CONFIRM searches nothing, and only confirms `entrants` anew.
  v1::Purpose purpose = v1::PURPOSE_SEARCH;
  // By device model and then by the case's identity, the configurations that run beside its
  // baseline. Other models and cases are left alone.
  std::map<std::string, std::map<std::string, std::vector<Values>>> entrants;
  // Set for the search of `tuner judge --tune`: the limits that the original set, if it has.
  std::optional<MetricLimits> round_limits;
  // How long remote runners get to return once none is left.
  double wait_seconds = 60;
  std::vector<std::string> command_line;
};

class CaseSearch {
 public:
  using Notify = std::function<void(const std::string&)>;

  // What else follows from a trial.
  struct Consequence {
    // It was the last of three attempts: record that the configuration is set aside.
    bool set_aside = false;
    // The baseline failed. The case goes on without one.
    bool baseline_failed = false;
  };

  CaseSearch(const CasePlan& plan, StrategyLink link, const SearchOptions& options, Notify notify);

  // Call Recall with each stored trial of the key, oldest first, and then Start.
  void Recall(const v1::Trial& trial) { TellFacts(ledger_.Add(trial), trial); }
  void Start(std::optional<v1::Verdict> stored_verdict);
  // After Start: measures a legal configuration before any proposal, if it is new and the search
  // goes on.
  void StartWith(const Values& configuration);

  // Work for an idle device, named by DeviceName. Each task that is given out must come back
  // through Complete.
  std::optional<Task> NextTask(const std::string& device);
  // The task with the limits that hold on this device.
  Task WithLimits(Task task, const std::string& device) const;
  // For spare cores while nothing may run yet: a queued task, to be built only.
  std::optional<Task> NextBuildAhead();
  // For a task that was only built, or was called off.
  void TakeBack(Task task);
  Consequence Complete(const Task& task, const v1::Trial& trial);
  void LoseDevice(const std::string& device);
  // A task that shows whether a device works, and how fast; none if no configuration is known to.
  std::optional<Task> TestDevice(const std::string& device);
  // It crashed on a device that has since proved broken, so it gets another chance, once.
  void RetryAfterDeviceFault(const Values& configuration);

  // Takes a record that voids a configuration's timings, and measures that again.
  void MeasureAgain(const v1::Trial& voiding);

  // When there is no task but this is true, the Proposer may find one.
  bool WantsProposal() const;
  void EndProposal(const Decision& decision);
  StrategyLink& link() { return link_; }
  const StrategyLink& link() const { return link_; }
  // Tells the strategy what a job took, before Complete or TakeBack.
  void NoteCost(const Task& task, const v1::JobResult& result);
  // The trials that all cases share have been begun.
  void SpendLastTrial();

  // First no new configuration is tried, and then the confirmation is cut to the least.
  void StopProposing();
  void Hurry();
  // Whether the proposals that are still running are no longer wanted.
  bool has_enough() const;
  // What a run takes once it is built, and so about how long the confirmation will take.
  void NoteRunSeconds(double seconds);
  double ConfirmationSecondsLeft() const;
  // Whether it searches nothing, as a regression case does, and so waits for CheckWinners: the
  // configurations to run beside its baseline.
  bool only_checks() const;
  void CheckWinners(const std::vector<Values>& winners);
  // Those of them that have failed on this case.
  std::vector<Values> FailedWinners() const;
  // A verdict that has not been stored yet, once.
  std::optional<v1::Verdict> TakeNewVerdict() { return std::exchange(new_verdict_, {}); }

  const CasePlan& plan() const { return plan_; }
  const CaseLedger& ledger() const { return ledger_; }
  bool awaits_baseline() const { return phase_ == Phase::kBaseline; }
  bool searching() const { return phase_ <= Phase::kSearch; }
  bool confirming() const { return phase_ == Phase::kConfirm; }
  bool baseline_failed() const { return baseline_failed_; }
  bool done() const { return phase_ == Phase::kDone; }
  StopReason stop_reason() const { return stop_reason_; }
  const std::optional<v1::Verdict>& verdict() const { return verdict_; }
  // The most configurations that it can come to measure.
  int most_trials() const;
  // Configurations that are measured or on their way.
  int begun() const { return ledger_.spent() + unspent_; }

 private:
  enum class Phase { kBaseline, kSearch, kConfirm, kDone };

  void Advance();
  StopReason RuleThatStops() const;
  void QueueFirstMeasurement(Task task);
  void QueueLeaderRetiming();
  void RetryTooSlowNearBest();
  void WatchDrift(const v1::Trial& trial);
  void BeginConfirmation();
  bool StoredVerdictHolds() const;
  Confirmation::Options ConfirmationOptions() const;
  bool NeedsComparing(const std::string& device) const;
  void TellFacts(const CaseLedger::Entry* entry, const v1::Trial& trial);
  void TellStrategy(const CaseLedger::Entry& entry);

  const CasePlan& plan_;
  const v1::Study& settings_;
  const SearchOptions& options_;
  Notify notify_;
  CaseLedger ledger_;
  StrategyLink link_;
  Phase phase_ = Phase::kSearch;
  StopReason stop_reason_ = StopReason::kNone;
  bool total_is_spent_ = false;
  bool time_is_up_ = false;
  bool hurried_ = false;
  bool baseline_failed_ = false;
  std::deque<double> run_seconds_;

  std::deque<Task> queue_;
  int running_ = 0;
  // The identities of first measurements that are queued or running, and how many are new.
  std::set<std::string> open_;
  int unspent_ = 0;
  // The identities of leaders whose second timing has been asked for.
  std::set<std::string> retimed_;
  int reference_faults_ = 0;
  int trials_since_drift_ = 0;
  // By device, the baseline's time that drift is measured from.
  std::map<std::string, double> settled_baseline_us_;
  // The devices on which a test is running.
  std::set<std::string> being_tested_;
  std::set<std::string> retried_after_fault_;

  std::optional<std::vector<Values>> winners_to_check_;
  std::vector<Values> known_wrong_winners_;
  std::optional<Confirmation> confirmation_;
  // Confirmation stays on one device.
  std::string confirming_on_;
  std::optional<v1::Verdict> stored_verdict_;
  std::optional<v1::Verdict> verdict_;
  std::optional<v1::Verdict> new_verdict_;
};

}  // namespace tuner
