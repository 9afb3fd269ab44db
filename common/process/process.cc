#include "common/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "common/files/install_folders.h"
#include "common/process/keeper_protocol.h"

namespace tuner {
namespace {

constexpr auto kStopCheckInterval = std::chrono::milliseconds(20);
constexpr auto kKillPatience = std::chrono::seconds(30);
constexpr auto kPatienceWithUnmadeCopy = std::chrono::milliseconds(300);
// Longer deadlines would overflow the clock.
constexpr std::chrono::duration<double> kLongestTimeout = std::chrono::years(10);
constexpr int kShellSignalBase = 128;
constexpr size_t kReportBytes = sizeof(pid_t) + sizeof(KeeperReport);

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

// `inherited` become the keeper's descriptors 0, 1, 2 and so on; it gets no others.
absl::StatusOr<pid_t> SpawnKeeper(const Process::Program& program,
                                  const std::vector<int>& inherited) {
  ASSIGN_OR_RETURN(const fs::path keeper, FindKeeper());
  std::vector<std::string> arguments = program.arguments;
  arguments.insert(arguments.begin(), keeper);
  std::vector<std::string> variables;
  variables.reserve(program.environment.size());
  for (const auto& [name, value] : program.environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }

  // Copies above the targets, so that no dup2 overwrites the source of a later one.
  const int first_unused = static_cast<int>(inherited.size());
  std::vector<Descriptor> sources;
  for (const int fd : inherited) {
    sources.emplace_back(fcntl(fd, F_DUPFD_CLOEXEC, first_unused));
    if (sources.back().get() < 0) return SystemError(errno, "cannot copy a descriptor");
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int target = STDIN_FILENO;
  for (const Descriptor& source : sources) {
    posix_spawn_file_actions_adddup2(&actions, source.get(), target++);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  if (!program.directory.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, program.directory.c_str());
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
        error, fmt::format("cannot start {} in {}", keeper.native(), program.directory.native()))));
  }
  return process;
}

void Reap(pid_t process) { TEMP_FAILURE_RETRY(waitpid(process, nullptr, 0)); }

std::string SignalName(int number) {
  const char* name = sigabbrev_np(number);
  return name == nullptr ? fmt::format("signal {}", number) : fmt::format("SIG{}", name);
}

std::vector<int> NumbersOf(const std::vector<Descriptor>& descriptors) {
  std::vector<int> numbers;
  numbers.reserve(descriptors.size());
  for (const Descriptor& one : descriptors) numbers.push_back(one.get());
  return numbers;
}

int UnreadBytes(const Descriptor& pipe) {
  int count = 0;
  ioctl(pipe.get(), FIONREAD, &count);
  return count;
}

// Gives the number of bytes read, which is 0 at the end of the pipe.
ssize_t PassOn(const Descriptor& pipe, Stream stream, const Process::Watch& watch) {
  std::array<char, 1 << 16> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(pipe.get(), buffer.data(), buffer.size()));
  if (count > 0) watch.on_output(stream, {buffer.data(), static_cast<size_t>(count)});
  return std::max<ssize_t>(count, 0);
}

uint64_t ResidentBytesBelow(pid_t process) {
  uint64_t pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> pages >> pages;
  uint64_t bytes = pages * getpagesize();
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) bytes += ResidentBytesBelow(child);
  return bytes;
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
    case Ending::Kind::kWorkerNeverStarted:
      return "the worker did not start";
    case Ending::Kind::kWorkerQuit:
      return fmt::format("the worker ended with exit status {} and no answer", ending.code);
    case Ending::Kind::kWorkerMixedUpRequests:
      return "the worker answered with another id than it was given";
    case Ending::Kind::kKeeperKilled:
      break;
  }
  return "its keeper was killed";
}

absl::StatusOr<Link> Link::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError(errno, "cannot make a pipe");
  return Link{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::StatusOr<Link> Link::Sockets(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError(errno, "cannot make a socket");
  }
  return Link{Descriptor(ends[0]), Descriptor(ends[1])};
}

