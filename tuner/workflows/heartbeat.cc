#include "tuner/workflows/heartbeat.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

#include "common/records/stamps.h"
#include "common/records/standing.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

constexpr std::chrono::seconds kBeatInterval(1);

// It beats on a thread of its own, so that a search which is busy or waits does not seem lost.
class Heartbeat : public SearchObserver {
 public:
  Heartbeat(const StoreClient& store, v1::Activity activity, const v1::Budget& budget,
            SearchObserver& next)
      : store_(store),
        budget_(budget),
        next_(next),
        activity_(std::move(activity)),
        thread_(std::bind_front(&Heartbeat::Beat, this)) {}

  void OnCase(const CaseSearch& search) override {
    cases_.push_back(&search);
    if (shown_ == nullptr) shown_ = &search;
    next_.OnCase(search);
  }

  void OnTrial(const CaseSearch& search, const v1::Trial& trial) override {
    shown_ = &search;
    next_.OnTrial(search, trial);
  }

  void OnNotice(const std::string& text) override { next_.OnNotice(text); }

  void OnDevices(const std::deque<Fleet::Device>& devices) override {
    const std::scoped_lock lock(mutex_);
    activity_.clear_devices();
    for (const Fleet::Device& device : devices) {
      v1::Activity::Device& added = *activity_.add_devices();
      added.set_runner(device.runner->name());
      added.set_id(device.description.id());
      added.set_model(device.description.model());
      added.set_jobs(device.jobs);
      added.set_usable(device.usable);
    }
  }

  void OnTick(std::optional<double> seconds_left) override {
    next_.OnTick(seconds_left);
    const std::scoped_lock lock(mutex_);
    NoteProgress(seconds_left);
    if (cancelled_by_.empty() || std::exchange(interrupted_, true)) return;
    next_.OnNotice("cancelled by " + cancelled_by_);
    std::raise(SIGINT);
  }

 private:
  void NoteProgress(std::optional<double> seconds_left) {
    int64_t trials = 0;
    int64_t most = 0;
    for (const CaseSearch* search : cases_) {
      trials += search->ledger().spent();
      most += std::max(search->most_trials(), search->ledger().spent());
    }
    if (budget_.has_total_trials())
      most = std::clamp<int64_t>(budget_.total_trials(), trials, most);
    activity_.set_trials(trials);
    activity_.set_most_trials(most);
    seconds_left ? activity_.set_seconds_left(*seconds_left) : activity_.clear_seconds_left();
    const CaseLedger::Entry* leader = shown_ == nullptr ? nullptr : shown_->ledger().Leader();
    if (leader == nullptr) return;
    *activity_.mutable_case_values() = ToWire(shown_->plan().study_case().values);
    *activity_.mutable_best() = leader->standing.configuration();
    activity_.set_best_time_us(TimeOf(leader->standing));
    activity_.set_baseline_time_us(shown_->ledger().BaselineTime().value_or(0));
  }

  // A beat that fails is no reason to stop: the server may be away, or too old to take any.
  void Beat(const std::stop_token& stop) {
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex_);
    while (true) {
      v1::Activity said = activity_;
      said.set_ended(stop.stop_requested());
      lock.unlock();
      const absl::StatusOr<v1::Activity> heard = store_.ReportActivity(said);
      if (said.ended()) return;
      lock.lock();
      if (heard.ok()) cancelled_by_ = heard->cancelled_by();
      stopped.wait_for(lock, stop, kBeatInterval, [] { return false; });
    }
  }

  const StoreClient& store_;
  const v1::Budget& budget_;
  SearchObserver& next_;
  std::vector<const CaseSearch*> cases_;
  // The case of the newest trial.
  const CaseSearch* shown_ = nullptr;
  bool interrupted_ = false;

  std::mutex mutex_;
  v1::Activity activity_;
  std::string cancelled_by_;
  std::jthread thread_;
};

}  // namespace

SearchSummary RunWatchedSearch(const Context& context, EventLoop& loop, Planner& planner,
                               const Runners& runners, const StoreClient& store,
                               const SearchOptions& options) {
  v1::Activity activity;
  activity.set_id(NewId());
  activity.set_study(planner.study().settings.name());
  activity.set_owner(UserAtHost());
  activity.set_purpose(options.purpose);
  activity.set_started_unix_us(NowUnixUs());
  activity.set_revision(planner.study().revision);
  const std::unique_ptr<SearchObserver> observer = context.observe(options.budget);
  Heartbeat heartbeat(store, std::move(activity), options.budget, *observer);
  return RunSearch(loop, planner, runners, store, options, heartbeat);
}

}  // namespace tuner
