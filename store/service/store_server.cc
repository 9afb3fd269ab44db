#include "store/service/store_server.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "common/rpc/rpc.h"
#include "tuner/v1/store.grpc.pb.h"

namespace tuner {
namespace {

using Context = grpc::ServerContext;

constexpr size_t kPageBytes = 256 << 10;
constexpr size_t kMaxBlobBytes = 256 << 20;

template <typename Item>
Database::Visitor<Item> WriteTo(grpc::ServerWriter<Item>* writer) {
  return [writer](const Item& item) { return writer->Write(item); };
}

template <typename Reply>
grpc::Status Answer(absl::StatusOr<Reply> result, Reply* reply) {
  if (result.ok()) *reply = *std::move(result);
  return ToGrpc(result.status());
}

class StoreService : public v1::Store::Service {
 public:
  explicit StoreService(Database& database) : database_(database) {}

  grpc::Status Append(Context* /*context*/, const v1::AppendRequest* request,
                      v1::AppendReply* /*reply*/) override {
    return ToGrpc(database_.Append(*request));
  }

  grpc::Status PutBlobs(Context* /*context*/, grpc::ServerReader<v1::Chunk>* reader,
                        v1::PutBlobsReply* /*reply*/) override {
    return ToGrpc(ReceiveBlobs(*reader));
  }

  grpc::Status GetBlob(Context* /*context*/, const v1::GetBlobRequest* request,
                       grpc::ServerWriter<v1::Chunk>* writer) override {
    const absl::StatusOr<std::string> content = database_.GetBlob(request->hash());
    if (content.ok()) SendInChunks(request->hash(), *content, WriteTo(writer));
    return ToGrpc(content.status());
  }

  grpc::Status ListStudies(Context* /*context*/, const v1::ListStudiesRequest* /*request*/,
                           grpc::ServerWriter<v1::StudySummary>* writer) override {
    return ToGrpc(database_.ListStudies(WriteTo(writer)));
  }

  grpc::Status ListSearches(Context* /*context*/, const v1::ListSearchesRequest* request,
                            grpc::ServerWriter<v1::Search>* writer) override {
    return ToGrpc(database_.ListSearches(*request, WriteTo(writer)));
  }

  grpc::Status ListKeys(Context* /*context*/, const v1::ListKeysRequest* request,
                        grpc::ServerWriter<v1::KeySummary>* writer) override {
    return ToGrpc(database_.ListKeys(*request, WriteTo(writer)));
  }

  grpc::Status ListTrials(Context* /*context*/, const v1::ListTrialsRequest* request,
                          grpc::ServerWriter<v1::TrialPage>* writer) override {
    v1::TrialPage page;
    size_t bytes = 0;
    const absl::Status status = database_.ListTrials(*request, [&](v1::Trial trial) {
      bytes += trial.ByteSizeLong();
      *page.add_trials() = std::move(trial);
      if (bytes < kPageBytes) return true;
      bytes = 0;
      return writer->Write(std::exchange(page, {}));
    });
    if (!page.trials().empty()) writer->Write(page);
    return ToGrpc(status);
  }

  grpc::Status GetTrial(Context* /*context*/, const v1::GetTrialRequest* request,
                        v1::LoggedTrial* reply) override {
    return Answer(database_.GetTrial(*request), reply);
  }

  grpc::Status GetLeaders(Context* /*context*/, const v1::GetLeadersRequest* request,
                          v1::Leaders* reply) override {
    return Answer(database_.GetLeaders(*request), reply);
  }

 private:
  absl::Status ReceiveBlobs(grpc::ServerReader<v1::Chunk>& reader) {
    std::string content;
    for (v1::Chunk chunk; reader.Read(&chunk);) {
      content += chunk.data();
      if (content.size() > kMaxBlobBytes) {
        return BadInput("a blob is larger than the limit of {} bytes", kMaxBlobBytes);
      }
      if (chunk.last()) {
        RETURN_IF_ERROR(database_.PutBlob(chunk.hash(), std::exchange(content, {})));
      }
    }
    return content.empty() ? absl::OkStatus() : BadInput("a blob ended before its last chunk");
  }

  Database& database_;
};

class InProcessStore : public StoreServer {
 public:
  explicit InProcessStore(std::unique_ptr<Database> database)
      : database_(std::move(database)),
        service_(*database_),
        server_(grpc::ServerBuilder().RegisterService(&service_).BuildAndStart()) {}

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    return server_->InProcessChannel({});
  }

  const std::string& database_id() const override { return database_->id(); }

 private:
  std::unique_ptr<Database> database_;
  StoreService service_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<StoreServer>> StoreServer::Start(const fs::path& path,
                                                                Access access) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Database::Open(path, access));
  return std::make_unique<InProcessStore>(std::move(database));
}

}  // namespace tuner
