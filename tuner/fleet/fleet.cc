#include "tuner/fleet/fleet.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/rpc/token.h"

namespace tuner {
namespace {

using Seconds = std::chrono::duration<double>;

// A lost runner is cheap to ask again. One with a host fault answers, and then wastes a job.
constexpr Seconds kShortestPause(0.5);
constexpr Seconds kLongestPause(30);
// Asking again runs the drivers' tools.
constexpr Seconds kPauseWithoutDevice(5);
constexpr uint32_t kMostJobsAtOnce = 64;
constexpr Seconds kLookInterval(20);
constexpr Seconds kSlurmInterval(2);

Seconds Longer(Seconds pause) { return std::clamp(2 * pause, 4 * kShortestPause, kLongestPause); }

}  // namespace

Fleet::Fleet(EventLoop& loop, const Runners& runners, const Study& study, Listener& listener,
             Seconds wait)
    : loop_(loop),
      study_(study),
      listener_(listener),
      wait_(wait),
      slurm_(runners.slurm.get()),
      expects_runners_(slurm_ != nullptr),
      notices_(runners.notices) {
  for (const auto& client : runners.clients) members_.push_back({.client = client.get()});
}

void Fleet::Start() {
  for (Member& member : members_) Welcome(member);
  if (slurm_ != nullptr) PollSlurm();
}

void Fleet::Welcome(Member& member) {
  Join(member);
  LookAgain(member);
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
  member.state = Member::kLeftOut;
  member.toolchain = greeting->toolchain;
  if (!AdmitDevices(member, *greeting)) return;
  GiveUpIfNoneLeft();
  listener_.OnChange();
}

bool Fleet::AdmitDevices(Member& member, const Greeting& greeting) {
  for (const std::string& notice : greeting.offer.notices) {
    if (notices_.insert(notice).second) listener_.OnNotice(notice);
  }
  for (const v1::Device& description : greeting.offer.devices) {
    const auto known = std::ranges::find_if(devices_, [&](const Device& device) {
      return device.runner == member.client && device.description.id() == description.id() &&
             device.description.model() == description.model();
    });
    Device& device = known != devices_.end() ? *known : devices_.emplace_back();
    if (device.usable) continue;
    device.runner = member.client;
    device.description = description;
    device.toolchain = greeting.toolchain;
    const absl::Status status = listener_.OnDevice(device);
    device.usable = status.ok();
    if (status.ok()) {
      member.state = Member::kReady;
    } else if (absl::IsFailedPrecondition(status)) {
      member.trouble = MessageOf(status);
      if (notices_.insert(member.trouble).second) listener_.OnNotice(member.trouble);
    } else {
      listener_.OnFailure(status);
      return false;
    }
  }
  return true;
}

// Finds chips that others have let go of, and tells a runner without work that it is still wanted.
void Fleet::LookAgain(Member& member) {
  if (cancelled_) return;
  const auto later = [this, &member] {
    loop_.After(kLookInterval, [this, &member] { LookAgain(member); });
  };
  if (member.state != Member::kReady) return later();
  loop_.InBackground([this, &member, later, &runner = *member.client] {
    return [this, &member, later, reply = runner.Describe()] {
      later();
      if (!reply.ok() || member.state != Member::kReady || cancelled_) return;
      const Offer offer =
          ChooseDevices(member.client->name(), *reply, study_.settings.device_kind());
      if (AdmitDevices(member, {offer, member.toolchain})) listener_.OnChange();
    };
  });
}

void Fleet::PollSlurm() {
  if (cancelled_) return;
  loop_.InBackground([this] {
    return [this, state = slurm_->Poll()] {
      if (cancelled_) return;
      if (!state.ok()) return listener_.OnFailure(state.status());
      for (const std::string& line : state->news) listener_.OnNotice(line);
      if (const absl::Status status = Enlist(state->addresses); !status.ok()) {
        return listener_.OnFailure(status);
      }
      expects_runners_ = state->expects_more;
      GiveUpIfNoneLeft();
      loop_.After(kSlurmInterval, [this] { PollSlurm(); });
    };
  });
}

absl::Status Fleet::Enlist(const std::vector<std::string>& slurm_addresses) {
  std::set<std::string> newcomers(slurm_addresses.begin(), slurm_addresses.end());
  for (Member& member : members_) {
    if (member.enlisted == nullptr) continue;
    const bool has_ended = newcomers.erase(member.client->name()) == 0;
    if (has_ended && member.state == Member::kResting) member.state = Member::kLeftOut;
  }
  for (const std::string& address : newcomers) {
    ASSIGN_OR_RETURN(const std::string token, ReadTokenFile(slurm_->keys().runner_token));
    ASSIGN_OR_RETURN(auto client,
                     RunnerClient::ForAddress(address, token, {slurm_->keys().certificate}));
    RunnerClient* const runner = client.get();
    Welcome(members_.emplace_back(Member{.client = runner, .enlisted = std::move(client)}));
    stalled_since_.reset();
  }
  return absl::OkStatus();
}

Fleet::Member& Fleet::MemberOf(const Device& device) {
  return *std::ranges::find(members_, device.runner, &Member::client);
}

void Fleet::RestDevice(Device& device, const std::string& trouble) {
  if (std::exchange(device.resting, true)) return;
  std::string& said = MemberOf(device).trouble;
  said = fmt::format("device {} of runner {} rests: {}", device.description.id(),
                     device.runner->name(), trouble);
  if (device.pause == Seconds::zero()) listener_.OnNotice(said.substr(0, said.find('\n')));
  device.pause = Longer(device.pause);
  listener_.OnDeviceLost(device);
  loop_.After(device.pause, [this, &device] {
    device.resting = false;
    listener_.OnChange();
  });
  GiveUpIfNoneLeft();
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
    loop_.After(std::max(member.pause, kShortestPause), [this, &member] {
      if (member.state == Member::kResting) Join(member);
    });
  }
  GiveUpIfNoneLeft();
}

