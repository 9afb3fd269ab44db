#include "tuner/fleet/fleet.h"

#include <absl/strings/str_join.h>

#include <algorithm>

namespace tuner {
namespace {

using Seconds = std::chrono::duration<double>;

// A lost runner is cheap to ask again. One with a host fault answers, and then wastes a job.
constexpr Seconds kShortestPause(0.5);
constexpr Seconds kLongestPause(30);
// Asking again runs the drivers' tools.
constexpr Seconds kPauseWithoutDevice(5);
constexpr uint32_t kMostJobsAtOnce = 64;

}  // namespace

Fleet::Fleet(EventLoop& loop, const Runners& runners, const Study& study, Listener& listener,
             Seconds wait)
    : loop_(loop), study_(study), listener_(listener), wait_(wait), notices_(runners.notices) {
  for (const auto& client : runners.clients) members_.push_back({.client = client.get()});
}

void Fleet::Start() {
  for (Member& member : members_) Join(member);
}

RunnerClient::EventSink Fleet::NoticeSink() {
  return [this](const v1::JobEvent& event) {
    if (event.has_notice()) loop_.Post([this, text = event.notice()] { listener_.OnNotice(text); });
  };
}

void Fleet::Join(Member& member) {
  if (cancelled_) return;
  member.state = Member::kJoining;
  const auto greet = [this, &runner = *member.client]() -> absl::StatusOr<Greeting> {
    Greeting greeting;
    ASSIGN_OR_RETURN(const v1::DescribeReply reply, runner.Describe());
    greeting.offer = ChooseDevices(runner.name(), reply, study_.settings.device_kind());
    if (!greeting.offer.status.ok()) return greeting;
    ASSIGN_OR_RETURN(greeting.toolchain,
                     AskToolchain(runner, greeting.offer.devices[0], study_, NoticeSink()));
    return greeting;
  };
  loop_.InBackground([this, &member, greet] {
    return [this, &member, greeting = greet()] { Admit(member, greeting); };
  });
}

void Fleet::Admit(Member& member, const absl::StatusOr<Greeting>& greeting) {
  if (cancelled_) return;
  if (absl::IsUnavailable(greeting.status())) return Rest(member, MessageOf(greeting.status()));
  if (!greeting.ok()) return listener_.OnFailure(greeting.status());
  if (!greeting->offer.status.ok()) {
    member.pause = std::max(member.pause, kPauseWithoutDevice);
    return Rest(member, MessageOf(greeting->offer.status));
  }
  for (const std::string& notice : greeting->offer.notices) {
    if (notices_.insert(notice).second) listener_.OnNotice(notice);
  }
  member.state = Member::kLeftOut;
  for (const v1::Device& description : greeting->offer.devices) {
    const auto known = std::ranges::find_if(devices_, [&](const Device& device) {
      return device.runner == member.client && device.description.id() == description.id();
    });
    Device& device = known != devices_.end() ? *known : devices_.emplace_back();
    device.runner = member.client;
    device.description = description;
    device.toolchain = greeting->toolchain;
    const absl::Status status = listener_.OnDevice(device);
    if (!status.ok() && !absl::IsFailedPrecondition(status)) return listener_.OnFailure(status);
    device.usable = status.ok();
    if (status.ok()) {
      member.state = Member::kReady;
    } else if (std::exchange(member.trouble, MessageOf(status)) != MessageOf(status)) {
      listener_.OnNotice(member.trouble);
    }
  }
  GiveUpIfNoneLeft();
  listener_.OnChange();
}

void Fleet::Rest(Member& member, const std::string& trouble) {
  if (member.state == Member::kResting || cancelled_) return;
  const bool is_news = std::exchange(member.trouble, trouble).empty();
  member.state = member.client->is_local() ? Member::kLeftOut : Member::kResting;
  for (Device& device : devices_) {
    if (device.runner == member.client && std::exchange(device.usable, false)) {
      listener_.OnDeviceLost(device);
    }
  }
  if (member.state == Member::kResting) {
    if (is_news) listener_.OnNotice(trouble.substr(0, trouble.find('\n')));
    loop_.After(std::max(member.pause, kShortestPause), [this, &member] { Join(member); });
  }
  GiveUpIfNoneLeft();
}

void Fleet::GiveUpIfNoneLeft() {
  const auto count = [&](auto state) {
    return std::ranges::count(members_, state, &Member::state);
  };
  if (cancelled_ || count(Member::kReady) > 0 || count(Member::kJoining) > 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (count(Member::kResting) > 0 && !stalled_since_) {
    stalled_since_ = now;
    listener_.OnNotice(fmt::format("no runner is left; waiting up to {} s", wait_.count()));
    loop_.After(wait_, [this] { GiveUpIfNoneLeft(); });
  }
  if (count(Member::kResting) > 0 && now - *stalled_since_ < wait_) return;
  std::vector<std::string> troubles;
  troubles.reserve(members_.size());
  for (const Member& member : members_) troubles.push_back(member.trouble);
  listener_.OnFailure(
      absl::UnavailableError("no runner is left: " + absl::StrJoin(troubles, "\n")));
}

std::vector<Fleet::Device*> Fleet::IdleDevices() {
  std::vector<Device*> idle;
  for (uint32_t load = 0; load < kMostJobsAtOnce && !cancelled_; ++load) {
    for (Device& device : devices_) {
      const uint32_t room = std::max(device.description.jobs_at_once(), 1U);
      if (device.usable && device.jobs <= load && load < room) idle.push_back(&device);
    }
  }
  return idle;
}

void Fleet::Run(Device& device, Work work, std::function<void(JobReport)> done) {
  ++device.jobs;
  work.job.set_device_id(device.description.id());
  Member& member = *std::ranges::find(members_, device.runner, &Member::client);
  const auto finish = [this, &device, &member,
                       done = std::move(done)](const absl::StatusOr<JobReport>& report) {
    --device.jobs;
    if (absl::IsCancelled(report.status())) return;
    if (!report.ok()) return listener_.OnFailure(report.status());
    done(*report);
    const v1::Outcome outcome = report->result.outcome();
    if (outcome == v1::OUTCOME_HOST_FAULT) {
      member.pause = std::clamp(2 * member.pause, 4 * kShortestPause, kLongestPause);
      Rest(member, fmt::format("runner {} has a host fault: {}", member.client->name(),
                               ExplainFailure(report->result)));
    } else if (outcome == v1::OUTCOME_RUNNER_LOST) {
      Rest(member,
           fmt::format("runner {} was lost: {}", member.client->name(), report->result.reason()));
    } else if (member.state == Member::kReady) {
      stalled_since_.reset();
      member.pause = {};
      member.trouble.clear();
    }
    listener_.OnChange();
  };
  loop_.InBackground([this, &runner = *device.runner, work = std::move(work), finish] {
    return [finish, report = runner.Run(work, study_.source, NoticeSink())] { finish(report); };
  });
}

void Fleet::Cancel() {
  cancelled_ = true;
  for (const Member& member : members_) member.client->Cancel();
}

}  // namespace tuner
