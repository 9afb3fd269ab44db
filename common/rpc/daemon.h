// What `tuner-runner` and `tuner serve` share: a port with TLS, health and reflection, and signals.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/rpc/listen_options.h"
#include "common/status/status.h"

namespace grpc {
class Server;
class ServerContextBase;
class Service;
}  // namespace grpc

namespace tuner {

// Says whether a call may go ahead.
using Gate = std::function<absl::Status(const grpc::ServerContextBase&)>;

struct Port {
  std::shared_ptr<grpc::Server> server;
  // The system chose it if 0 was asked for.
  int number = 0;
};

// The services guard their own calls, and must outlive the server. `gate` guards reflection; health
// is open to all.
absl::StatusOr<Port> OpenPort(const ListenOptions& options,
                              const std::vector<grpc::Service*>& services, const Gate& gate);

// Call it before any thread starts, so that only AwaitStopSignal gets SIGINT and SIGTERM.
void BecomeDaemon();
// Tells whoever started the daemon that it is ready.
void Announce(const ListenOptions& options, int port);
// The signal's number, or 0 if none came in time.
int AwaitStopSignal(std::chrono::milliseconds patience);
// To stderr, with the date.
void LogLine(const std::string& line);

}  // namespace tuner
