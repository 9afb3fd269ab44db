// The port of `tuner serve --listen`: a database and its answers over gRPC.
#pragma once

#include <memory>
#include <string>

#include "common/rpc/daemon.h"
#include "tuner/serve/served_database.h"
#include "tuner/serve/tokens.h"

namespace tuner {

// Destroying it gives the calls in progress a moment to end.
class DatabaseServer {
 public:
  // The database is open for writing, and outlives the server.
  static absl::StatusOr<std::unique_ptr<DatabaseServer>> Start(ServedDatabase& database,
                                                               const ListenOptions& listen,
                                                               const ServerTokens& tokens);
  ~DatabaseServer();

  int port() const { return port_.number; }

 private:
  std::shared_ptr<grpc::Service> store_service_;
  std::shared_ptr<grpc::Service> answers_service_;
  Port port_;
};

}  // namespace tuner
