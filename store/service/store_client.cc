#include "store/service/store_client.h"

#include <grpcpp/channel.h>

#include <chrono>

#include "common/files/hash.h"
#include "common/rpc/rpc.h"
#include "tuner/v1/store.grpc.pb.h"

namespace tuner {
namespace {

using Stub = v1::Store::Stub;

constexpr auto kCallDeadline = std::chrono::minutes(10);
// A list moves only as fast as its reader, which may be a person with a pager.
constexpr auto kListDeadline = std::chrono::hours(24);

struct Call {
  Call(const std::shared_ptr<grpc::Channel>& channel, std::chrono::seconds deadline)
      : stub(channel) {
    context.set_deadline(std::chrono::system_clock::now() + deadline);
  }

  Stub stub;
  grpc::ClientContext context;
};

template <typename Request, typename Reply>
absl::StatusOr<Reply> Ask(const std::shared_ptr<grpc::Channel>& channel,
                          grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                       Reply*),
                          const Request& request) {
  Call call(channel, kCallDeadline);
  Reply reply;
  RETURN_IF_ERROR(FromGrpc((call.stub.*method)(&call.context, request, &reply)));
  return reply;
}

template <typename Request, typename Item>
using ListMethod = std::unique_ptr<grpc::ClientReader<Item>> (Stub::*)(grpc::ClientContext*,
                                                                       const Request&);

template <typename Request, typename Item>
absl::Status ForEach(const std::shared_ptr<grpc::Channel>& channel,
                     ListMethod<Request, Item> method, const Request& request, const auto& visit) {
  Call call(channel, kListDeadline);
  const auto reader = (call.stub.*method)(&call.context, request);
  for (Item item; reader->Read(&item);) visit(item);
  return FromGrpc(reader->Finish());
}

template <typename Request, typename Item>
absl::StatusOr<std::vector<Item>> Collect(const std::shared_ptr<grpc::Channel>& channel,
                                          ListMethod<Request, Item> method,
                                          const Request& request) {
  std::vector<Item> items;
  RETURN_IF_ERROR(
      ForEach(channel, method, request, [&](Item& item) { items.push_back(std::move(item)); }));
  return items;
}

}  // namespace

absl::StatusOr<std::unique_ptr<StoreClient>> StoreClient::Open(const fs::path& path,
                                                               Access access) {
  ASSIGN_OR_RETURN(std::unique_ptr<StoreServer> server, StoreServer::Start(path, access));
  return std::unique_ptr<StoreClient>(new StoreClient(std::move(server)));
}

absl::Status StoreClient::Append(const v1::AppendRequest& request) const {
  return Ask(channel_, &Stub::Append, request).status();
}

absl::Status StoreClient::PutBlob(std::string_view content) const {
  Call call(channel_, kCallDeadline);
  v1::PutBlobsReply reply;
  const auto writer = call.stub.PutBlobs(&call.context, &reply);
  SendInChunks(HashOf(content), content, [&](const auto& chunk) { return writer->Write(chunk); });
  writer->WritesDone();
  return FromGrpc(writer->Finish());
}

absl::StatusOr<std::string> StoreClient::GetBlob(const std::string& hash) const {
  v1::GetBlobRequest request;
  request.set_hash(hash);
  std::string content;
  RETURN_IF_ERROR(ForEach(channel_, &Stub::GetBlob, request,
                          [&](const v1::Chunk& chunk) { content += chunk.data(); }));
  return content;
}

absl::StatusOr<std::vector<v1::StudySummary>> StoreClient::ListStudies() const {
  return Collect(channel_, &Stub::ListStudies, v1::ListStudiesRequest());
}

absl::StatusOr<std::vector<v1::Search>> StoreClient::ListSearches(
    const v1::ListSearchesRequest& request) const {
  return Collect(channel_, &Stub::ListSearches, request);
}

absl::StatusOr<std::vector<v1::KeySummary>> StoreClient::ListKeys(
    const v1::ListKeysRequest& request) const {
  return Collect(channel_, &Stub::ListKeys, request);
}

absl::Status StoreClient::ForEachTrial(const v1::ListTrialsRequest& request,
                                       const std::function<void(const v1::Trial&)>& visit) const {
  return ForEach(channel_, &Stub::ListTrials, request, [&](const v1::TrialPage& page) {
    for (const v1::Trial& trial : page.trials()) visit(trial);
  });
}

absl::StatusOr<v1::LoggedTrial> StoreClient::GetTrial(const std::string& study,
                                                      const std::string& id_prefix) const {
  v1::GetTrialRequest request;
  request.set_study(study);
  request.set_id_prefix(id_prefix);
  return Ask(channel_, &Stub::GetTrial, request);
}

absl::StatusOr<v1::Leaders> StoreClient::GetLeaders(const v1::Key& key, uint32_t limit) const {
  v1::GetLeadersRequest request;
  *request.mutable_key() = key;
  request.set_limit(limit);
  return Ask(channel_, &Stub::GetLeaders, request);
}

}  // namespace tuner
