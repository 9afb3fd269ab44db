// `tuner serve`.
#pragma once

#include "common/rpc/listen_options.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct ServeRequest {
  // Without its address, the server only reads, and others may write to the folder.
  ListenOptions listen;
  // Empty is none. It has the TLS of `listen`.
  std::string http_address;
  std::string read_only_token_file;
  // Asked for the status that HTTP gives.
  RunnerChoice runners;
  std::string runner_token_file;
};
// Makes this process a daemon, and serves the database until a signal stops it.
absl::Status Serve(const Context& context, const ServeRequest& request);

}  // namespace tuner
