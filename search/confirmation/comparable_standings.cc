#include "search/confirmation/comparable_standings.h"

#include <algorithm>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"

namespace tuner {

void ComparableStandings::Add(const v1::Trial& trial) {
  if (!AffectsStanding(trial)) return;
  Entry& entry = entries_[FromWire(trial.configuration()).Identity()];
  AddToStanding(trial, entry.standing);
  if (trial.outcome() != v1::OUTCOME_OK || !IsUsableTime(trial.time_us())) return;
  const std::string device = DeviceName(trial.runner(), trial.device_id());
  entry.devices[trial.finished_unix_us()] = device;
  if (common_ == nullptr) common_ = &entry;
  if (common_ == &entry) speeds_.Add(device, trial.time_us());
}

std::vector<v1::Standing> ComparableStandings::Ranked() const {
  std::vector<v1::Standing> ranked;
  for (const auto& [identity, entry] : entries_) {
    if (!MayBeAnswer(entry.standing)) continue;
    for (auto& timing : *ranked.emplace_back(entry.standing).mutable_timings()) {
      const std::string& device = entry.devices.at(timing.finished_unix_us());
      timing.set_time_us(timing.time_us() / speeds_.Slowness(device));
    }
  }
  std::ranges::stable_sort(
      ranked, {}, [](const v1::Standing& one) { return std::pair(!one.checked(), TimeOf(one)); });
  return ranked;
}

}  // namespace tuner
