#include "store/service/store_service.h"

#include "common/records/stamps.h"
#include "common/rpc/rpc.h"
#include "tuner/v1/store.grpc.pb.h"

namespace tuner {
namespace {

using Context = grpc::ServerContext;

constexpr size_t kMaxBlobBytes = 256 << 20;
constexpr size_t kMaxAppendBytes = 512 << 20;

template <typename Item>
Database::Visitor<Item> WriteTo(grpc::ServerWriter<Item>* writer) {
  return [writer](const Item& item) { return writer->Write(item); };
}

template <typename Reply>
absl::Status Fill(Reply& reply, absl::StatusOr<Reply> result) {
  if (!result.ok()) return result.status();
  reply = *std::move(result);
  return absl::OkStatus();
}

// Gathers small records into messages of a good size.
template <typename Page>
class Pager {
 public:
  explicit Pager(grpc::ServerWriter<Page>& writer) : writer_(writer) {}

  Page& page() { return page_; }
  // Both give false once the client has gone.
  bool Added(size_t bytes) { return (bytes_ += bytes) < kPageBytes || Flush(); }
  bool Flush() { return std::exchange(bytes_, 0) == 0 || writer_.Write(std::exchange(page_, {})); }

 private:
  static constexpr size_t kPageBytes = 256 << 10;

  grpc::ServerWriter<Page>& writer_;
  Page page_;
  size_t bytes_ = 0;
};

class StoreService : public v1::Store::Service {
 public:
  StoreService(Database& database, StoreGate gate) : database_(database), gate_(std::move(gate)) {}

  grpc::Status Describe(Context* context, const v1::DescribeStoreRequest* /*request*/,
                        v1::DescribeStoreReply* reply) override {
    return Serve(*context, Access::kRead, [&] {
      reply->set_version(Version());
      reply->set_database_id(database_.id());
      reply->set_may_write(gate_(*context, Access::kWrite).ok());
      return absl::OkStatus();
    });
  }

  grpc::Status Append(Context* context, const v1::AppendRequest* request,
                      v1::AppendReply* /*reply*/) override {
    return Serve(*context, Access::kWrite, [&] { return database_.Append(*request); });
  }

  grpc::Status AppendAll(Context* context, grpc::ServerReader<v1::AppendPage>* reader,
                         v1::AppendReply* /*reply*/) override {
    return Serve(*context, Access::kWrite, [&] { return ReceiveRecords(*reader); });
  }

  grpc::Status PutBlobs(Context* context, grpc::ServerReader<v1::Chunk>* reader,
                        v1::PutBlobsReply* /*reply*/) override {
    return Serve(*context, Access::kWrite, [&] { return ReceiveBlobs(*reader); });
  }

  grpc::Status GetBlob(Context* context, const v1::GetBlobRequest* request,
                       grpc::ServerWriter<v1::Chunk>* writer) override {
    return Serve(*context, Access::kRead, [&] {
      const absl::StatusOr<std::string> content = database_.GetBlob(request->hash());
      if (content.ok()) SendInChunks(request->hash(), *content, WriteTo(writer));
      return content.status();
    });
  }

  grpc::Status ListStudies(Context* context, const v1::ListStudiesRequest* /*request*/,
                           grpc::ServerWriter<v1::StudySummary>* writer) override {
    return Serve(*context, Access::kRead, [&] { return database_.ListStudies(WriteTo(writer)); });
  }

  grpc::Status ListSearches(Context* context, const v1::ListSearchesRequest* request,
                            grpc::ServerWriter<v1::Search>* writer) override {
    return Serve(*context, Access::kRead,
                 [&] { return database_.ListSearches(*request, WriteTo(writer)); });
  }

  grpc::Status ListKeys(Context* context, const v1::ListKeysRequest* request,
                        grpc::ServerWriter<v1::KeySummary>* writer) override {
    return Serve(*context, Access::kRead,
                 [&] { return database_.ListKeys(*request, WriteTo(writer)); });
  }

  grpc::Status ListTrials(Context* context, const v1::ListTrialsRequest* request,
                          grpc::ServerWriter<v1::TrialPage>* writer) override {
    return Serve(*context, Access::kRead, [&] {
      Pager pager(*writer);
      const absl::Status status = database_.ListTrials(*request, [&](v1::Trial trial) {
        return pager.Added((*pager.page().add_trials() = std::move(trial)).ByteSizeLong());
      });
      pager.Flush();
      return status;
    });
  }

  grpc::Status GetTrial(Context* context, const v1::GetTrialRequest* request,
                        v1::LoggedTrial* reply) override {
    return Serve(*context, Access::kRead,
                 [&] { return Fill(*reply, database_.GetTrial(*request)); });
  }

  grpc::Status GetLeaders(Context* context, const v1::GetLeadersRequest* request,
                          v1::Leaders* reply) override {
    return Serve(*context, Access::kRead,
                 [&] { return Fill(*reply, database_.GetLeaders(*request)); });
  }

