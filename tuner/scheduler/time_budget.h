// How long a search still needs, and keeping it to `budget.seconds`.
#pragma once

#include <optional>
#include <vector>

#include "tuner/scheduler/case_search.h"

namespace tuner {

// Times are seconds since the search began. `devices` counts those that are usable.
class TimeBudget {
 public:
  explicit TimeBudget(const v1::Budget& budget) : budget_(budget) {}

  // Each device model has a total of trials of its own.
  void AddModel() { ++models_; }
  // The case outlives this.
  void AddCase(CaseSearch& search) { cases_.push_back(&search); }
  void NoteTrial(CaseSearch& search, const v1::Trial& trial, const v1::JobResult& result,
                 double now);

  // Stops the cases in time for their confirmations.
  void Enforce(double now, size_t devices);
  // Nothing while too little has run to tell.
  std::optional<double> SecondsLeft(double now, size_t devices) const;

 private:
  double ConfirmationSecondsLeft(size_t devices) const;
  double TrialsLeft() const;

  const v1::Budget& budget_;
  std::vector<CaseSearch*> cases_;
  int models_ = 0;
  int trials_this_run_ = 0;
  std::optional<double> first_trial_at_;
};

}  // namespace tuner
