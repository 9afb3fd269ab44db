// A process under its keeper, which ends all its descendants with it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/files.h"

namespace tuner {

using Environment = std::map<std::string, std::string>;

// This process's variables, less those named TUNER_*TOKEN*.
Environment InheritedEnvironment();

enum class Stream { kStdout, kStderr };

struct Ending {
  enum class Kind {
    kExited,
    kSignalled,
    kTimedOut,
    kStopped,
    kKeeperKilled,
    // Of a worker's request alone.
    kWorkerNeverStarted,
    kWorkerQuit,
    kWorkerMixedUpRequests,
  };

  Kind kind = Kind::kExited;
  // The exit status or the signal's number.
  int code = 0;
  double seconds = 0;

  bool Succeeded() const { return kind == Kind::kExited && code == 0; }
  bool ByItself() const { return kind == Kind::kExited || kind == Kind::kSignalled; }
  // The signal that ended it, also where a shell reports that as 128 + n; otherwise 0.
  int Signal() const;
};

// "exit status 1", "timed out after 60 s".
std::string Describe(const Ending& ending, std::chrono::duration<double> timeout);

// Two ends of a pipe, or of a pair of sockets.
struct Link {
  static absl::StatusOr<Link> Pipe();
  static absl::StatusOr<Link> Sockets(int type);

  Descriptor ours;
  Descriptor theirs;
};

// Sends one message over a socket, with copies of these descriptors.
absl::Status SendDescriptors(int socket, std::string_view message,
                             const std::vector<int>& descriptors);

// Not thread-safe. Destroying it stops the process.
class Process {
 public:
  struct Program {
    // The first is looked for on the PATH of `environment`.
    std::vector<std::string> arguments;
    Environment environment;
    // Empty is this process's own.
    fs::path directory;
    // The keeper and the program get these from kFirstInherited on. A lock among them outlasts us.
    std::vector<int> inherited;
  };

  // What to do while the process runs. The callbacks run on the calling thread.
  struct Watch {
    std::chrono::duration<double> timeout{};
    // Gets the output as it comes, in pieces of any length. Required.
    std::function<void(Stream, std::string_view)> on_output;
    // Both are optional, and asked every few milliseconds. The first ends the process, and the
    // second only the wait.
    std::function<bool()> should_stop;
    std::function<bool()> has_answered;
  };

  static constexpr int kFirstInherited = 4;

  // With default signal handling. Without `takes_input` its stdin is empty.
  static absl::StatusOr<std::unique_ptr<Process>> Start(const Program& program, bool takes_input);
  // Another process makes it, and a keeper for it. `fork` passes on the keeper's path, and the
  // keeper's descriptors 0 to 3.
  static absl::StatusOr<std::unique_ptr<Process>> Adopt(
      const std::function<absl::Status(const fs::path&, const std::vector<int>&)>& fork);
  ~Process();

  // Returns when it has answered, with nothing, or else when it and all its descendants are gone.
  // A process that even SIGKILL cannot end, such as one stuck in a driver, is given up on after
  // some seconds and keeps its locks. kNotFound means that there is no such program that we may
  // run.
  absl::StatusOr<std::optional<Ending>> Follow(const Watch& watch);
  // Passes on the output so far, and notices an end, without waiting.
  void Glance(const std::function<void(Stream, std::string_view)>& on_output);
  // Does not wait; Follow does.
  void Kill(Ending::Kind why = Ending::Kind::kStopped);

  // What does not fit into the pipe now goes out during Follow.
  void Write(std::string_view input);
  bool HasReadItsInput() const;
  void CloseInput();
  // The keeper holds this lock too, until it is taken back or all the processes are gone.
  void LendLock(int lock);
  void TakeLockBack();
  // Of it and its descendants.
  uint64_t ResidentBytes() const;
  bool ended() const { return ending_.has_value(); }
  // False for an adopted one that has not been forked yet.
  bool exists() const { return child_ != 0 || !from_keeper_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;

  Process() = default;
  // Gives the keeper's descriptors 0 to 3.
  absl::StatusOr<std::vector<Descriptor>> Connect(bool takes_input);
  void Exchange(const Watch& watch, Clock::time_point until);
  void Drain(const Watch& watch) const;
  void Conclude(bool keeper_reported);

  std::string name_;
  Descriptor input_;
  // Keeps a write from raising SIGPIPE.
  Descriptor input_reader_;
  std::string unwritten_;
  // Stdout and stderr.
  Descriptor outputs_[2];
  Descriptor keeper_socket_;
  // What has come over that socket.
  std::string from_keeper_;
  // 0 if the keeper is not our child.
  pid_t child_ = 0;
  std::optional<Clock::time_point> killed_at_;
  Ending::Kind killed_for_ = Ending::Kind::kStopped;
  std::optional<Ending> ending_;
  int start_error_ = 0;
  bool stuck_ = false;
};

}  // namespace tuner
