#include "tuner/scheduler/case_ledger.h"

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/scheduler/task.h"
#include "tuner/study/settings.h"

namespace tuner {

Observation CaseLedger::Entry::ToObservation() const {
  if (MayBeAnswer(standing)) return {Observation::Kind::kTimed, TimeOf(standing)};
  if (standing.outcome() == v1::OUTCOME_UNSPECIFIED || lost_its_timings())
    return {Observation::Kind::kUnknown};
  if (standing.outcome() == v1::OUTCOME_TOO_SLOW && !standing.failed_check()) {
    return {Observation::Kind::kLowerBound, lower_bound_us};
  }
  return {Observation::Kind::kFailed};
}

CaseLedger::Entry* CaseLedger::FindOrAdd(const Values& configuration) {
  std::string identity = configuration.Identity();
  if (const auto found = entries_.find(identity); found != entries_.end()) return &found->second;
  Entry entry{.configuration = configuration,
              .point = plan_.space()->Find(configuration),
              .is_baseline = configuration == plan_.baseline(),
              .arrival = entries_.size()};
  if (!entry.point && !entry.is_baseline) return nullptr;
  return &entries_.emplace(std::move(identity), std::move(entry)).first->second;
}

const CaseLedger::Entry* CaseLedger::Add(const v1::Trial& trial) {
  if (trial.purpose() == v1::PURPOSE_REFERENCE) return nullptr;
  Entry* entry = FindOrAdd(FromWire(trial.configuration()));
  if (entry == nullptr) return entry;
  if (trial.outcome() == v1::OUTCOME_HOST_FAULT) {
    if (trial.voids_earlier_timings()) Update(*entry, trial);
    return entry;
  }
  if (IsRetried(trial.outcome())) {
    if (trial.purpose() != v1::PURPOSE_TRY) ++entry->faults;
    entry->last_fault = trial.outcome();
    return entry;
  }
  Update(*entry, trial);
  if (trial.purpose() == v1::PURPOSE_SEARCH || trial.purpose() == v1::PURPOSE_TRY) {
    last_trial_unix_us_ = trial.finished_unix_us();
  }
  // A leader that was only lucky must not hide later gains.
  if (Leader() != nullptr)
    leader_at_gain_us_ = std::max(leader_at_gain_us_, TimeOf(Leader()->standing));
  if (trial.purpose() != v1::PURPOSE_SEARCH) return entry;
  if (entry->first_outcome) {
    --outcomes_[*entry->first_outcome];
  } else {
    ++spent_;
    ++trials_since_gain_;
  }
  entry->first_outcome = trial.outcome();
  ++outcomes_[trial.outcome()];
  if (Leader() == entry &&
      TimeOf(entry->standing) * (1 + plan_.study().settings.confirmation().tolerance()) <
          leader_at_gain_us_) {
    trials_since_gain_ = 0;
    leader_at_gain_us_ = TimeOf(entry->standing);
  }
  return entry;
}

void CaseLedger::Update(Entry& entry, const v1::Trial& trial) {
  entry.faults = 0;
  if (!AffectsStanding(trial)) return;
  if (MayBeAnswer(entry.standing)) ranking_.erase({TimeOf(entry.standing), entry.arrival, &entry});
  cuts_.erase({entry.lower_bound_us, entry.arrival, &entry});
  AddToStanding(trial, entry.standing);
  if (MayBeAnswer(entry.standing)) ranking_.insert({TimeOf(entry.standing), entry.arrival, &entry});
  if (trial.outcome() == v1::OUTCOME_TOO_SLOW) {
    entry.lower_bound_us = trial.time_us();
    cuts_.insert({entry.lower_bound_us, entry.arrival, &entry});
  }
  if (trial.outcome() == v1::OUTCOME_OK && IsUsableTime(trial.time_us())) AddTiming(entry, trial);
}

void CaseLedger::AddTiming(Entry& entry, const v1::Trial& trial) {
  const std::string device = DeviceName(trial.runner(), trial.device_id());
  entry.measured.emplace_back(device, trial.time_us());
  while (std::cmp_greater(entry.measured.size(), entry.standing.timings_size())) {
    entry.measured.erase(entry.measured.begin());
  }
  // Older trials name no timer.
  if (timing_method_.empty() || timing_method_ == TimingMethodOf(plan_.study().settings.measure()))
    timing_method_ = trial.timing_method();
  // The baseline may have failed on this case.
  if (!common_ || (speeds_.empty() && Find(*common_) != nullptr &&
                   Find(*common_)->first_outcome.value_or(v1::OUTCOME_OK) != v1::OUTCOME_OK))
    common_ = entry.configuration;
  const bool is_common = entry.configuration == *common_;
  if (is_common) speeds_.Add(device, trial.time_us());
  if (!speeds_.several()) return;
  if (!is_common) return Rescale(entry);
  for (auto& [identity, each] : entries_) Rescale(each);
}

void CaseLedger::Rescale(Entry& entry) {
  if (!MayBeAnswer(entry.standing)) return;
  const double before_us = TimeOf(entry.standing);
  for (int i = 0; i < entry.standing.timings_size(); ++i) {
    const auto& [device, time_us] = entry.measured[i];
    entry.standing.mutable_timings(i)->set_time_us(time_us / speeds_.Slowness(device));
  }
  if (TimeOf(entry.standing) == before_us) return;
  ranking_.erase({before_us, entry.arrival, &entry});
  ranking_.insert({TimeOf(entry.standing), entry.arrival, &entry});
  rescaled_.insert(&entry);
}

const CaseLedger::Entry* CaseLedger::Common() const {
  const Entry* common = common_ ? Find(*common_) : nullptr;
  return common != nullptr && MayBeAnswer(common->standing) ? common : nullptr;
}

const CaseLedger::Entry* CaseLedger::Find(const Values& configuration) const {
  const auto found = entries_.find(configuration.Identity());
  return found == entries_.end() ? nullptr : &found->second;
}

std::vector<const CaseLedger::Entry*> CaseLedger::Ranked() const {
  std::vector<const Entry*> ranked;
  ranked.reserve(ranking_.size());
  for (const Place& place : ranking_) ranked.push_back(place.entry);
  return ranked;
}

const CaseLedger::Entry* CaseLedger::Leader() const {
  return ranking_.empty() ? nullptr : ranking_.begin()->entry;
}

const CaseLedger::Entry* CaseLedger::TrustedBest() const {
  if (plan_.study().settings.check().skip()) return nullptr;
  for (const Place& place : ranking_) {
    const v1::Standing& standing = place.entry->standing;
    if (standing.checked() && standing.timings_size() >= 2) return place.entry;
  }
  return nullptr;
}

std::vector<Timed> CaseLedger::Timings() const {
  std::vector<Timed> all;
  for (const auto& [identity, entry] : entries_) {
    if (entry.standing.outcome() == v1::OUTCOME_UNSPECIFIED) continue;
    Timed& timed = all.emplace_back(Timed{entry.configuration});
    if (entry.standing.outcome() == v1::OUTCOME_TOO_SLOW) timed.times_us = {entry.lower_bound_us};
    if (!MayBeAnswer(entry.standing)) continue;
    for (const auto& timing : entry.standing.timings()) timed.times_us.push_back(timing.time_us());
  }
  return all;
}

std::optional<double> CaseLedger::BaselineTime() const {
  const Entry* baseline = plan_.baseline() ? Find(*plan_.baseline()) : nullptr;
  if (baseline == nullptr || baseline->standing.timings().empty()) return std::nullopt;
  return TimeOf(baseline->standing);
}

std::vector<const CaseLedger::Entry*> CaseLedger::CutAtOrBelow(double time_us) const {
  std::vector<const Entry*> cut;
  for (const Place& place : cuts_) {
    if (place.time_us > time_us) break;
    cut.push_back(place.entry);
  }
  return cut;
}

}  // namespace tuner
