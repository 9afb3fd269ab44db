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
namespace {

namespace asio = boost::asio;

class AsioLoop final : public EventLoop {
 public:
  Seconds Now() const override { return std::chrono::steady_clock::now() - made_; }

  void Post(Action action) override { asio::post(context_, std::move(action)); }

  void After(Seconds delay, Action action) override {
    auto timer = std::make_shared<asio::steady_timer>(
        context_, std::chrono::duration_cast<asio::steady_timer::duration>(delay));
    timer->async_wait([timer, action = std::move(action)](boost::system::error_code error) {
      if (!error) action();
    });
  }

  void InBackground(std::function<Action()> work) override {
    const auto thread = threads_.emplace(threads_.end());
    *thread = std::jthread([this, thread, work = std::move(work)] {
      Post([this, thread, then = work()] {
        threads_.erase(thread);
        then();
        StopIfDone();
      });
    });
  }

  void OnInterrupt(Action action) override {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      // Under nohup, a closed terminal must not end the search.
      if (number == SIGHUP && std::signal(SIGHUP, SIG_IGN) == SIG_IGN) continue;
      signals_.add(number);
    }
    signals_.async_wait([action = std::move(action)](boost::system::error_code error, int) {
      if (!error) action();
    });
  }

  void Run() override {
    const auto keep_running = asio::make_work_guard(context_);
    context_.run();
  }

  void Finish() override {
    finishing_ = true;
    StopIfDone();
  }

 private:
  void StopIfDone() {
    if (finishing_ && threads_.empty()) context_.stop();
  }

  const std::chrono::steady_clock::time_point made_ = std::chrono::steady_clock::now();
  asio::io_context context_;
  asio::signal_set signals_{context_};
  std::list<std::jthread> threads_;
  bool finishing_ = false;
};

}  // namespace

std::unique_ptr<EventLoop> EventLoop::Create() { return std::make_unique<AsioLoop>(); }

}  // namespace tuner
