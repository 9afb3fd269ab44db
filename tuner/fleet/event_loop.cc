#include "tuner/fleet/event_loop.h"

// Asio 1.74 uses this and does not include it.
#include <utility>
// The rest, in order:
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <list>
#include <thread>

namespace tuner {

namespace asio = boost::asio;

struct EventLoop::State {
  void StopIfDone() {
    if (finishing && workers.empty()) context.stop();
  }

  asio::io_context context;
  asio::signal_set signals{context};
  std::list<std::jthread> workers;
  bool finishing = false;
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}
EventLoop::~EventLoop() = default;

void EventLoop::Post(Action action) { asio::post(state_->context, std::move(action)); }

void EventLoop::After(std::chrono::duration<double> delay, Action action) {
  auto timer = std::make_shared<asio::steady_timer>(
      state_->context, std::chrono::duration_cast<asio::steady_timer::duration>(delay));
  timer->async_wait([timer, action = std::move(action)](boost::system::error_code error) {
    if (!error) action();
  });
}

void EventLoop::InBackground(std::function<Action()> work) {
  const auto worker = state_->workers.emplace(state_->workers.end());
  *worker = std::jthread([this, worker, work = std::move(work)] {
    Post([this, worker, then = work()] {
      state_->workers.erase(worker);
      then();
      state_->StopIfDone();
    });
  });
}

void EventLoop::OnInterrupt(Action action) {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a closed terminal must not end the search.
    if (number == SIGHUP && std::signal(SIGHUP, SIG_IGN) == SIG_IGN) continue;
    state_->signals.add(number);
  }
  state_->signals.async_wait([action = std::move(action)](boost::system::error_code error, int) {
    if (!error) action();
  });
}

void EventLoop::Run() {
  const auto keep_running = asio::make_work_guard(state_->context);
  state_->context.run();
}

void EventLoop::Finish() {
  state_->finishing = true;
  state_->StopIfDone();
}

}  // namespace tuner
