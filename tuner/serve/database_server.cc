#include "tuner/serve/database_server.h"

#include <grpcpp/server.h>

#include "common/rpc/rpc.h"
#include "common/values/wire.h"
#include "store/service/store_service.h"
#include "tuner/v1/answers.grpc.pb.h"

namespace tuner {
namespace {

constexpr auto kShutdownGrace = std::chrono::seconds(2);

class AnswersService : public v1::Answers::Service {
 public:
  AnswersService(ServedDatabase& database, Gate gate)
      : database_(database), gate_(std::move(gate)) {}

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
    ASSIGN_OR_RETURN(const Answer answer, database_.Best(query));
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

  ServedDatabase& database_;
  Gate gate_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DatabaseServer>> DatabaseServer::Start(ServedDatabase& database,
                                                                      const ListenOptions& listen,
                                                                      const ServerTokens& tokens) {
  ASSIGN_OR_RETURN(const auto store, database.Store());
  const StoreGate gate = [tokens](const grpc::ServerContextBase& context, Access access) {
    return tokens.Admit(AuthorizationOf(context), context.peer(), access);
  };
  const Gate to_read = [gate](const auto& context) { return gate(context, Access::kRead); };
  auto server = std::make_unique<DatabaseServer>();
  server->store_service_ = MakeStoreService(*store->local_database(), gate);
  server->answers_service_ = std::make_shared<AnswersService>(database, to_read);
  ASSIGN_OR_RETURN(
      server->port_,
      OpenPort(listen, {server->store_service_.get(), server->answers_service_.get()}, to_read));
  return server;
}

DatabaseServer::~DatabaseServer() {
  if (port_.server) port_.server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
}

}  // namespace tuner
