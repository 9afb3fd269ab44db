// The one thread on which a search decides things. Whatever takes time runs beside it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace tuner {

// Only Post may be called from other threads.
class EventLoop {
 public:
  using Action = std::function<void()>;

  using Seconds = std::chrono::duration<double>;

  // With threads and the system's clock.
  static std::unique_ptr<EventLoop> Create();
  virtual ~EventLoop() = default;

  // Since the loop was made.
  virtual Seconds Now() const = 0;
  virtual void Post(Action action) = 0;
  virtual void After(Seconds delay, Action action) = 0;
  // Runs `work` on a thread of its own, and then the action that it returns on the loop.
  virtual void InBackground(std::function<Action()> work) = 0;
  // For SIGINT, SIGTERM and SIGHUP.
  virtual void OnInterrupt(Action action) = 0;

  // Returns after Finish, once no background work is left. Timers that are not yet due never fire.
  virtual void Run() = 0;
  virtual void Finish() = 0;
};

}  // namespace tuner
