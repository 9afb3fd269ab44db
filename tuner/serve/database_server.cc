#include "tuner/serve/database_server.h"

#include <grpcpp/server.h>

#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "common/values/wire.h"
#include "store/service/store_service.h"
#include "tuner/catalogue/best.h"
#include "tuner/v1/answers.grpc.pb.h"

namespace tuner {
namespace {

constexpr auto kShutdownGrace = std::chrono::seconds(2);

absl::Status Admit(const ServeOptions& options, const grpc::ServerContextBase& context,
                   Access access) {
  absl::Status status = RequireToken(options.token, context);
  if (status.ok()) return status;
  if (options.read_only_token.empty() || !RequireToken(options.read_only_token, context).ok()) {
    LogLine(fmt::format("refused {}: {}", context.peer(), MessageOf(status)));
    return status;
  }
  return access == Access::kRead ? absl::OkStatus()
                                 : absl::PermissionDeniedError("this token is read-only");
}

class AnswersService : public v1::Answers::Service {
 public:
  AnswersService(const StoreClient& store, Gate gate) : store_(store), gate_(std::move(gate)) {}

  grpc::Status GetBest(grpc::ServerContext* context, const v1::GetBestRequest* request,
                       v1::GetBestReply* reply) override {
    const absl::Status admitted = gate_(*context);
    return ToGrpc(admitted.ok() ? Find(*request, *reply) : admitted);
  }

 private:
  absl::Status Find(const v1::GetBestRequest& request, v1::GetBestReply& reply) const {
    BestQuery query{.study = request.study(),
                    .device_model = request.device_model(),
                    .top = std::max(request.top(), 1U),
                    .exact = request.exact(),
                    .release = {request.release(), request.latest(), request.toolchain()}};
    RETURN_IF_ERROR(query.SetCase({request.case_pairs()}));
    ASSIGN_OR_RETURN(const Answer answer, FindBest(store_, query));
    *reply.mutable_configuration() = ToWire(answer.choice.configuration);
    reply.set_time_us(answer.choice.time_us);
    reply.set_match(answer.inferred() ? "inferred" : "exact");
    reply.set_release(answer.release);
    reply.set_stale(answer.stale);
    reply.set_verified(answer.choice.verified);
    *reply.mutable_key() = answer.key;
    if (answer.choice.verdict) *reply.mutable_verdict() = *answer.choice.verdict;
    for (const Answer::Neighbour& neighbour : answer.neighbours) {
      v1::GetBestReply::Neighbour& added = *reply.add_neighbours();
      *added.mutable_key() = neighbour.key;
      added.set_distance(neighbour.distance);
      added.set_configurations(neighbour.configurations);
      added.set_time_us(neighbour.time_us);
    }
    for (const Choice& choice : answer.runners_up) {
      v1::GetBestReply::RunnerUp& added = *reply.add_runners_up();
      *added.mutable_configuration() = ToWire(choice.configuration);
      added.set_time_us(choice.time_us);
      added.set_verified(choice.verified);
    }
    return absl::OkStatus();
  }

  const StoreClient& store_;
  Gate gate_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DatabaseServer>> DatabaseServer::Start(const StoreClient& store,
                                                                      const ServeOptions& options) {
  if (options.token == options.read_only_token) {
    return BadInput("the read-only token must differ from the read-write one");
  }
  const StoreGate gate = std::bind_front(Admit, options);
  const Gate to_read = [gate](const auto& context) { return gate(context, Access::kRead); };
  auto server = std::make_unique<DatabaseServer>();
  server->store_service_ = MakeStoreService(*store.local_database(), gate);
  server->answers_service_ = std::make_shared<AnswersService>(store, to_read);
  ASSIGN_OR_RETURN(
      server->port_,
      OpenPort(options.listen, {server->store_service_.get(), server->answers_service_.get()},
               to_read));
  return server;
}

DatabaseServer::~DatabaseServer() {
  if (port_.server) port_.server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace tuner
