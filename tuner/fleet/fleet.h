// The devices that a search can use at this moment, as runners come, fail and return.
#pragma once

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "tuner/fleet/event_loop.h"
#include "tuner/fleet/runners.h"

namespace tuner {

// Lives on the event loop, and calls back on it.
class Fleet {
 public:
  struct Device {
    RunnerClient* runner = nullptr;
    v1::Device description;
    std::string toolchain;
    bool usable = false;
    // Set aside for a while, though its runner is well.
    bool resting = false;
    std::chrono::duration<double> pause{};
    // Those in flight: building, waiting for the device or using it.
    uint32_t jobs = 0;
    // How many it should have.
    uint32_t room = 1;
    // When the last look that found nobody else on it began.
    EventLoop::Seconds free_at{};
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    // A device has come or come back. kFailedPrecondition leaves it out; other errors are fatal.
    virtual absl::Status OnDevice(const Device& device) = 0;
    virtual void OnDeviceLost(const Device& device) = 0;
    // Someone else has used it at some time after `free_at`. OnDeviceLost follows.
    virtual void OnDeviceTaken(const Device& device) = 0;
    // There may be an idle device now.
    virtual void OnChange() = 0;
    virtual void OnNotice(const std::string& text) = 0;
    // The search cannot go on: no runner is left, say.
    virtual void OnFailure(const absl::Status& status) = 0;
  };

  // `wait` is how long remote runners get to return once none is left.
  Fleet(EventLoop& loop, const Runners& runners, const Study& study, Listener& listener,
        std::chrono::duration<double> wait);

  void Start();
  // Each device once for every job that it has room for, the least loaded first.
  // The addresses of devices stay the same for as long as the fleet lives.
  std::vector<Device*> IdleDevices();
  const std::deque<Device>& devices() const { return devices_; }
  size_t usable_devices() const { return std::ranges::count_if(devices_, &Device::usable); }
  // `done` gets nothing for a job that `stop` ends. It is not called after Cancel, nor for a job
  // that fails the search.
  void Run(Device& device, Work work, const std::stop_token& stop,
           std::function<void(std::optional<JobReport>)> done);
  // Asks the runners now whether others have taken their accelerators. OnChange follows.
  void LookNow();
  bool looking() const;
  // For a device that has proved broken. It is offered again after a pause.
  void RestDevice(Device& device, const std::string& trouble);
  // Ends every job, and starts no other.
  void Cancel();

 private:
  struct Member {
    RunnerClient* client = nullptr;
    // Owns the client of a runner that Slurm supplied.
    std::unique_ptr<RunnerClient> enlisted;
    std::string toolchain;
    enum { kJoining, kReady, kResting, kLeftOut } state = kJoining;
    // Why it rests or is left out.
    std::string trouble;
    std::chrono::duration<double> pause{};
    // Those that LookNow began, and that have not come back.
    int urgent_looks = 0;
    EventLoop::Seconds look_interval{};
  };

  struct Greeting {
    Offer offer;
    std::string toolchain;
  };

  void Welcome(Member& member);
  void Join(Member& member);
  void Admit(Member& member, const absl::StatusOr<Greeting>& greeting);
  // Takes in the offered devices that are not in use already, and says whether all went well.
  bool AdmitDevices(Member& member, const Greeting& greeting);
  void LookNowAndThen(Member& member);
  void Look(Member& member, EventLoop::Action then);
  void ReleaseTakenDevices(Member& member, const v1::DescribeReply& reply,
                           EventLoop::Seconds asked);
  void PollSlurm();
  absl::Status Enlist(const std::vector<std::string>& slurm_addresses);
  Member& MemberOf(const Device& device);
  void Rest(Member& member, const std::string& trouble);
  void GiveUpIfNoneLeft();
  RunnerClient::EventSink NoticeSink();

  EventLoop& loop_;
  const Study& study_;
  Listener& listener_;
  std::chrono::duration<double> wait_;
  std::deque<Member> members_;
  // Null unless Slurm supplies runners.
  SlurmJobs* slurm_;
  // Whether a job is queued or starting, which is worth any wait.
  bool expects_runners_;
  std::deque<Device> devices_;
  // What has been said about the devices that are left alone.
  std::set<std::string> notices_;
  // Since when no runner has been able to finish a job.
  std::optional<EventLoop::Seconds> stalled_since_;
  bool cancelled_ = false;
};

}  // namespace tuner
