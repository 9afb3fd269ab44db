#include "common/records/standing.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/records/outcome.h"

namespace tuner {
namespace {

constexpr int kTimingsKept = 15;

void AddTiming(const v1::Trial& trial, v1::Standing& standing) {
  auto& timings = *standing.mutable_timings();
  v1::Standing::Timing& added = *timings.Add();
  added.set_time_us(trial.time_us());
  added.set_finished_unix_us(trial.finished_unix_us());
  std::sort(timings.pointer_begin(), timings.pointer_end(), [](const auto* a, const auto* b) {
    return std::pair(a->finished_unix_us(), a->time_us()) <
           std::pair(b->finished_unix_us(), b->time_us());
  });
  if (timings.size() > kTimingsKept) timings.erase(timings.begin());
}

void DropVoidTimings(const v1::Trial& trial, v1::Standing& standing) {
  if (trial.voids_earlier_timings()) {
    standing.set_timings_since_unix_us(
        std::max(standing.timings_since_unix_us(), trial.finished_unix_us()));
  }
  auto& timings = *standing.mutable_timings();
  while (!timings.empty() && timings[0].finished_unix_us() < standing.timings_since_unix_us()) {
    timings.erase(timings.begin());
  }
}

}  // namespace

bool AffectsStanding(const v1::Trial& trial) {
  return trial.purpose() != v1::PURPOSE_REFERENCE &&
         (JudgesConfiguration(trial.outcome()) || trial.voids_earlier_timings());
}

void AddToStanding(const v1::Trial& trial, v1::Standing& standing) {
  if (standing.configuration().empty()) *standing.mutable_configuration() = trial.configuration();
  if (trial.checked()) standing.set_checked(true);
  if (trial.outcome() == v1::OUTCOME_WRONG_RESULT) standing.set_failed_check(true);
  if (trial.outcome() == v1::OUTCOME_OK && IsUsableTime(trial.time_us())) {
    AddTiming(trial, standing);
  }
  DropVoidTimings(trial, standing);
  if (!JudgesConfiguration(trial.outcome())) return;
  if (std::pair(trial.finished_unix_us(), trial.outcome()) >
      std::pair(standing.outcome_unix_us(), standing.outcome())) {
    standing.set_outcome(trial.outcome());
    standing.set_outcome_unix_us(trial.finished_unix_us());
  }
}

bool MayBeAnswer(const v1::Standing& standing) {
  return standing.outcome() == v1::OUTCOME_OK && !standing.failed_check() &&
         !standing.timings().empty();
}

double TimeOf(const v1::Standing& standing) {
  std::vector<double> times;
  for (const auto& timing : standing.timings()) times.push_back(timing.time_us());
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace tuner
