#include "tuner/serve/serve.h"

#include <malloc.h>

#include "common/rpc/token.h"
#include "tuner/serve/database_server.h"

namespace tuner {

absl::Status Serve(const Context& context, const ServeRequest& request) {
  if (NamesServer(context.database)) {
    return BadInput("`serve` takes a folder for --db, not the server {}", context.database);
  }
  if (context.token_file.empty()) return BadInput("`serve` needs --token-file; see `tuner keys`");
  BecomeDaemon();
  // By default each of gRPC's threads keeps, for good, the most memory that it ever needed.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
  ServeOptions options{.listen = request.listen};
  options.listen.insecure = context.insecure;
  ASSIGN_OR_RETURN(options.token, ReadTokenFile(context.token_file));
  if (!request.read_only_token_file.empty()) {
    ASSIGN_OR_RETURN(options.read_only_token, ReadTokenFile(request.read_only_token_file));
  }
  ASSIGN_OR_RETURN(const auto store, StoreClient::Open(context.database, Access::kWrite));
  ASSIGN_OR_RETURN(const auto server, DatabaseServer::Start(*store, options));
  Announce(options.listen, server->port());
  while (AwaitStopSignal(std::chrono::hours(1)) == 0) {
  }
  LogLine("stopping");
  return absl::OkStatus();
}

}  // namespace tuner
