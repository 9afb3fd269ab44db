#include "tuner/scheduler/device_watch.h"

#include "common/records/outcome.h"

namespace tuner {

std::optional<std::pair<CaseSearch*, Task>> DeviceWatch::NextTest(const std::string& device) {
  const auto found = suspects_.find(device);
  if (found == suspects_.end() || std::exchange(found->second.being_tested, true))
    return std::nullopt;
  CaseSearch* search = found->second.crashed.front().first;
  if (const std::optional<Task> test = search->TestDevice(device)) return std::pair(search, *test);
  suspects_.erase(found);
  return std::nullopt;
}

bool DeviceWatch::Review(const std::string& device, CaseSearch& search, const Task& task,
                         v1::JobResult& result) {
  if (task.tests_device) return ReviewTest(device, result);
  if (task.purpose == v1::PURPOSE_REFERENCE) return false;
  if (result.outcome() == v1::OUTCOME_RUN_FAILED || result.outcome() == v1::OUTCOME_RUN_TIMEOUT) {
    suspects_[device].crashed.emplace_back(&search, task.configuration);
  } else if (result.outcome() == v1::OUTCOME_WRONG_RESULT && IsSuspect(device)) {
    // It was already on its way when the crash came, and a wrong result is never forgiven.
    result.set_outcome(v1::OUTCOME_PROFILER_FAILED);
    result.set_reason("on a device that had just crashed: " + result.reason());
  }
  return false;
}

bool DeviceWatch::ReviewTest(const std::string& device, v1::JobResult& result) {
  const v1::Outcome outcome = result.outcome();
  if (outcome == v1::OUTCOME_OK) suspects_.erase(device);
  const auto suspect = suspects_.find(device);
  if (suspect != suspects_.end()) suspect->second.being_tested = false;
  // The fleet deals with the last two, which concern the whole runner.
  if (outcome == v1::OUTCOME_OK || outcome == v1::OUTCOME_RUNNER_LOST ||
      outcome == v1::OUTCOME_HOST_FAULT) {
    return false;
  }
  result.set_outcome(v1::OUTCOME_HOST_FAULT);
  result.set_reason(fmt::format("a configuration that works ended as {} on this device: {}",
                                NameOf(outcome), result.reason()));
  if (suspect == suspects_.end()) return true;
  for (const auto& [search, configuration] : suspect->second.crashed)
    search->RetryAfterDeviceFault(configuration);
  return true;
}

}  // namespace tuner