absl::Status SendDescriptors(int socket, std::string_view message,
                             const std::vector<int>& descriptors) {
  const size_t bytes = descriptors.size() * sizeof(int);
  std::vector<char> control(CMSG_SPACE(bytes));
  iovec part{const_cast<char*>(message.data()), message.size()};
  msghdr whole{.msg_iov = &part,
               .msg_iovlen = 1,
               .msg_control = control.data(),
               .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&whole);
  header->cmsg_len = CMSG_LEN(bytes);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), descriptors.data(), bytes);
  if (sendmsg(socket, &whole, MSG_NOSIGNAL | MSG_DONTWAIT) >= 0) return absl::OkStatus();
  return SystemError(errno, "cannot pass on a descriptor");
}

absl::StatusOr<std::vector<Descriptor>> Process::Connect(bool takes_input) {
  std::vector<Descriptor> theirs;
  if (takes_input) {
    ASSIGN_OR_RETURN(Link pipe, Link::Pipe());
    input_ = std::move(pipe.theirs);
    fcntl(input_.get(), F_SETFL, O_NONBLOCK);
    input_reader_ = Descriptor(fcntl(pipe.ours.get(), F_DUPFD_CLOEXEC, 0));
    theirs.push_back(std::move(pipe.ours));
  } else {
    ASSIGN_OR_RETURN(theirs.emplace_back(), OpenFile("/dev/null", O_RDONLY));
  }
  for (Descriptor& output : outputs_) {
    ASSIGN_OR_RETURN(Link pipe, Link::Pipe());
    output = std::move(pipe.ours);
    theirs.push_back(std::move(pipe.theirs));
  }
  ASSIGN_OR_RETURN(Link sockets, Link::Sockets(SOCK_STREAM));
  static_assert(kKeeperSocket == 3 && kFirstInherited == 4);
  keeper_socket_ = std::move(sockets.ours);
  theirs.push_back(std::move(sockets.theirs));
  return theirs;
}

absl::StatusOr<std::unique_ptr<Process>> Process::Start(const Program& program, bool takes_input) {
  if (program.arguments.empty()) return BadInput("no program to run");
  std::unique_ptr<Process> process(new Process());
  process->name_ = program.arguments.front();
  ASSIGN_OR_RETURN(const std::vector<Descriptor> theirs, process->Connect(takes_input));
  std::vector<int> inherited = NumbersOf(theirs);
  inherited.insert(inherited.end(), program.inherited.begin(), program.inherited.end());
  ASSIGN_OR_RETURN(process->child_, SpawnKeeper(program, inherited));
  return process;
}

absl::StatusOr<std::unique_ptr<Process>> Process::Adopt(
    const std::function<absl::Status(const fs::path&, const std::vector<int>&)>& fork) {
  ASSIGN_OR_RETURN(const fs::path keeper, FindKeeper());
  std::unique_ptr<Process> process(new Process());
  ASSIGN_OR_RETURN(const std::vector<Descriptor> theirs, process->Connect(/*takes_input=*/true));
  RETURN_IF_ERROR(fork(keeper, NumbersOf(theirs)));
  return process;
}

Process::~Process() {
  if (keeper_socket_.get() < 0) return;
  Kill();
  Follow({.on_output = [](Stream, std::string_view) {}}).IgnoreError();
}

absl::StatusOr<std::optional<Ending>> Process::Follow(const Watch& watch) {
  const Clock::time_point started = Clock::now();
  const auto deadline = started + std::chrono::duration_cast<Clock::duration>(
                                      std::min(watch.timeout, kLongestTimeout));
  while (!ending_) {
    const Clock::time_point now = Clock::now();
    if (killed_at_) {
      // A copy that is not made yet will find our socket closed, and end by itself.
      stuck_ = now > *killed_at_ + (exists() ? kKillPatience : kPatienceWithUnmadeCopy);
      if (stuck_) Conclude(/*keeper_reported=*/false);
    } else if (watch.has_answered && watch.has_answered()) {
      // Its stderr may lag behind its answer.
      Drain(watch);
      return std::nullopt;
    } else if (now >= deadline) {
      Kill(Ending::Kind::kTimedOut);
    } else if (watch.should_stop && watch.should_stop()) {
      Kill();
    }
    if (!ending_)
      Exchange(watch, killed_at_ ? now + kStopCheckInterval
                                 : std::min(deadline, now + kStopCheckInterval));
  }
  Drain(watch);
  if (start_error_ != 0) {
    // The search gives EACCES for an absent program if a folder on the PATH is closed to us.
    return SystemError(start_error_ == EACCES ? ENOENT : start_error_, "cannot run " + name_);
  }
  ending_->seconds = std::chrono::duration<double>(Clock::now() - started).count();
  return ending_;
}

