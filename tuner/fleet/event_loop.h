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

  EventLoop();
  ~EventLoop();

  void Post(Action action);
  void After(std::chrono::duration<double> delay, Action action);
  // Runs `work` on a thread of its own, and then the action that it returns on the loop.
  void InBackground(std::function<Action()> work);
  // For SIGINT, SIGTERM and SIGHUP.
  void OnInterrupt(Action action);

  // Returns after Finish, once no background work is left. Timers that are not yet due never fire.
  void Run();
  void Finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tuner
