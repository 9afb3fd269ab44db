// What the addresses under /api answer. docs/server.md lists them.
#pragma once

#include "tuner/serve/http_query.h"
#include "tuner/serve/served_database.h"
#include "tuner/workflows/json.h"

namespace tuner {

struct ApiCall;

// Thread-safe. The database outlives it.
class HttpApi {
 public:
  // `runners` are asked for the status, with the context's token.
  HttpApi(ServedDatabase& database, Context context, RunnerChoice runners);

  // kNotFound also for an unknown address or study.
  absl::StatusOr<Json> Get(const std::string& path, HttpQuery query);
  // In Prometheus's text format.
  absl::StatusOr<std::string> Metrics();

 private:
  absl::StatusOr<Context> CurrentContext();

  absl::StatusOr<Json> GetBest(ApiCall& call);
  absl::StatusOr<Json> GetAnswers(ApiCall& call);
  absl::StatusOr<Json> GetCharts(ApiCall& call);
  absl::StatusOr<Json> GetStatus(ApiCall& call);

  ServedDatabase& database_;
  Context context_;
  RunnerChoice runners_;
  RecentItems<const Json> charts_;
};

}  // namespace tuner
