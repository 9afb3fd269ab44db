// A clock that jumps from event to event, and a runner whose jobs take time on it alone.
#pragma once

#include <algorithm>
#include <map>
#include <utility>

#include "tuner/fleet/event_loop.h"
#include "tuner/fleet/runner_client.h"

namespace tuner {

class FakeLoop final : public EventLoop {
 public:
  Seconds Now() const override { return now_; }
  void Post(Action action) override { After({}, std::move(action)); }
  void After(Seconds delay, Action action) override {
    events_.emplace(now_ + delay, std::move(action));
  }
  void InBackground(std::function<Action()> work) override {
    ++in_background_;
    Action then = work();
    After(std::exchange(spent_, {}), [this, then = std::move(then)] {
      --in_background_;
      then();
    });
  }
  void OnInterrupt(Action action) override { interrupt = std::move(action); }
  void Run() override {
    while (!events_.empty() && (!finished_ || in_background_ > 0)) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
  }
  void Finish() override { finished_ = true; }

  // The background work that calls this takes so long.
  void Spend(Seconds time) { spent_ += time; }

  Action interrupt;

 private:
  Seconds now_{};
  Seconds spent_{};
  std::multimap<Seconds, Action> events_;
  int in_background_ = 0;
  bool finished_ = false;
};

// Has one GPU. Builds run side by side, and a configuration is built once.
class FakeRunner final : public RunnerClient {
 public:
  FakeRunner(std::string name, FakeLoop& loop) : RunnerClient(std::move(name)), loop_(loop) {}

  absl::StatusOr<v1::DescribeReply> Describe() override {
    if (is_gone()) return absl::UnavailableError("it is gone");
    v1::DescribeReply reply;
    v1::Device& device = *reply.add_devices();
    device.set_id("0");
    device.set_kind("gpu");
    device.set_model("fake");
    device.set_jobs_at_once(jobs_at_once);
    device.set_busy(is_taken());
    if (device.busy()) device.set_unusable_reason("a colleague uses it");
    return reply;
  }

  absl::StatusOr<JobReport> Run(const Work& work, const SourceTree& /*source*/,
                                const EventSink& /*sink*/,
                                const std::stop_token& /*stop*/) override {
    JobReport report;
    v1::JobResult& result = report.result;
    result.set_outcome(is_gone() ? v1::OUTCOME_RUNNER_LOST : v1::OUTCOME_OK);
    if (is_gone()) return report;
    const int x = std::stoi(work.job.variables().at("x"));
    const double now = loop_.Now().count();
    double end = std::max(now, built_at_.emplace(x, now + build_seconds).first->second);
    if (work.job.has_measure()) {
      measured.push_back(x);
      end = device_free_at_ = std::max(end, device_free_at_) + run_seconds;
      v1::StepResult& step = *result.add_steps();
      step.set_name("measure");
      step.set_seconds(run_seconds);
      result.set_checked(true);
      result.set_time_us(time_us(x));
      disturb(work.job, x, result);
    }
    loop_.Spend(EventLoop::Seconds(end - now));
    return report;
  }

  uint32_t jobs_at_once = 1;
  double build_seconds = 0;
  double run_seconds = 1;
  std::function<double(int)> time_us = [](int x) { return 10 + (x - 5) * (x - 5); };
  std::function<void(const v1::Job&, int, v1::JobResult&)> disturb = [](auto&&...) {};
  std::function<bool()> is_gone = [] { return false; };
  std::function<bool()> is_taken = [] { return false; };
  std::vector<int> measured;

 private:
  FakeLoop& loop_;
  std::map<int, double> built_at_;
  double device_free_at_ = 0;
};

}  // namespace tuner