void Process::Glance(const std::function<void(Stream, std::string_view)>& on_output) {
  if (!ending_) Exchange({.on_output = on_output}, Clock::now());
  Drain({.on_output = on_output});
}

void Process::Exchange(const Watch& watch, Clock::time_point until) {
  std::array<pollfd, 4> events = {{{outputs_[0].get(), POLLIN},
                                   {outputs_[1].get(), POLLIN},
                                   {keeper_socket_.get(), POLLIN},
                                   {unwritten_.empty() ? -1 : input_.get(), POLLOUT}}};
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now());
  if (poll(events.data(), events.size(), std::max<int>(0, wait.count())) <= 0) return;
  for (const int i : {0, 1}) {
    if (events[i].revents != 0 && PassOn(outputs_[i], static_cast<Stream>(i), watch) == 0)
      outputs_[i] = {};
  }
  if (events[3].revents != 0) Write("");
  if (events[2].revents == 0) return;
  std::array<char, kReportBytes> bytes{};
  const ssize_t count = TEMP_FAILURE_RETRY(read(keeper_socket_.get(), bytes.data(), bytes.size()));
  if (count > 0) from_keeper_.append(bytes.data(), count);
  if (count <= 0 || from_keeper_.size() >= kReportBytes) Conclude(count > 0);
}

// What is in the pipes now is all; waiting for their end would wait for whoever escaped.
void Process::Drain(const Watch& watch) const {
  for (const int i : {0, 1}) {
    for (ssize_t left = UnreadBytes(outputs_[i]), count = 1; left > 0 && count > 0; left -= count) {
      count = PassOn(outputs_[i], static_cast<Stream>(i), watch);
    }
  }
}

void Process::Conclude(bool keeper_reported) {
  ending_ = {.kind = keeper_reported || stuck_ ? killed_for_ : Ending::Kind::kKeeperKilled};
  if (child_ != 0 && stuck_) {
    std::thread(Reap, child_).detach();
  } else if (child_ != 0) {
    // Until the keeper is reaped its number is ours, and so is the process group of that number.
    if (!keeper_reported) kill(-child_, SIGKILL);
    Reap(child_);
  }
  if (!keeper_reported) return;
  KeeperReport report{};
  std::memcpy(&report, from_keeper_.data() + sizeof(pid_t), sizeof report);
  start_error_ = report.start_error;
  if (report.ended_by_itself == 0) return;
  const int status = report.wait_status;
  ending_ = WIFSIGNALED(status) ? Ending{Ending::Kind::kSignalled, WTERMSIG(status)}
                                : Ending{Ending::Kind::kExited, WEXITSTATUS(status)};
}

void Process::Kill(Ending::Kind why) {
  if (killed_at_ || ending_) return;
  killed_at_ = Clock::now();
  killed_for_ = why;
  shutdown(keeper_socket_.get(), SHUT_WR);
}

void Process::Write(std::string_view input) {
  unwritten_ += input;
  const ssize_t count = write(input_.get(), unwritten_.data(), unwritten_.size());
  if (count > 0) unwritten_.erase(0, count);
}

bool Process::HasReadItsInput() const {
  return unwritten_.empty() && UnreadBytes(input_reader_) == 0;
}

void Process::CloseInput() {
  input_ = {};
  unwritten_.clear();
}

// These fail only if the keeper is gone, which Follow then reports.
void Process::LendLock(int lock) {
  SendDescriptors(keeper_socket_.get(), "+", {lock}).IgnoreError();
}
void Process::TakeLockBack() { send(keeper_socket_.get(), "-", 1, MSG_NOSIGNAL | MSG_DONTWAIT); }

uint64_t Process::ResidentBytes() const {
  pid_t keeper = 0;
  if (ending_ || from_keeper_.size() < sizeof keeper) return 0;
  std::memcpy(&keeper, from_keeper_.data(), sizeof keeper);
  return ResidentBytesBelow(keeper);
}

}  // namespace tuner
