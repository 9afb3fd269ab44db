#include "tuner/scheduler/taken_devices.h"

#include "common/records/standing.h"
#include "common/values/wire.h"

namespace tuner {

void TakenDevices::NoteTrial(const Fleet::Device& device, CaseSearch& search,
                             const v1::Trial& trial, EventLoop::Seconds now) {
  if (!IsUsableTime(trial.time_us()) || device.description.kind() == "cpu" ||
      trial.purpose() == v1::PURPOSE_REFERENCE)
    return;
  std::deque<Timing>& recent = recent_[&device];
  recent.push_back({now, &search, trial});
  while (recent.front().ended < device.free_at) recent.pop_front();
}

absl::Status TakenDevices::Take(const Fleet::Device& device, const Recorder& recorder) {
  taken_.insert(&device);
  std::set<std::pair<const CaseSearch*, std::string>> voided;
  for (const auto& [ended, search, trial] : std::exchange(recent_[&device], {})) {
    if (ended < device.free_at ||
        !voided.emplace(search, FromWire(trial.configuration()).Identity()).second)
      continue;
    const v1::Trial voiding =
        Recorder::VoidingOf(trial, "someone else used the device, so the earlier timings are void");
    RETURN_IF_ERROR(recorder.Store(voiding, {}, false));
    search->MeasureAgain(voiding);
  }
  return absl::OkStatus();
}

}  // namespace tuner
