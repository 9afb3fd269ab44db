#include <algorithm>

#include "common/records/stamps.h"
#include "common/text/format.h"
#include "tuner/workflows/team.h"

namespace tuner {
namespace {

constexpr size_t kIdDigitsShown = 8;

// By runner and id. Every search calls the runner inside its own process "local".
using DeviceTable = std::map<std::pair<std::string, std::string>, TeamStatus::Device>;

void AddDevicesOf(const v1::Activity& search, DeviceTable& devices) {
  for (const v1::Activity::Device& used : search.devices()) {
    const std::string runner = used.runner() == "local"
                                   ? search.owner().substr(search.owner().rfind('@') + 1)
                                   : used.runner();
    TeamStatus::Device& device = devices
                                     .try_emplace({runner, used.id()}, runner, used.id(),
                                                  used.model(), used.usable() ? "idle" : "unusable")
                                     .first->second;
    if (used.jobs() == 0) continue;
    device.state = "working";
    device.doing.push_back(fmt::format("{} ({}, {})", search.study(), search.owner(),
                                       search.id().substr(0, kIdDigitsShown)));
  }
}

// A runner also knows of idle devices, and of searches that write to other databases.
void AddDevicesOf(const std::string& runner, const v1::DescribeReply& reply, DeviceTable& devices) {
  for (const v1::Device& own : reply.devices()) {
    TeamStatus::Device& device =
        devices.try_emplace({runner, own.id()}, runner, own.id(), own.model()).first->second;
    std::set<std::string> owners;
    for (const v1::DescribeReply::RunningJob& job : reply.jobs()) {
      if (job.device_id() == own.id()) owners.insert(job.owner());
    }
    if (owners.size() > device.doing.size()) device.doing.assign(owners.begin(), owners.end());
    device.state = device.doing.empty() ? "idle" : "working";
    if (own.unusable_reason().empty()) continue;
    device.state = "unusable";
    device.doing.push_back(own.unusable_reason());
  }
}

}  // namespace

absl::StatusOr<TeamStatus> ReadStatus(const Context& context, const RunnerChoice& runners) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  TeamStatus status;
  ASSIGN_OR_RETURN(status.searches, store->ListActivities());
  DeviceTable devices;
  for (const v1::Activity& search : status.searches) {
    if (!search.lost()) AddDevicesOf(search, devices);
  }
  if (!runners.addresses.empty()) {
    ASSIGN_OR_RETURN(const auto replies, DescribeRunners(WithAccess(context, runners)));
    for (const auto& [name, reply] : replies) {
      if (reply.ok()) {
        AddDevicesOf(name, *reply, devices);
      } else {
        status.silent_runners.emplace_back(name, MessageOf(reply.status()));
      }
    }
  }
  for (auto& [place, device] : devices) status.devices.push_back(std::move(device));
  return status;
}

absl::StatusOr<v1::Activity> Cancel(const Context& context, const std::string& which) {
  // A folder's one writer is the search itself.
  const Access access = NamesServer(context.database) ? Access::kWrite : Access::kRead;
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, access));
  ASSIGN_OR_RETURN(std::vector<v1::Activity> searches, store->ListActivities());
  const bool names_study = std::ranges::count(searches, which, &v1::Activity::study) > 0;
  std::erase_if(searches, [&](const v1::Activity& one) {
    return names_study ? one.study() != which : which.empty() || !one.id().starts_with(which);
  });
  if (searches.empty())
    return NotFound("no running search has the id or the study '{}'; see `tuner status`", which);
  if (!std::ranges::all_of(searches, &v1::Activity::lost))
    std::erase_if(searches, std::mem_fn(&v1::Activity::lost));
  if (searches.size() > 1) {
    std::vector<std::string> names;
    names.reserve(searches.size());
    for (const v1::Activity& one : searches)
      names.push_back(fmt::format("{} of {}", one.id().substr(0, kIdDigitsShown), one.owner()));
    return BadInput("'{}' fits several searches; give one's id: {}", which, Listed(names));
  }
  v1::CancelActivityRequest request;
  request.set_id(searches.front().id());
  request.set_cancelled_by(UserAtHost());
  return store->CancelActivity(request);
}

}  // namespace tuner
