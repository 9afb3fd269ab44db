// What the runner and the keeper agree on. Valid as C and as C++.
#pragma once

// The keeper's end of a socket. The keeper sends its process id, and one KeeperReport once every
// process is gone. The runner may send locks to hold, and closes its own end to stop the command.
enum { kKeeperSocket = 3 };

struct KeeperReport {
  // The errno of starting the command, or 0.
  int start_error;
  // Whether the command ended before it was told to stop. Only then is `wait_status` set.
  int ended_by_itself;
  int wait_status;
};
