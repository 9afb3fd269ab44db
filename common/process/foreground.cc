#include "common/process/foreground.h"

#include <absl/cleanup/cleanup.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

namespace tuner {
namespace {

constexpr int kSignalledStatus = 128;
constexpr int kNotStartedStatus = 127;

}  // namespace

absl::Status BecomeProgram(const std::vector<std::string>& arguments,
                           const Environment& variables) {
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> texts = arguments;
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  execvp(pointers[0], pointers.data());
  return BadInput("cannot run '{}': {}", arguments[0], std::strerror(errno));
}

absl::StatusOr<int> RunInForeground(const std::vector<std::string>& arguments,
                                    const Environment& variables) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) sigaddset(&awaited, number);
  pthread_sigmask(SIG_BLOCK, &awaited, &before);
  const absl::Cleanup unblock = [&] { pthread_sigmask(SIG_SETMASK, &before, nullptr); };
  const pid_t child = fork();
  if (child < 0) return SystemError(errno, "cannot start " + arguments[0]);
  if (child == 0) {
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    fmt::print(stderr, "tuner: {}\n", MessageOf(BecomeProgram(arguments, variables)));
    _exit(kNotStartedStatus);
  }
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // One from the terminal has reached the program too.
    if (sigwaitinfo(&awaited, &signal) > 0 && signal.si_signo != SIGCHLD &&
        signal.si_code != SI_KERNEL)
      kill(child, signal.si_signo);
  }
  return WIFSIGNALED(status) ? kSignalledStatus + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace tuner
