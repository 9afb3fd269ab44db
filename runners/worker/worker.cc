#include "runners/worker/worker.h"

#include <absl/cleanup/cleanup.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <nlohmann/json.hpp>

#include "common/records/stamps.h"

namespace tuner {
namespace {

using Kind = Ending::Kind;

constexpr size_t kLongestAnswer = 128;
constexpr uint64_t kLeastLeakBytes = uint64_t{1} << 30;
constexpr auto kFarewell = std::chrono::milliseconds(100);
// A request that is called off usually ends sooner than a new worker would start.
constexpr auto kStopGrace = std::chrono::milliseconds(200);
// A line such as "done iteration 1" is an answer with another id only if nothing follows it.
constexpr auto kSilenceAfterAnswer = std::chrono::seconds(2);

std::string JsonLine(const nlohmann::json& json) {
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

// Passes a worker's stdout on, up to the line `done ID STATUS`.
class AnswerReader {
 public:
  AnswerReader(std::string id, const Command& command) : id_(std::move(id)), command_(command) {}

  void Read(Stream stream, std::string_view bytes) {
    if (stream == Stream::kStderr) return command_.on_output(stream, bytes);
    other_answer_at_.reset();
    if (answer_) return;
    held_ += bytes;
    // Its own id also counts after output that lacks its last newline.
    static const RE2 any_answer(R"((?m)(done (\S{1,64}) (-?\d{1,9})\r?\n))", RE2::Latin1);
    re2::StringPiece rest(held_);
    re2::StringPiece line;
    std::string id;
    for (int status = 0; RE2::FindAndConsume(&rest, any_answer, &line, &id, &status);) {
      const size_t start = line.data() - held_.data();
      if (id != id_) {
        const bool is_last_line =
            rest.empty() && (start == 0 ? at_line_start_ : held_[start - 1] == '\n');
        if (is_last_line) other_answer_at_ = std::chrono::steady_clock::now();
        continue;
      }
      answer_ = Ending{Kind::kExited, status};
      held_.resize(start);
      return Flush();
    }
    // An unfinished line may yet become the answer.
    PassOn(std::max(held_.rfind('\n') + 1, held_.size() - std::min(held_.size(), kLongestAnswer)));
  }

  void Flush() { PassOn(held_.size()); }
  std::optional<Ending> answer() const {
    const bool fell_silent = other_answer_at_ && std::chrono::steady_clock::now() >
                                                     *other_answer_at_ + kSilenceAfterAnswer;
    return fell_silent ? Ending{Kind::kWorkerMixedUpRequests} : answer_;
  }

 private:
  void PassOn(size_t count) {
    if (count == 0) return;
    command_.on_output(Stream::kStdout, std::string_view(held_).substr(0, count));
    at_line_start_ = held_[count - 1] == '\n';
    held_.erase(0, count);
  }

  std::string id_;
  const Command& command_;
  std::string held_;
  bool at_line_start_ = true;
  std::optional<Ending> answer_;
  std::optional<std::chrono::steady_clock::time_point> other_answer_at_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Worker>> Worker::Spawn(Process::Program program) {
  ASSIGN_OR_RETURN(Link sockets, Link::Sockets(SOCK_SEQPACKET));
  program.inherited.insert(program.inherited.begin(), sockets.theirs.get());
  program.environment["TUNER_FORK_SOCKET"] = std::to_string(Process::kFirstInherited);
  auto worker = std::make_unique<Worker>();
  worker->fork_socket_ = std::move(sockets.ours);
  ASSIGN_OR_RETURN(worker->process_, Process::Start(program, /*takes_input=*/true));
  return worker;
}

absl::StatusOr<std::unique_ptr<Worker>> Worker::Fork(const Environment& variables,
                                                     const std::vector<int>& locks) {
  auto copy = std::make_unique<Worker>();
  const auto fork = [&](const fs::path& keeper, std::vector<int> descriptors) {
    descriptors.insert(descriptors.end(), locks.begin(), locks.end());
    return SendDescriptors(fork_socket_.get(),
                           JsonLine({{"keeper", keeper}, {"variables", variables}}), descriptors);
  };
  ASSIGN_OR_RETURN(copy->process_, Process::Adopt(fork));
  return copy;
}

bool Worker::OffersForks() const {
  char offer = 0;
  return recv(fork_socket_.get(), &offer, 1, MSG_PEEK | MSG_DONTWAIT) == 1;
}

absl::StatusOr<std::optional<Ending>> Worker::Ask(const std::string& step, const Command& command,
                                                  std::chrono::duration<double> start_timeout) {
  const Clock::time_point asked = Clock::now();
  const std::string id = NewId();
  AnswerReader reader(id, command);
  Process::Watch watch{
      .timeout = start_timeout,
      .on_output = std::bind_front(&AnswerReader::Read, &reader),
      .should_stop = command.should_stop,
      .has_answered = [this] { return OffersForks() || process_->HasReadItsInput(); }};
  // The keeper holds the device until the worker is gone, even if this process is killed.
  process_->LendLock(command.locks.front());
  const absl::Cleanup take_back = [this] { process_->TakeLockBack(); };
  process_->Write(JsonLine({{"id", id},
                            {"step", step},
                            {"workspace", command.directory},
                            {"variables", command.environment}}));
  std::optional<Ending> ending;
  if (!started_) {
    if (const std::string early = IdleOutput(); !early.empty())
      command.on_output(Stream::kStderr, early);
    ASSIGN_OR_RETURN(ending, process_->Follow(watch));
    if (!ending && OffersForks()) return std::nullopt;
    started_ = process_->HasReadItsInput();
    start_seconds_ = std::chrono::duration<double>(Clock::now() - asked).count();
  }
  const Clock::time_point begun = Clock::now();
  std::optional<Clock::time_point> stop_at;
  watch.timeout = command.timeout;
  watch.has_answered = [&] { return reader.answer().has_value(); };
  watch.should_stop = [&] {
    if (!stop_at && command.should_stop && command.should_stop())
      stop_at = Clock::now() + (step == "prepare" ? Clock::duration() : kStopGrace);
    return stop_at && Clock::now() >= *stop_at;
  };
  ASSIGN_OR_RETURN(ending, process_->Follow(watch));
  reader.Flush();
  if (reader.answer()) {
    ending = *reader.answer();
  } else if (!started_ && ending->kind != Kind::kStopped) {
    ending->kind = Kind::kWorkerNeverStarted;
  } else if (ending->kind == Kind::kExited && ending->Signal() == 0) {
    ending->kind = Kind::kWorkerQuit;
  }
  if (ending->kind == Kind::kWorkerMixedUpRequests) {
    RETURN_IF_ERROR(process_->Follow({.on_output = watch.on_output}).status());
  }
  ending->seconds =
      std::chrono::duration<double>(Clock::now() - (started_ ? begun : asked)).count();
  return ending;
}

void Worker::Dismiss() {
  process_->CloseInput();
  fork_socket_ = {};
  if (!started_) process_->Kill();
  dismissed_at_ = Clock::now();
}

Worker::~Worker() {
  if (!dismissed_at_) return;
  process_->Follow({*dismissed_at_ + kFarewell - Clock::now(), [](Stream, std::string_view) {}})
      .IgnoreError();
}

bool Worker::IsAlive() {
  process_->Glance([this](Stream, std::string_view bytes) { idle_output_.Add(bytes); });
  return !process_->ended();
}

bool Worker::HasLeaked() {
  const uint64_t bytes = process_->ResidentBytes();
  if (usual_bytes_ == 0) usual_bytes_ = bytes;
  return bytes > usual_bytes_ + std::max(usual_bytes_, kLeastLeakBytes);
}

}  // namespace tuner
