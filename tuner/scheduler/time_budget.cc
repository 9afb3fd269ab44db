#include "tuner/scheduler/time_budget.h"

#include <algorithm>

#include "common/records/standing.h"

namespace tuner {
namespace {

// The search proper keeps this share of `budget.seconds`, however long confirming will take.
constexpr double kLeastShareOfSearch = 0.4;
// What a job costs beyond its steps.
constexpr double kJobOverheadSeconds = 0.02;

}  // namespace

void TimeBudget::NoteTrial(CaseSearch& search, const v1::Trial& trial, const v1::JobResult& result,
                           double now) {
  if (!first_trial_at_) first_trial_at_ = now;
  trials_this_run_ += trial.purpose() == v1::PURPOSE_SEARCH;
  if (!IsUsableTime(trial.time_us())) return;
  const bool has_worker = search.plan().study().settings.has_worker();
  double seconds = kJobOverheadSeconds;
  for (const v1::StepResult& step : result.steps()) {
    const bool is_cached_later = step.name() == "build" || (step.name() == "prepare" && has_worker);
    if (!is_cached_later) seconds += step.seconds();
  }
  search.NoteRunSeconds(seconds);
}

// Cases confirm side by side, each on one device.
double TimeBudget::ConfirmationSecondsLeft(size_t devices) const {
  double sum = 0;
  double longest = 0;
  for (const CaseSearch* search : cases_) {
    const double seconds = search->ConfirmationSecondsLeft();
    sum += seconds;
    longest = std::max(longest, seconds);
  }
  return std::max(longest, sum / static_cast<double>(std::max<size_t>(devices, 1)));
}

double TimeBudget::TrialsLeft() const {
  double left = 0;
  double spent = 0;
  for (const CaseSearch* search : cases_) {
    if (search->only_checks()) continue;
    spent += search->ledger().spent();
    if (search->searching()) left += std::max(0, search->most_trials() - search->ledger().spent());
  }
  if (!budget_.has_total_trials()) return left;
  return std::clamp(1.0 * models_ * budget_.total_trials() - spent, 0.0, left);
}

void TimeBudget::Enforce(double now, size_t devices) {
  if (!budget_.has_seconds()) return;
  const double whole = budget_.seconds();
  const bool stops =
      now >= std::max(kLeastShareOfSearch * whole, whole - ConfirmationSecondsLeft(devices));
  for (CaseSearch* search : cases_) {
    if (stops) search->StopProposing();
    if (now >= whole) search->Hurry();
  }
}

std::optional<double> TimeBudget::SecondsLeft(double now, size_t devices) const {
  if (!first_trial_at_ ||
      (trials_this_run_ < 2 && std::ranges::any_of(cases_, &CaseSearch::searching)))
    return std::nullopt;
  const double each = (now - *first_trial_at_) / std::max(trials_this_run_ - 1, 1);
  const double confirming = ConfirmationSecondsLeft(devices);
  const double by_trials = TrialsLeft() * each + confirming;
  if (!budget_.has_seconds()) return by_trials;
  return std::clamp(budget_.seconds() - now, confirming, by_trials);
}

}  // namespace tuner
