// HOST:PORT, as daemons listen on it and clients name it.
#pragma once

#include <string>

#include "common/status/status.h"

namespace tuner {

// Whether it has that form; an IPv6 host is in brackets.
bool IsAddress(const std::string& text);

// Whether the host is `localhost` or a loopback number. It asks no name server, whose answer could
// change before the connection is made.
bool NamesLoopback(const std::string& address);

// kInvalidArgument, with the cause, unless `address` is a HOST:PORT that is free to listen on and
// either loopback or `beyond_loopback` is allowed. gRPC itself tells no cause, and is content with
// any one of a name's addresses, so that two daemons could both seem to have "localhost:7000".
absl::Status CheckListenAddress(const std::string& address, bool beyond_loopback);

}  // namespace tuner
