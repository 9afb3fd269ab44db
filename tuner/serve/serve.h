// `tuner serve`.
#pragma once

#include "common/rpc/listen_options.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct ServeRequest {
  ListenOptions listen;
  std::string read_only_token_file;
};
// Makes this process a daemon, and serves the database until a signal stops it.
absl::Status Serve(const Context& context, const ServeRequest& request);

}  // namespace tuner
