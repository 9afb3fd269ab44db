#include "runners/worker/workers.h"

namespace tuner {
namespace {

// A search that has sent nothing for so long is over, and its workers hold memory on the devices.
constexpr auto kLongestIdleness = std::chrono::seconds(15);

}  // namespace

WorkerGroup::Lease::~Lease() {
  if (worker_ == nullptr || !worker_->IsAlive() || worker_->HasLeaked()) return;
  const std::scoped_lock lock(group_.mutex_);
  group_.ShelfOf(device_, role_).push_back(std::move(worker_));
}

absl::StatusOr<Ending> WorkerGroup::Lease::Ask(const std::string& step, const Command& command) {
  while (true) {
    if (worker_ == nullptr) {
      worker_ = group_.TakeIdle(device_, role_);
      fresh_ = worker_ == nullptr || !worker_->started();
    }
    if (worker_ == nullptr) {
      ASSIGN_OR_RETURN(worker_, group_.Start(device_, role_));
    }
    const bool starts = !worker_->started();
    ASSIGN_OR_RETURN(const auto ending, worker_->Ask(step, command, group_.start_timeout_));
    if (starts) start_seconds_ += worker_->start_seconds();
    if (!ending) {
      group_.AcceptOffer(std::move(worker_));
      continue;
    }
    const std::scoped_lock lock(group_.mutex_);
    if (ending->kind == Ending::Kind::kWorkerNeverStarted && group_.parent_ != nullptr) {
      // The parent has died, or hangs before its first fork.
      if (!group_.parent_->IsAlive() || !worker_->exists()) {
        command.on_output(Stream::kStderr, group_.parent_->IdleOutput());
        group_.parent_.reset();
      }
    } else if (role_ == Role::kDevice) {
      group_.KeepSpare(device_);
    }
    return *ending;
  }
}

void WorkerGroup::Lease::Discard() {
  worker_.reset();
  // Copies that prepare are alike, and the next on the shelf may have run others too.
  const std::scoped_lock lock(group_.mutex_);
  Shelf& shelf = group_.ShelfOf(device_, role_);
  if (!shelf.empty() && shelf.back()->started())
    worker_ = group_.Start(device_, role_).value_or(nullptr);
  fresh_ = true;
}

void WorkerGroup::Lease::RequireFresh() {
  worker_ = group_.TakeIdle(device_, role_);
  if (worker_ != nullptr && worker_->started()) Discard();
}

WorkerGroup::WorkerGroup(Process::Program program, std::chrono::duration<double> start_timeout,
                         std::unique_ptr<Workspace> home, std::unique_ptr<Claim> cache)
    : program_(std::move(program)),
      start_timeout_(start_timeout),
      home_(std::move(home)),
      cache_(std::move(cache)) {
  program_.directory = home_->path();
  program_.environment["PWD"] = home_->path();
  program_.inherited.push_back(home_->lock());
  if (cache_ != nullptr) program_.inherited.push_back(cache_->lock());
}

// All at once, since a process takes a while to let go of a device.
WorkerGroup::~WorkerGroup() {
  for (const auto& worker : preparing_) worker->Dismiss();
  for (const auto& [device, shelf] : on_device_) {
    for (const auto& worker : shelf) worker->Dismiss();
  }
}

void WorkerGroup::WarmUp(const Device& device) {
  const std::scoped_lock lock(mutex_);
  // On a CPU the start would disturb a timing.
  if (!device.is_accelerator() || on_device_.contains(&device)) return;
  Shelf& shelf = on_device_[&device];
  // The first request meets the same error, and reports it.
  if (auto worker = Start(device, Role::kDevice); worker.ok()) shelf.push_back(*std::move(worker));
}

WorkerGroup::Shelf& WorkerGroup::ShelfOf(const Device& device, Role role) {
  return role == Role::kDevice ? on_device_[&device] : preparing_;
}

std::unique_ptr<Worker> WorkerGroup::TakeIdle(const Device& device, Role role) {
  const std::scoped_lock lock(mutex_);
  for (Shelf& shelf = ShelfOf(device, role); !shelf.empty();) {
    std::unique_ptr<Worker> worker = std::move(shelf.back());
    shelf.pop_back();
    if (worker->IsAlive()) return worker;
  }
  return nullptr;
}

absl::StatusOr<std::unique_ptr<Worker>> WorkerGroup::Start(const Device& device, Role role) {
  const Environment variables = {{"TUNER_DEVICE", device.RuntimeId()},
                                 {"TUNER_WORKER", role == Role::kDevice ? "device" : "prepare"}};
  ASSIGN_OR_RETURN(const Descriptor mark, device.MarkWorker());
  const std::scoped_lock lock(mutex_);
  if (parent_ != nullptr && parent_->IsAlive()) return parent_->Fork(variables, {mark.get()});
  Process::Program program = program_;
  for (const auto& [name, value] : variables) program.environment[name] = value;
  program.inherited.push_back(mark.get());
  return Worker::Spawn(std::move(program));
}

void WorkerGroup::AcceptOffer(std::unique_ptr<Worker> worker) {
  const std::scoped_lock lock(mutex_);
  if (parent_ != nullptr && parent_->IsAlive()) return;
  parent_ = std::move(worker);
  // What was started ahead would only make the same offer.
  for (auto& [device, shelf] : on_device_) {
    for (std::unique_ptr<Worker>& idle : shelf) {
      if (auto copy = Start(*device, Role::kDevice); copy.ok()) idle = *std::move(copy);
    }
  }
}

// A fork is cheap, and a fresh worker is then ready when a failure or a confirmation needs one.
void WorkerGroup::KeepSpare(const Device& device) {
  Shelf& shelf = on_device_[&device];
  if (parent_ == nullptr || !device.is_accelerator() || !shelf.empty()) return;
  if (auto spare = Start(device, Role::kDevice); spare.ok()) shelf.push_back(*std::move(spare));
}

Workers::Workers()
    : reaper_([this](const std::stop_token& stop) {
        std::mutex own;
        std::unique_lock lock(own);
        while (!std::condition_variable_any().wait_for(lock, stop, std::chrono::seconds(1),
                                                       [&] { return stop.stop_requested(); })) {
          EndIdleGroups();
        }
      }) {}

absl::StatusOr<std::shared_ptr<WorkerGroup>> Workers::Find(const std::string& key,
                                                           const MakeGroup& make) {
  const std::scoped_lock lock(mutex_);
  if (!groups_.contains(key)) {
    ASSIGN_OR_RETURN(auto group, make());
    groups_[key].group = std::move(group);
  }
  groups_[key].last_held = std::chrono::steady_clock::now();
  return groups_[key].group;
}

void Workers::EndIdleGroups() {
  // They end after the lock is let go.
  std::vector<std::shared_ptr<WorkerGroup>> idle;
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  for (auto& [key, entry] : groups_) {
    if (entry.group.use_count() > 1) entry.last_held = now;
    if (now - entry.last_held > kLongestIdleness) idle.push_back(std::move(entry.group));
  }
  std::erase_if(groups_, [](const auto& entry) { return entry.second.group == nullptr; });
}

}  // namespace tuner
