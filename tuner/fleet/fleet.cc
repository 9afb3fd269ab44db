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
constexpr uint32_t kMostJobsAtOnce = 300;
// Each job in flight was chosen without the others' results. Only builds make many worth that.
constexpr uint32_t kMostJobsWithoutBuilds = 4;
// Looking runs the drivers' tools, which may take this share of the time.
constexpr double kShareOfLooking = 0.05;
constexpr Seconds kShortestLookInterval(1);
constexpr Seconds kLongestLookInterval(20);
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
  LookNowAndThen(member);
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
    device.free_at = loop_.Now();
    const bool builds = study_.settings.has_build() || study_.settings.has_prepare();
    const uint32_t most = builds                        ? kMostJobsAtOnce
                          : description.kind() == "cpu" ? 1
                                                        : kMostJobsWithoutBuilds;
    device.room = std::clamp(description.jobs_at_once(), 1U, most);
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

// Finds chips that others have taken or let go of, and tells a runner without work that it is still
// wanted.
void Fleet::LookNowAndThen(Member& member) {
  if (cancelled_) return;
  loop_.After(std::clamp(member.look_interval, kShortestLookInterval, kLongestLookInterval),
              [this, &member] {
                if (member.state != Member::kReady) return LookNowAndThen(member);
                Look(member, [this, &member] { LookNowAndThen(member); });
              });
}

void Fleet::Look(Member& member, EventLoop::Action then) {
  if (cancelled_) return;
  loop_.InBackground(
      [this, &member, then = std::move(then), asked = loop_.Now(), &runner = *member.client] {
        return [this, &member, then, asked, reply = runner.Describe()] {
          member.look_interval = (loop_.Now() - asked) / kShareOfLooking;
          then();
          if (cancelled_) return;
          if (reply.ok() && member.state == Member::kReady) {
            ReleaseTakenDevices(member, *reply, asked);
            const Offer offer =
                ChooseDevices(member.client->name(), *reply, study_.settings.device_kind());
            if (cancelled_ || !AdmitDevices(member, {offer, member.toolchain})) return;
          }
          listener_.OnChange();
        };
      });
}

void Fleet::LookNow() {
  for (Member& member : members_) {
    const auto is_its_accelerator = [&](const Device& one) {
      return one.runner == member.client && one.usable && one.description.kind() != "cpu";
    };
    if (std::ranges::none_of(devices_, is_its_accelerator)) continue;
    ++member.urgent_looks;
    Look(member, [&member] { --member.urgent_looks; });
  }
}

bool Fleet::looking() const {
  return std::ranges::any_of(members_, [](const Member& one) { return one.urgent_looks > 0; });
}

void Fleet::ReleaseTakenDevices(Member& member, const v1::DescribeReply& reply, Seconds asked) {
  for (Device& device : devices_) {
    const auto now = std::ranges::find(reply.devices(), device.description.id(), &v1::Device::id);
    if (device.runner != member.client || !device.usable || now == reply.devices().end()) continue;
    if (!now->busy() || now->unusable_reason().empty()) {
      device.free_at = std::max(device.free_at, asked);
      continue;
    }
    member.trouble = fmt::format(
        "someone else has taken device {} of runner {}, so its last timings are repeated: {}",
        now->id(), member.client->name(), now->unusable_reason());
    listener_.OnNotice(member.trouble);
    device.usable = false;
    listener_.OnDeviceTaken(device);
    listener_.OnDeviceLost(device);
    GiveUpIfNoneLeft();
  }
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
  const auto now = loop_.Now();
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
  uint32_t most = 0;
  for (const Device& device : devices_) most = std::max(most, device.room);
  for (uint32_t load = 0; load < most && !cancelled_; ++load) {
    for (Device& device : devices_) {
      if (device.usable && !device.resting && device.jobs <= load && load < device.room)
        idle.push_back(&device);
    }
  }
  return idle;
}

void Fleet::Run(Device& device, Work work, const std::stop_token& stop,
                std::function<void(std::optional<JobReport>)> done) {
  ++device.jobs;
  work.job.set_device_id(device.description.id());
  Member& member = MemberOf(device);
  const auto finish = [this, &device, &member,
                       done = std::move(done)](const absl::StatusOr<JobReport>& report) {
    --device.jobs;
    if (absl::IsCancelled(report.status())) {
      if (cancelled_) return;
      done(std::nullopt);
      return listener_.OnChange();
    }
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
    } else if (member.state == Member::kReady && device.usable && !device.resting) {
      device.pause = {};
      stalled_since_.reset();
      member.pause = {};
      member.trouble.clear();
    }
    listener_.OnChange();
  };
  loop_.InBackground([this, &runner = *device.runner, work = std::move(work), stop, finish] {
    return
        [finish, report = runner.Run(work, *work.source, NoticeSink(), stop)] { finish(report); };
  });
}

void Fleet::Cancel() {
  cancelled_ = true;
  for (const Member& member : members_) member.client->Cancel();
}

}  // namespace tuner
