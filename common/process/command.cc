#include "common/process/command.h"

// Asio 1.74 uses this and does not include it.
#include <utility>
// The rest, in order:
#include <fcntl.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <csignal>
#include <cstring>
#include <optional>
#include <thread>

#include "common/files/install_folders.h"
#include "common/process/keeper_protocol.h"

namespace tuner {
namespace {

namespace asio = boost::asio;
using Clock = std::chrono::steady_clock;
using ErrorCode = boost::system::error_code;

constexpr auto kStopCheckInterval = std::chrono::milliseconds(20);
constexpr auto kKillPatience = std::chrono::seconds(30);
// Longer deadlines would overflow the clock.
constexpr std::chrono::duration<double> kLongestTimeout = std::chrono::years(10);
constexpr int kShellSignalBase = 128;

// A pipe or a pair of sockets between this process and the keeper.
struct Link {
  Descriptor ours;
  Descriptor theirs;
};

absl::StatusOr<Link> MakePipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  return Link{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<Link> MakeSockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError(errno, "cannot make a socket");
  }
  return Link{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<fs::path> FindKeeper() {
  const InstallFolders& folders = FindInstallFolders();
  for (const fs::path& folder : {folders.bin, folders.libexec}) {
    fs::path keeper = folder / "tuner-keeper";
    if (access(keeper.c_str(), X_OK) == 0) return keeper;
  }
  return Error(absl::StatusCode::kInternal, "tuner-keeper is in neither {} nor {}; install again",
               folders.bin.native(), folders.libexec.native());
}

std::vector<char*> NullTerminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// `inherited` become the keeper's descriptors 1, 2, 3 and so on; it gets no others.
absl::StatusOr<pid_t> SpawnKeeper(const Command& command, const std::vector<int>& inherited) {
  ASSIGN_OR_RETURN(const fs::path keeper, FindKeeper());
  std::vector<std::string> arguments = command.arguments;
  arguments.insert(arguments.begin(), keeper);
  std::vector<std::string> variables;
  variables.reserve(command.environment.size());
  for (const auto& [name, value] : command.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  // Copies above the targets, so that no dup2 overwrites the source of a later one.
  const int first_unused = static_cast<int>(inherited.size()) + 1;
  std::vector<Descriptor> sources;
  for (const int fd : inherited) {
    sources.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, first_unused));
    if (sources.back().get() < 0) return SystemError(errno, "cannot copy a descriptor");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = STDOUT_FILENO;
  for (const Descriptor& source : sources) {
    posix_spawn_file_actions_adddup2(&actions, source.get(), target++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!command.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, command.directory.c_str());
  }

  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

  pid_t process = 0;
  const int error = posix_spawn(&process, keeper.c_str(), &actions, &attributes,
                                NullTerminated(arguments).data(), NullTerminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return absl::InternalError(MessageOf(SystemError(
        error, fmt::format("cannot start {} in {}", keeper.native(), command.directory.native()))));
  }
  return process;
}

void Reap(pid_t process) { TEMP_FAILURE_RETRY(waitpid(process, nullptr, 0)); }

// Passes a command's output on and watches its deadline, until its keeper reports or dies.
class Supervisor {
 public:
  explicit Supervisor(const Command& command) : command_(command) {}

  absl::StatusOr<Ending> Run() {
    RETURN_IF_ERROR(Start());
    for (Output& output : outputs_) Read(output);
    asio::async_read(socket_, asio::buffer(&report_, sizeof report_),
                     [this](ErrorCode error, size_t) { OnKeeperEnd(error); });
    Watch();
    io_.run();
    // What is in the pipes now is all; waiting for their end would wait for whoever escaped.
    for (Output& output : outputs_) Drain(output);
    return Conclude();
  }

 private:
  struct Output {
    Stream stream;
    asio::posix::stream_descriptor pipe;
    std::array<char, 1 << 16> buffer;
  };

  absl::Status Start() {
    ASSIGN_OR_RETURN(Link out, MakePipe());
    ASSIGN_OR_RETURN(Link err, MakePipe());
    ASSIGN_OR_RETURN(Link control, MakeSockets());
    outputs_[0].pipe.assign(out.ours.Release());
    outputs_[1].pipe.assign(err.ours.Release());
    socket_.assign(control.ours.Release());
    std::vector<int> inherited = {out.theirs.get(), err.theirs.get(), control.theirs.get()};
    static_assert(kKeeperSocket == 3);
    inherited.insert(inherited.end(), command_.locks.begin(), command_.locks.end());
    started_ = Clock::now();
    deadline_ = started_ + std::chrono::duration_cast<Clock::duration>(
                               std::min(command_.timeout, kLongestTimeout));
    ASSIGN_OR_RETURN(keeper_, SpawnKeeper(command_, inherited));
    return absl::OkStatus();
  }

  void Read(Output& output) {
    output.pipe.async_read_some(
        asio::buffer(output.buffer), [this, &output](ErrorCode error, size_t count) {
          if (count > 0) command_.on_output(output.stream, {output.buffer.data(), count});
          if (!error && !ended_) Read(output);
        });
  }

  void Drain(Output& output) {
    int left = 0;
    ioctl(output.pipe.native_handle(), FIONREAD, &left);
    while (left > 0) {
      const ssize_t count =
          read(output.pipe.native_handle(), output.buffer.data(), output.buffer.size());
      if (count <= 0) return;
      command_.on_output(output.stream, {output.buffer.data(), static_cast<size_t>(count)});
      left -= static_cast<int>(count);
    }
  }

  void Watch() {
    timer_.expires_at(std::min(deadline_, Clock::now() + kStopCheckInterval));
    timer_.async_wait([this](ErrorCode) {
      if (ended_) return;
      if (Clock::now() >= deadline_) return Stop(Ending::Kind::kTimedOut);
      if (command_.should_stop && command_.should_stop()) return Stop(Ending::Kind::kStopped);
      Watch();
    });
  }

  void Stop(Ending::Kind why) {
    stopped_for_ = why;
    shutdown(socket_.native_handle(), SHUT_WR);
    timer_.expires_after(kKillPatience);
    timer_.async_wait([this](ErrorCode) { socket_.cancel(); });
  }

  void OnKeeperEnd(ErrorCode error) {
    ended_ = Clock::now();
    socket_error_ = error;
    timer_.cancel();
    for (Output& output : outputs_) output.pipe.cancel();
  }

  absl::StatusOr<Ending> Conclude() {
    const double seconds = std::chrono::duration<double>(*ended_ - started_).count();
    if (socket_error_ == asio::error::operation_aborted) {
      std::thread(Reap, keeper_).detach();
      return Ending{.kind = stopped_for_, .seconds = seconds};
    }
    // Until the keeper is reaped its number is ours, and so is the process group of that number.
    if (socket_error_) kill(-keeper_, SIGKILL);
    Reap(keeper_);
    if (socket_error_) return Ending{.kind = Ending::Kind::kKeeperKilled, .seconds = seconds};
    if (report_.start_error != 0) {
      // The search gives EACCES for an absent program if a folder on the PATH is closed to us.
      const int error = report_.start_error == EACCES ? ENOENT : report_.start_error;
      return SystemError(error, "cannot run " + command_.arguments.front());
    }
    if (report_.ended_by_itself == 0) return Ending{.kind = stopped_for_, .seconds = seconds};
    const int status = report_.wait_status;
    if (WIFSIGNALED(status)) return Ending{Ending::Kind::kSignalled, WTERMSIG(status), seconds};
    return Ending{Ending::Kind::kExited, WEXITSTATUS(status), seconds};
  }

  const Command& command_;
  asio::io_context io_{1};
  std::array<Output, 2> outputs_{{{Stream::kStdout, asio::posix::stream_descriptor(io_)},
                                  {Stream::kStderr, asio::posix::stream_descriptor(io_)}}};
  asio::posix::stream_descriptor socket_{io_};
  asio::steady_timer timer_{io_};
  pid_t keeper_ = 0;
  Clock::time_point started_;
  Clock::time_point deadline_;
  std::optional<Clock::time_point> ended_;
  Ending::Kind stopped_for_ = Ending::Kind::kStopped;
  ErrorCode socket_error_;
  KeeperReport report_{};
};

std::string SignalName(int number) {
  const char* name = sigabbrev_np(number);
  return name == nullptr ? fmt::format("signal {}", number) : fmt::format("SIG{}", name);
}

}  // namespace

Environment InheritedEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    const bool secret = name.starts_with("TUNER_") && name.find("TOKEN") != std::string_view::npos;
    if (!secret && name.size() < text.size()) {
      environment.emplace(name, text.substr(name.size() + 1));
    }
  }
  return environment;
}

