#pragma once

#include <string>

#include "common/status/status.h"

namespace tuner {

// kInvalidArgument, with the cause, unless `address` is a HOST:PORT that is free to listen on and
// either loopback or `beyond_loopback` is allowed. gRPC itself tells no cause, and is content with
// any one of a name's addresses, so that two daemons could both seem to have "localhost:7000".
absl::Status CheckListenAddress(const std::string& address, bool beyond_loopback);

}  // namespace tuner
