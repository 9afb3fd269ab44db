#include "tuner/serve/http_server.h"

#include <absl/strings/strip.h>
#include <httplib.h>

#include "common/files/install_folders.h"
#include "common/rpc/address.h"

namespace tuner {
namespace {

// A connection has a thread for as long as it is open, and a browser opens six.
constexpr size_t kMostConnections = 128;
constexpr time_t kIdleConnectionSeconds = 2;
constexpr size_t kRequestsPerConnection = 10'000;
// With the charset the library leaves it uncompressed. Its Brotli takes a second for a megabyte.
constexpr const char* kJsonType = "application/json; charset=utf-8";

enum HttpCode {
  kBadRequest = 400,
  kUnauthorized = 401,
  kNoSuchThing = 404,
  kMethodNotAllowed = 405,
  kAddressTooLong = 414,
  kServerFault = 500,
};

void Refuse(httplib::Response& response, int code, const std::string& cause) {
  response.status = code;
  response.set_content(ToLine({{"error", cause}}) + "\n", kJsonType);
}

HttpCode CodeOf(const absl::Status& status) {
  if (absl::IsInvalidArgument(status)) return kBadRequest;
  if (absl::IsUnauthenticated(status)) return kUnauthorized;
  return absl::IsNotFound(status) ? kNoSuchThing : kServerFault;
}

// For what the library refuses before we see it.
void ExplainRefusal(const httplib::Request& /*request*/, httplib::Response& response) {
  if (!response.body.empty()) return;
  Refuse(response, response.status,
         response.status == kAddressTooLong
             ? fmt::format("the request's first line is longer than {} bytes",
                           CPPHTTPLIB_REQUEST_URI_MAX_LENGTH)
             : fmt::format("the request is not well-formed HTTP, or has a header of over {} bytes",
                           CPPHTTPLIB_HEADER_MAX_LENGTH));
}

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(HttpApi& api,
                                                              const ListenOptions& listen,
                                                              ServerTokens tokens) {
  std::unique_ptr<HttpServer> self(new HttpServer(api, std::move(tokens)));
  RETURN_IF_ERROR(self->ReadPage());
  RETURN_IF_ERROR(self->Bind(listen));
  httplib::Server& server = *self->server_;
  server.new_task_queue = [] { return new httplib::ThreadPool(kMostConnections); };
  server.set_keep_alive_timeout(kIdleConnectionSeconds)
      .set_keep_alive_max_count(kRequestsPerConnection)
      .set_default_headers({{"Cache-Control", "no-store"},
                            {"X-Content-Type-Options", "nosniff"},
                            {"Content-Security-Policy",
                             "default-src 'self'; img-src data:; frame-ancestors 'none'"}})
      .set_error_handler(httplib::Server::Handler(ExplainRefusal))
      .set_pre_routing_handler([self = self.get()](const auto& request, auto& response) {
        self->Respond(request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
  self->listener_ = std::jthread([&server] { server.listen_after_bind(); });
  // A stop before that would be lost.
  while (!server.is_running()) std::this_thread::yield();
  return self;
}

HttpServer::HttpServer(HttpApi& api, ServerTokens tokens) : api_(api), tokens_(std::move(tokens)) {}

HttpServer::~HttpServer() {
  if (server_ != nullptr) server_->stop();
}

absl::Status HttpServer::ReadPage() {
  const fs::path resources = FindInstallFolders().share / "resources";
  for (const auto& [path, file, type] : {std::tuple("/", "page/index.html", "text/html"),
                                         {"/report.css", "report/page.css", "text/css"},
                                         {"/page.css", "page/page.css", "text/css"},
                                         {"/page.js", "page/page.js", "text/javascript"},
                                         {"/parts.js", "page/parts.js", "text/javascript"},
                                         {"/views.js", "page/views.js", "text/javascript"},
                                         {"/words.js", "page/words.js", "text/javascript"}}) {
    ASSIGN_OR_RETURN(std::string content, ReadFile(resources / file));
    page_[path] = {std::move(content), fmt::format("{}; charset=utf-8", type)};
  }
  return absl::OkStatus();
}

absl::Status HttpServer::Bind(const ListenOptions& listen) {
  const bool has_tls = !listen.tls_cert.empty();
  RETURN_IF_ERROR(CheckListenAddress(listen.address, listen.insecure || has_tls));
  server_ = has_tls ? std::make_unique<httplib::SSLServer>(listen.tls_cert.c_str(),
                                                           listen.tls_key.c_str())
                    : std::make_unique<httplib::Server>();
  if (!server_->is_valid()) {
    return BadInput("cannot listen on {}: {} and {} are not a PEM certificate and its key",
                    listen.address, listen.tls_cert.native(), listen.tls_key.native());
  }
  int socket = -1;
  // The library's own options would let two servers share a port.
  server_->set_tcp_nodelay(true).set_socket_options([&socket](int made) {
    const int on = 1;
    setsockopt(socket = made, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
  const size_t colon = listen.address.rfind(':');
  const std::string host = listen.address.substr(0, colon);
  const std::string bare_host(absl::StripSuffix(absl::StripPrefix(host, "["), "]"));
  int port = std::stoi(listen.address.substr(colon + 1));
  const bool is_bound = port == 0 ? (port = server_->bind_to_any_port(bare_host)) > 0
                                  : server_->bind_to_port(bare_host, port);
  // With the library's queue of five, a burst of clients would wait a second.
  if (!is_bound || ::listen(socket, SOMAXCONN) != 0)
    return BadInput("cannot listen on {}", listen.address);
  url_ = fmt::format("{}://{}:{}/", has_tls ? "https" : "http", host, port);
  return absl::OkStatus();
}

void HttpServer::Respond(const httplib::Request& request, httplib::Response& response) const {
  if (request.method != "GET" && request.method != "HEAD") {
    response.set_header("Allow", "GET, HEAD");
    response.set_header("Connection", "close");
    return Refuse(response, kMethodNotAllowed, "this port only reads; use GET");
  }
  // The page's own files hold nothing of the database.
  if (const auto file = page_.find(request.path); file != page_.end())
    return response.set_content(file->second.first, file->second.second);
  const absl::Status status = RespondWithData(request, response);
  if (absl::IsUnauthenticated(status)) response.set_header("WWW-Authenticate", "Bearer");
  if (!status.ok()) Refuse(response, CodeOf(status), MessageOf(status));
}

absl::Status HttpServer::RespondWithData(const httplib::Request& request,
                                         httplib::Response& response) const {
  std::optional<std::string> token;
  if (request.has_header("Authorization")) token = request.get_header_value("Authorization");
  RETURN_IF_ERROR(tokens_.Admit(token, request.remote_addr, Access::kRead));
  if (request.path == "/metrics") {
    ASSIGN_OR_RETURN(const std::string text, api_.Metrics());
    response.set_content(text, "text/plain; version=0.0.4; charset=utf-8");
    return absl::OkStatus();
  }
  const size_t mark = request.target.find('?');
  ASSIGN_OR_RETURN(
      HttpQuery query,
      HttpQuery::Parse(mark == std::string::npos ? "" : request.target.substr(mark + 1)));
  ASSIGN_OR_RETURN(const Json json, api_.Get(request.path, std::move(query)));
  response.set_content(ToLine(json) + "\n", kJsonType);
  return absl::OkStatus();
}

}  // namespace tuner