int Ending::Signal() const {
  if (kind == Kind::kSignalled) return code;
  const bool from_shell =
      kind == Kind::kExited && code > kShellSignalBase && code < kShellSignalBase + NSIG;
  return from_shell ? code - kShellSignalBase : 0;
}

std::string Describe(const Ending& ending, std::chrono::duration<double> timeout) {
  switch (ending.kind) {
    case Ending::Kind::kExited:
      if (ending.Signal() == 0) return fmt::format("exit status {}", ending.code);
      return fmt::format("exit status {} ({})", ending.code, SignalName(ending.Signal()));
    case Ending::Kind::kSignalled:
      return "killed by " + SignalName(ending.code);
    case Ending::Kind::kTimedOut:
      return fmt::format("timed out after {:g} s", timeout.count());
    case Ending::Kind::kStopped:
      return "cut short";
    case Ending::Kind::kKeeperKilled:
      break;
  }
  return "its keeper was killed";
}

absl::StatusOr<Ending> RunCommand(const Command& command) {
  if (command.arguments.empty()) return BadInput("no program to run");
  try {
    return std::make_unique<Supervisor>(command)->Run();
  } catch (const std::exception& error) {  // Asio throws when descriptors run out.
    return Error(absl::StatusCode::kInternal, "cannot run {}: {}", command.arguments.front(),
                 error.what());
  }
}

}  // namespace tuner
