// A database behind its gRPC service, inside the calling process.
#pragma once

#include <memory>

#include "store/database/database.h"

namespace grpc {
class Channel;
}

namespace tuner {

// Destroying it waits for the calls in progress and closes the database.
class StoreServer {
 public:
  static absl::StatusOr<std::unique_ptr<StoreServer>> Start(const fs::path& path, Access access);
  virtual ~StoreServer() = default;

  virtual std::shared_ptr<grpc::Channel> InProcessChannel() = 0;
  virtual const std::string& database_id() const = 0;
};

}  // namespace tuner
