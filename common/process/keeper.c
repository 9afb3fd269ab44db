// tuner-keeper PROGRAM [ARGUMENT]...
// tuner-keeper --child PID
//
// Runs a command for the runner. When the command ends or the runner's socket closes, it kills and
// reaps every descendant, and only then exits and so frees the locks that it holds. In the second
// form the command is a child already: a worker has forked it, and then become this program.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/process/keeper_protocol.h"

// Gives 0 or an errno.
static int StartCommand(char** arguments, pid_t* command) {
  sigset_t none;
  sigemptyset(&none);
  sigset_t all;
  memset(&all, 0xff, sizeof all);  // sigfillset leaves out libc's own two, which would be ignored.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  return posix_spawnp(command, arguments[0], NULL, &attributes, arguments, environ);
}

static void ClearSignals(int child_signals) {
  struct signalfd_siginfo ignored;
  while (read(child_signals, &ignored, sizeof ignored) > 0) continue;
}

// Lets go of the last lock, and keeps the one that the runner sends, if it sends one. False once
// the socket has closed.
static int TakeLock(void) {
  static int held = -1;
  char byte = 0;
  struct iovec part = {&byte, 1};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof held)];
  struct msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  if (recvmsg(kKeeperSocket, &message, MSG_CMSG_CLOEXEC) <= 0) return 0;
  const struct cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (held >= 0) close(held);
  held = -1;
  if (header != NULL) memcpy(&held, CMSG_DATA(header), sizeof held);
  return 1;
}

// Returns when the command has ended or the socket has closed. Reaps orphans meanwhile.
static void WaitForCommand(pid_t command, int child_signals, struct KeeperReport* report) {
  struct pollfd events[] = {{child_signals, POLLIN, 0}, {kKeeperSocket, POLLIN, 0}};
  do {
    ClearSignals(child_signals);
    int status = 0;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
      if (ended != command) continue;
      report->ended_by_itself = 1;
      report->wait_status = status;
      return;
    }
    poll(events, 2, -1);
  } while (events[1].revents == 0 || TakeLock());
}

// 0 if the process is gone.
static pid_t ParentOf(pid_t process) {
  char text[256];
  snprintf(text, sizeof text, "/proc/%d/stat", process);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  const ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  if (length <= 0) return 0;
  text[length] = '\0';
  // The line reads "PID (NAME) STATE PARENT ...", and the name may hold anything.
  const char* name_end = strrchr(text, ')');
  return name_end != NULL && strlen(name_end) > 4 ? atoi(name_end + 4) : 0;
}

// Only we can reap our children, so their numbers cannot pass to a stranger before the kill.
static void KillChildren(void) {
  DIR* processes = opendir("/proc");
  if (processes == NULL) return;
  const pid_t self = getpid();
  for (const struct dirent* entry; (entry = readdir(processes)) != NULL;) {
    const pid_t process = atoi(entry->d_name);
    if (process > 0 && ParentOf(process) == self) kill(process, SIGKILL);
  }
  closedir(processes);
}

// The children of each one killed become ours, so this goes down a generation at a time.
static void EndDescendants(int child_signals) {
  while (1) {
    ClearSignals(child_signals);
    pid_t ended;
    while ((ended = waitpid(-1, NULL, WNOHANG | __WALL)) > 0) continue;
    if (ended < 0 && errno == ECHILD) return;
    KillChildren();
    struct pollfd event = {child_signals, POLLIN, 0};
    poll(&event, 1, 50);
  }
}

int main(int count, char** arguments) {
  if (count < 2 || fcntl(kKeeperSocket, F_SETFD, FD_CLOEXEC) != 0) {
    fputs("tuner-keeper is started by tuner and tuner-runner, not by hand\n", stderr);
    return 2;
  }
  // The command shares our process group, and scripts do `kill 0`.
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, NULL);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const int child_signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);

  struct KeeperReport report = {0};
  const pid_t self = getpid();
  send(kKeeperSocket, &self, sizeof self, MSG_NOSIGNAL);
  pid_t command = count == 3 && strcmp(arguments[1], "--child") == 0 ? atoi(arguments[2]) : 0;
  if (child_signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0) {
    report.start_error = errno;
  } else if (command == 0) {
    report.start_error = StartCommand(arguments + 1, &command);
  }
  if (report.start_error == 0) {
    WaitForCommand(command, child_signals, &report);
    EndDescendants(child_signals);
  }
  send(kKeeperSocket, &report, sizeof report, MSG_NOSIGNAL);
  return 0;
}