  grpc::Status ListStandings(Context* context, const v1::Key* key,
                             grpc::ServerWriter<v1::StandingPage>* writer) override {
    return Serve(*context, Access::kRead, [&] {
      Pager pager(*writer);
      const absl::Status status = database_.ListStandings(*key, [&](v1::Standing standing) {
        return pager.Added((*pager.page().add_standings() = std::move(standing)).ByteSizeLong());
      });
      pager.Flush();
      return status;
    });
  }

  grpc::Status ListVerdicts(Context* context, const v1::Key* key,
                            grpc::ServerWriter<v1::Verdict>* writer) override {
    return Serve(*context, Access::kRead,
                 [&] { return database_.ListVerdicts(*key, WriteTo(writer)); });
  }

  grpc::Status FindWrong(Context* context, const v1::FindWrongRequest* request,
                         v1::FindWrongReply* reply) override {
    return Serve(*context, Access::kRead,
                 [&] { return Fill(*reply, database_.FindWrong(*request)); });
  }

  grpc::Status ListApplications(Context* context, const v1::ListApplicationsRequest* request,
                                grpc::ServerWriter<v1::Application>* writer) override {
    return Serve(*context, Access::kRead,
                 [&] { return database_.ListApplications(request->study(), WriteTo(writer)); });
  }

  grpc::Status DeleteStudy(Context* context, const v1::DeleteStudyRequest* request,
                           v1::Removal* reply) override {
    return Serve(*context, request->dry_run() ? Access::kRead : Access::kWrite,
                 [&] { return Fill(*reply, database_.DeleteStudy(*request)); });
  }

  grpc::Status Prune(Context* context, const v1::PruneRequest* request,
                     v1::Removal* reply) override {
    return Serve(*context, request->dry_run() ? Access::kRead : Access::kWrite,
                 [&] { return Fill(*reply, database_.Prune(*request)); });
  }

  grpc::Status Dump(Context* context, const v1::DumpRequest* /*request*/,
                    grpc::ServerWriter<v1::DumpPage>* writer) override {
    return Serve(*context, Access::kRead, [&] { return SendDump(*writer); });
  }

  grpc::Status Publish(Context* context, const v1::Publication* request,
                       v1::Publication* reply) override {
    return Serve(*context, Access::kWrite,
                 [&] { return Fill(*reply, database_.Publish(*request)); });
  }

  grpc::Status ListPublications(Context* context, const v1::ListPublicationsRequest* request,
                                grpc::ServerWriter<v1::Publication>* writer) override {
    return Serve(*context, Access::kRead,
                 [&] { return database_.ListPublications(request->study(), WriteTo(writer)); });
  }

  grpc::Status ReportActivity(Context* context, const v1::Activity* request,
                              v1::Activity* reply) override {
    return Serve(*context, Access::kWrite,
                 [&] { return Fill(*reply, database_.activities().Report(*request)); });
  }

  grpc::Status ListActivities(Context* context, const v1::ListActivitiesRequest* /*request*/,
                              grpc::ServerWriter<v1::Activity>* writer) override {
    return Serve(*context, Access::kRead, [&] {
      std::ranges::for_each(database_.activities().List(), WriteTo(writer));
      return absl::OkStatus();
    });
  }

  grpc::Status CancelActivity(Context* context, const v1::CancelActivityRequest* request,
                              v1::Activity* reply) override {
    return Serve(*context, Access::kWrite,
                 [&] { return Fill(*reply, database_.activities().Cancel(*request)); });
  }

 private:
  grpc::Status Serve(const Context& context, Access access,
                     const std::function<absl::Status()>& handle) const {
    const absl::Status admitted = gate_(context, access);
    return ToGrpc(admitted.ok() ? handle() : admitted);
  }

  absl::Status ReceiveRecords(grpc::ServerReader<v1::AppendPage>& reader) {
    v1::AppendRequest all;
    size_t bytes = 0;
    for (v1::AppendPage page; reader.Read(&page);) {
      bytes += page.ByteSizeLong();
      if (bytes > kMaxAppendBytes) {
        return BadInput("the records pass the limit of {} MiB for one write",
                        kMaxAppendBytes >> 20);
      }
      all.MergeFrom(page.records());
      if (page.last()) return database_.Append(all);
    }
    return BadInput("the records ended before their last page");
  }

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

  absl::Status SendDump(grpc::ServerWriter<v1::DumpPage>& writer) const {
    Pager pager(writer);
    const auto send_chunk = [&](const v1::Chunk& chunk) {
      v1::DumpPage page;
      *page.mutable_chunk() = chunk;
      return writer.Write(page);
    };
    const absl::Status status = database_.Dump(
        [&](const Database::Blob& blob) {
          return SendInChunks(blob.hash, blob.content, send_chunk);
        },
        [&](const v1::AppendRequest& record) {
          pager.page().mutable_records()->MergeFrom(record);
          return pager.Added(record.ByteSizeLong());
        });
    pager.Flush();
    return status;
  }

  Database& database_;
  StoreGate gate_;
};

}  // namespace

std::shared_ptr<grpc::Service> MakeStoreService(Database& database, StoreGate gate) {
  return std::make_shared<StoreService>(database, std::move(gate));
}

}  // namespace tuner