void Fleet::GiveUpIfNoneLeft() {
  const auto any = [&](auto state) {
    return std::ranges::count(members_, state, &Member::state) > 0;
  };
  const bool can_work =
      std::ranges::any_of(devices_, [](const Device& one) { return one.usable && !one.resting; });
  if (cancelled_ || can_work || any(Member::kJoining)) return;
  if (expects_runners_) return stalled_since_.reset();
  const bool may_return = any(Member::kResting) || any(Member::kReady);
  const auto now = std::chrono::steady_clock::now();
  // Slurm takes a moment to tell that a lost runner's job has ended.
  const Seconds wait = slurm_ != nullptr ? std::max(wait_, kLongestPause) : wait_;
  if (may_return && !stalled_since_) {
    stalled_since_ = now;
    listener_.OnNotice(fmt::format("no runner is left; waiting up to {} s", wait.count()));
    loop_.After(wait, [this] { GiveUpIfNoneLeft(); });
  }
  if (may_return && now - *stalled_since_ < wait) return;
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
      if (device.usable && !device.resting && device.jobs <= load && load < room)
        idle.push_back(&device);
    }
  }
  return idle;
}

void Fleet::Run(Device& device, Work work, std::function<void(JobReport)> done) {
  ++device.jobs;
  work.job.set_device_id(device.description.id());
  Member& member = MemberOf(device);
  const auto finish = [this, &device, &member,
                       done = std::move(done)](const absl::StatusOr<JobReport>& report) {
    --device.jobs;
    if (absl::IsCancelled(report.status())) return;
    if (!report.ok()) return listener_.OnFailure(report.status());
    done(*report);
    const v1::Outcome outcome = report->result.outcome();
    if (outcome == v1::OUTCOME_HOST_FAULT) {
      member.pause = Longer(member.pause);
      Rest(member, fmt::format("runner {} has a host fault: {}", member.client->name(),
                               ExplainFailure(report->result)));
    } else if (outcome == v1::OUTCOME_RUNNER_LOST) {
      Rest(member,
           fmt::format("runner {} was lost: {}", member.client->name(), report->result.reason()));
    } else if (member.state == Member::kReady && !device.resting) {
      device.pause = {};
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
