// What the trials under one key have shown so far. A resumed search rebuilds it from the store.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "search/confirmation/device_speeds.h"
#include "search/confirmation/effects.h"
#include "search/strategies/strategy.h"
#include "tuner/study/case_plan.h"

namespace tuner {

class CaseLedger {
 public:
  struct Entry {
    Values configuration;
    // None for a baseline outside the space.
    std::optional<Point> point;
    bool is_baseline = false;
    // Its times are those that the first device would have measured.
    v1::Standing standing;
    // The standing's timings as they were measured: the device's name and the time.
    std::vector<std::pair<std::string, double>> measured;
    // How its first measurement ended, once it has.
    std::optional<v1::Outcome> first_outcome;
    // Attempts in a row that ended in a fault that may be ours, and the last such fault.
    int faults = 0;
    v1::Outcome last_fault = v1::OUTCOME_UNSPECIFIED;
    // If it was cut short, what it takes at least.
    double lower_bound_us = 0;
    // Breaks ties for the one that came first.
    size_t arrival = 0;

    Observation ToObservation() const;
    bool lost_its_timings() const {
      return standing.outcome() == v1::OUTCOME_OK && standing.timings().empty();
    }
  };

  explicit CaseLedger(const CasePlan& plan) : plan_(plan), common_(plan.baseline()) {}

  // Takes trials oldest first. Gives the trial's entry, or null for the reference and for a
  // configuration that is neither in today's space nor the baseline.
  const Entry* Add(const v1::Trial& trial);

  const Entry* Find(const Values& configuration) const;
  const std::map<std::string, Entry>& entries() const { return entries_; }
  // Those that may be answers, fastest first.
  std::vector<const Entry*> Ranked() const;
  const Entry* Leader() const;
  // The fastest that was checked and timed twice.
  const Entry* TrustedBest() const;
  std::optional<double> BaselineTime() const;
  // Of every configuration that was judged.
  std::vector<Timed> Timings() const;
  // Those that were cut short, with a bound of at most `time_us`.
  std::vector<const Entry*> CutAtOrBelow(double time_us) const;

  // What is timed on every device to compare them: the baseline, or else the first that worked.
  // Null while there is none, and once it has failed.
  const Entry* Common() const;
  const DeviceSpeeds& speeds() const { return speeds_; }
  // The entries whose times have changed with the devices' speeds since the last call.
  std::set<const Entry*> TakeRescaled() { return std::exchange(rescaled_, {}); }

  // Configurations whose first measurement has ended, in all and by outcome.
  int spent() const { return spent_; }
  const std::map<v1::Outcome, int>& outcomes() const { return outcomes_; }
  // Of the timings so far. Empty if there is none.
  const std::string& timing_method() const { return timing_method_; }
  // Since the best last improved by more than the tolerance.
  int trials_since_gain() const { return trials_since_gain_; }
  // When a search or a `try` last added something that a verdict would have to weigh.
  int64_t last_trial_unix_us() const { return last_trial_unix_us_; }

 private:
  struct Place {
    double time_us;
    size_t arrival;
    const Entry* entry;
    auto operator<=>(const Place&) const = default;
  };

  Entry* FindOrAdd(const Values& configuration);
  void Update(Entry& entry, const v1::Trial& trial);
  void AddTiming(Entry& entry, const v1::Trial& trial);
  // Brings its times and its rank up to date with the devices' speeds.
  void Rescale(Entry& entry);

  const CasePlan& plan_;
  // By identity.
  std::map<std::string, Entry> entries_;
  std::optional<Values> common_;
  DeviceSpeeds speeds_;
  std::set<const Entry*> rescaled_;
  std::set<Place> ranking_;
  std::set<Place> cuts_;
  int spent_ = 0;
  std::map<v1::Outcome, int> outcomes_;
  int trials_since_gain_ = 0;
  double leader_at_gain_us_ = std::numeric_limits<double>::infinity();
  std::string timing_method_;
  int64_t last_trial_unix_us_ = 0;
};

}  // namespace tuner
