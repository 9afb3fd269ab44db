// The port of `tuner serve --http`: the page, JSON and metrics. It only reads.
#pragma once

#include <map>
#include <memory>
#include <thread>

#include "tuner/serve/http_api.h"
#include "tuner/serve/tokens.h"

namespace httplib {
class Server;
struct Request;
struct Response;
}  // namespace httplib

namespace tuner {

// Destroying it lets the requests in progress end.
class HttpServer {
 public:
  // `api` outlives it.
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(HttpApi& api,
                                                           const ListenOptions& listen,
                                                           ServerTokens tokens);
  ~HttpServer();

  // As a browser takes it.
  const std::string& url() const { return url_; }

 private:
  HttpServer(HttpApi& api, ServerTokens tokens);

  absl::Status ReadPage();
  absl::Status Bind(const ListenOptions& listen);
  void Respond(const httplib::Request& request, httplib::Response& response) const;
  absl::Status RespondWithData(const httplib::Request& request, httplib::Response& response) const;

  HttpApi& api_;
  ServerTokens tokens_;
  // By path: the content and its type.
  std::map<std::string, std::pair<std::string, std::string>> page_;
  std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::jthread listener_;
};

}  // namespace tuner
