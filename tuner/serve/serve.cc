#include "tuner/serve/serve.h"

#include <malloc.h>

#include "common/records/stamps.h"
#include "common/rpc/address.h"
#include "tuner/serve/database_server.h"
#include "tuner/serve/http_server.h"

namespace tuner {
namespace {

absl::Status CheckRequest(const Context& context, const ServeRequest& request) {
  if (NamesServer(context.database)) {
    return BadInput("`serve` takes a folder for --db, not the server {}", context.database);
  }
  if (request.listen.address.empty() && request.http_address.empty())
    return BadInput("`serve` needs --listen, --http or both");
  const bool is_own_page = request.listen.address.empty() && NamesLoopback(request.http_address);
  if (context.token_file.empty() && !is_own_page)
    return BadInput("`serve` needs --token-file; see `tuner keys`");
  return request.runners.addresses.empty() ? absl::OkStatus()
                                           : ReadTokenFile(request.runner_token_file).status();
}

absl::StatusOr<ServerTokens> TokensFor(const Context& context, const ServeRequest& request) {
  ServerTokens tokens{NewId() + NewId()};
  if (!context.token_file.empty()) {
    ASSIGN_OR_RETURN(tokens.read_write, ReadTokenFile(context.token_file));
  }
  if (!request.read_only_token_file.empty()) {
    ASSIGN_OR_RETURN(tokens.read_only, ReadTokenFile(request.read_only_token_file));
  }
  if (tokens.read_write != tokens.read_only) return tokens;
  return BadInput("the read-only token must differ from the read-write one");
}

}  // namespace

absl::Status Serve(const Context& context, const ServeRequest& request) {
  RETURN_IF_ERROR(CheckRequest(context, request));
  BecomeDaemon();
  // By default each of gRPC's threads keeps, for good, the most memory that it ever needed.
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 64 << 10);
  ASSIGN_OR_RETURN(const ServerTokens tokens, TokensFor(context, request));
  ListenOptions listen = request.listen;
  listen.insecure = context.insecure;
  const bool writes = !listen.address.empty();
  ASSIGN_OR_RETURN(const auto database,
                   ServedDatabase::Open(context.database, writes ? Access::kWrite : Access::kRead));
  std::unique_ptr<DatabaseServer> grpc_server;
  if (writes) {
    ASSIGN_OR_RETURN(grpc_server, DatabaseServer::Start(*database, listen, tokens));
  }
  Context to_runners = context;
  to_runners.token_file = request.runner_token_file;
  HttpApi api(*database, to_runners, request.runners);
  std::unique_ptr<HttpServer> http_server;
  if (!request.http_address.empty()) {
    ListenOptions http = listen;
    http.address = request.http_address;
    ASSIGN_OR_RETURN(http_server, HttpServer::Start(api, http, tokens));
  }

  if (grpc_server != nullptr) Announce(listen, grpc_server->port());
  if (http_server != nullptr) {
    fmt::print("listening on {}{}\n", http_server->url(),
               context.token_file.empty() ? "#token=" + tokens.read_write : "");
    std::fflush(stdout);
  }
  while (AwaitStopSignal(std::chrono::hours(1)) == 0) {
  }
  LogLine("stopping");
  return absl::OkStatus();
}

}  // namespace tuner
