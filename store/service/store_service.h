// The gRPC service in front of a database.
#pragma once

#include <functional>
#include <memory>

#include "store/database/database.h"

namespace grpc {
class ServerContextBase;
class Service;
}  // namespace grpc

namespace tuner {

// Says whether a call may have that access.
using StoreGate = std::function<absl::Status(const grpc::ServerContextBase&, Access)>;

// The database must outlive it.
std::shared_ptr<grpc::Service> MakeStoreService(Database& database, StoreGate gate);

}  // namespace tuner
