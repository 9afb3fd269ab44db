// `tuner serve`: a database and its answers on a port.
#pragma once

#include <memory>
#include <string>

#include "common/rpc/daemon.h"
#include "store/service/store_client.h"

namespace tuner {

struct ServeOptions {
  ListenOptions listen;
  // Required.
  std::string token;
  // Empty is none.
  std::string read_only_token;
};

// Destroying it gives the calls in progress a moment to end.
class DatabaseServer {
 public:
  // `store` is a local one, open for writing, and outlives the server.
  static absl::StatusOr<std::unique_ptr<DatabaseServer>> Start(const StoreClient& store,
                                                               const ServeOptions& options);
  ~DatabaseServer();

  int port() const { return port_.number; }

 private:
  std::shared_ptr<grpc::Service> store_service_;
  std::shared_ptr<grpc::Service> answers_service_;
  Port port_;
};

}  // namespace tuner
