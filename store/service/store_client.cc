#include "store/service/store_client.h"

#include <grpcpp/channel.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <chrono>

#include "common/files/hash.h"
#include "common/rpc/channel.h"
#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "store/service/store_service.h"
#include "tuner/v1/store.grpc.pb.h"

namespace tuner {
namespace {

using Stub = v1::Store::Stub;

// Pings find a dead server. A list moves only as fast as its reader, who may be using a pager.
constexpr auto kCallDeadline = std::chrono::hours(24);
constexpr auto kActivityDeadline = std::chrono::seconds(2);
constexpr size_t kPageBytes = 1 << 20;

}  // namespace

struct StoreClient::Call {
  explicit Call(const Remote& remote) : stub(remote.channel) {
    context.set_deadline(std::chrono::system_clock::now() + kCallDeadline);
    if (!remote.token.empty()) AttachToken(remote.token, context);
  }

  // Stops at the first error of `visit`.
  template <typename Item>
  absl::Status Read(auto method, const auto& request,
                    const std::function<absl::Status(Item&)>& visit) {
    const auto reader = (stub.*method)(&context, request);
    absl::Status status;
    for (Item item; status.ok() && reader->Read(&item);) status = visit(item);
    if (!status.ok()) context.TryCancel();
    status.Update(FromGrpc(reader->Finish()));
    return status;
  }

  Stub stub;
  grpc::ClientContext context;
};

absl::Status StoreClient::Attempt(const std::function<absl::Status(Call&)>& attempt) const {
  for (bool waited = false;; waited = true) {
    Call call(remote_);
    absl::Status status = attempt(call);
    if (remote_.address.empty()) return status;
    const std::string server = "database server " + remote_.address;
    if (MeansPeerLost(status)) {
      status = WithContext(ExplainPeerLost(status), server);
      RETURN_IF_ERROR(remote_.patience ? remote_.patience(status) : status);
      continue;
    }
    if (waited) RETURN_IF_ERROR(remote_.patience(absl::OkStatus()));
    if (absl::IsUnimplemented(status)) {
      return Error(status.code(), "{} is older than this tuner, or is not a tuner server", server);
    }
    return absl::IsNotFound(status) ? status : WithContext(status, server);
  }
}

template <typename Reply>
absl::StatusOr<Reply> StoreClient::Ask(auto method, const auto& request) const {
  Reply reply;
  RETURN_IF_ERROR(Attempt(
      [&](Call& call) { return FromGrpc((call.stub.*method)(&call.context, request, &reply)); }));
  return reply;
}

template <typename Item>
absl::StatusOr<std::vector<Item>> StoreClient::Collect(auto method, const auto& request) const {
  std::vector<Item> items;
  RETURN_IF_ERROR(Attempt([&](Call& call) {
    items.clear();
    return call.Read<Item>(method, request, [&](Item& item) {
      items.push_back(std::move(item));
      return absl::OkStatus();
    });
  }));
  return items;
}

absl::StatusOr<std::unique_ptr<StoreClient>> StoreClient::Open(const fs::path& path,
                                                               Access access) {
  std::unique_ptr<StoreClient> client(new StoreClient());
  ASSIGN_OR_RETURN(client->database_, Database::Open(path, access));
  client->database_id_ = client->database_->id();
  client->service_ =
      MakeStoreService(*client->database_, [](const auto&, Access) { return absl::OkStatus(); });
  client->server_ = grpc::ServerBuilder().RegisterService(client->service_.get()).BuildAndStart();
  client->remote_.channel = client->server_->InProcessChannel({});
  return client;
}

absl::StatusOr<std::unique_ptr<StoreClient>> StoreClient::Connect(Remote remote, Access access) {
  std::unique_ptr<StoreClient> client(new StoreClient());
  Patience patience = std::exchange(remote.patience, {});
  client->remote_ = std::move(remote);
  ASSIGN_OR_RETURN(const auto reply, client->Ask<v1::DescribeStoreReply>(
                                         &Stub::Describe, v1::DescribeStoreRequest()));
  if (access == Access::kWrite && !reply.may_write()) {
    return BadInput("database server {}: this token is read-only", client->remote_.address);
  }
  client->database_id_ = reply.database_id();
  client->remote_.patience = std::move(patience);
  return client;
}

absl::Status StoreClient::Append(const v1::AppendRequest& request) const {
  return Ask<v1::AppendReply>(&Stub::Append, request).status();
}

absl::Status StoreClient::AppendAll(const v1::AppendRequest& request) const {
  return Attempt([&](Call& call) {
    v1::AppendReply reply;
    const auto writer = call.stub.AppendAll(&call.context, &reply);
    v1::AppendPage page;
    size_t bytes = 0;
    for (const v1::LoggedTrial& trial : request.trials()) {
      bytes += (*page.mutable_records()->add_trials() = trial).ByteSizeLong();
      if (bytes < kPageBytes) continue;
      if (!writer->Write(std::exchange(page, {}))) return FromGrpc(writer->Finish());
      bytes = 0;
    }
    *page.mutable_records()->mutable_searches() = request.searches();
    *page.mutable_records()->mutable_verdicts() = request.verdicts();
    *page.mutable_records()->mutable_applications() = request.applications();
    *page.mutable_records()->mutable_publications() = request.publications();
    page.set_last(true);
    writer->WriteLast(page, {});
    return FromGrpc(writer->Finish());
  });
}

absl::Status StoreClient::PutBlob(std::string_view content) const {
  return Attempt([&](Call& call) {
    v1::PutBlobsReply reply;
    const auto writer = call.stub.PutBlobs(&call.context, &reply);
    SendInChunks(HashOf(content), content, [&](const auto& chunk) { return writer->Write(chunk); });
    writer->WritesDone();
    return FromGrpc(writer->Finish());
  });
}

absl::StatusOr<std::string> StoreClient::GetBlob(const std::string& hash) const {
  v1::GetBlobRequest request;
  request.set_hash(hash);
  ASSIGN_OR_RETURN(const auto chunks, Collect<v1::Chunk>(&Stub::GetBlob, request));
  std::string content;
  for (const v1::Chunk& chunk : chunks) content += chunk.data();
  return content;
}

absl::StatusOr<std::vector<v1::StudySummary>> StoreClient::ListStudies() const {
  return Collect<v1::StudySummary>(&Stub::ListStudies, v1::ListStudiesRequest());
}

absl::StatusOr<std::vector<v1::Search>> StoreClient::ListSearches(
    const std::string& study, const std::string& device_model,
    const std::vector<v1::Purpose>& purposes, uint32_t limit) const {
  v1::ListSearchesRequest request;
  request.set_study(study);
  request.set_device_model(device_model);
  request.mutable_purposes()->Add(purposes.begin(), purposes.end());
  request.set_limit(limit);
  return Collect<v1::Search>(&Stub::ListSearches, request);
}

absl::StatusOr<std::optional<v1::Search>> StoreClient::NewestSearch(
    const std::string& study, const std::string& device_model,
    const std::vector<v1::Purpose>& purposes) const {
  ASSIGN_OR_RETURN(std::vector<v1::Search> found, ListSearches(study, device_model, purposes, 1));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

absl::StatusOr<std::vector<v1::KeySummary>> StoreClient::ListKeys(const std::string& study) const {
  v1::ListKeysRequest request;
  request.set_study(study);
  return ListKeys(request);
}

absl::StatusOr<std::vector<v1::KeySummary>> StoreClient::ListKeys(
    const v1::ListKeysRequest& request) const {
  return Collect<v1::KeySummary>(&Stub::ListKeys, request);
}

absl::Status StoreClient::ForEachTrial(const v1::ListTrialsRequest& request,
                                       const std::function<void(const v1::Trial&)>& visit) const {
  return ForEachTrialWhile(request, [&](const v1::Trial& trial) {
    visit(trial);
    return true;
  });
}

absl::Status StoreClient::ForEachTrialWhile(
    const v1::ListTrialsRequest& request,
    const std::function<bool(const v1::Trial&)>& visit) const {
  bool goes_on = true;
  const auto visit_page = [&](const v1::TrialPage& page) {
    goes_on = goes_on && std::ranges::all_of(page.trials(), std::cref(visit));
    return goes_on ? absl::OkStatus() : absl::AbortedError("");
  };
  if (!remote_.patience) {
    return Attempt([&](Call& call) {
      const absl::Status status = call.Read<v1::TrialPage>(&Stub::ListTrials, request, visit_page);
      return goes_on ? status : absl::OkStatus();
    });
  }
  // A call that is made again must not show a trial twice.
  ASSIGN_OR_RETURN(const auto pages, Collect<v1::TrialPage>(&Stub::ListTrials, request));
  for (const v1::TrialPage& page : pages) visit_page(page).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<v1::LoggedTrial> StoreClient::GetTrial(const std::string& study,
                                                      const std::string& id_prefix) const {
  v1::GetTrialRequest request;
  request.set_study(study);
  request.set_id_prefix(id_prefix);
  return Ask<v1::LoggedTrial>(&Stub::GetTrial, request);
}

absl::StatusOr<v1::Leaders> StoreClient::GetLeaders(const v1::Key& key, uint32_t limit) const {
  v1::GetLeadersRequest request;
  *request.mutable_key() = key;
  request.set_limit(limit);
  return Ask<v1::Leaders>(&Stub::GetLeaders, request);
}

absl::Status StoreClient::ForEachStanding(
    const v1::Key& key, const std::function<void(const v1::Standing&)>& visit) const {
  ASSIGN_OR_RETURN(const auto pages, Collect<v1::StandingPage>(&Stub::ListStandings, key));
  for (const v1::StandingPage& page : pages) {
    for (const v1::Standing& standing : page.standings()) visit(standing);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<v1::Verdict>> StoreClient::ListVerdicts(const v1::Key& key) const {
  return Collect<v1::Verdict>(&Stub::ListVerdicts, key);
}

absl::StatusOr<v1::FindWrongReply> StoreClient::FindWrong(
    const v1::FindWrongRequest& request) const {
  return Ask<v1::FindWrongReply>(&Stub::FindWrong, request);
}

absl::StatusOr<std::vector<v1::Application>> StoreClient::ListApplications(
    const std::string& study) const {
  v1::ListApplicationsRequest request;
  request.set_study(study);
  return Collect<v1::Application>(&Stub::ListApplications, request);
}

absl::StatusOr<v1::Publication> StoreClient::Publish(const v1::Publication& publication) const {
  return Ask<v1::Publication>(&Stub::Publish, publication);
}

absl::StatusOr<std::vector<v1::Publication>> StoreClient::ListPublications(
    const std::string& study) const {
  v1::ListPublicationsRequest request;
  request.set_study(study);
  return Collect<v1::Publication>(&Stub::ListPublications, request);
}

absl::StatusOr<v1::Activity> StoreClient::ReportActivity(const v1::Activity& activity) const {
  Call call(remote_);
  call.context.set_deadline(std::chrono::system_clock::now() + kActivityDeadline);
  v1::Activity reply;
  RETURN_IF_ERROR(FromGrpc(call.stub.ReportActivity(&call.context, activity, &reply)));
  return reply;
}

absl::StatusOr<std::vector<v1::Activity>> StoreClient::ListActivities() const {
  return Collect<v1::Activity>(&Stub::ListActivities, v1::ListActivitiesRequest());
}

absl::StatusOr<v1::Activity> StoreClient::CancelActivity(
    const v1::CancelActivityRequest& request) const {
  return Ask<v1::Activity>(&Stub::CancelActivity, request);
}

absl::StatusOr<v1::Removal> StoreClient::DeleteStudy(const v1::DeleteStudyRequest& request) const {
  return Ask<v1::Removal>(&Stub::DeleteStudy, request);
}

absl::StatusOr<v1::Removal> StoreClient::Prune(const v1::PruneRequest& request) const {
  return Ask<v1::Removal>(&Stub::Prune, request);
}

absl::Status StoreClient::CopyTo(const StoreClient& target) const {
  absl::Status written;
  const absl::Status read = Attempt([&](Call& call) {
    std::string blob;
    return call.Read<v1::DumpPage>(&Stub::Dump, v1::DumpRequest(), [&](v1::DumpPage& page) {
      blob += page.chunk().data();
      if (page.chunk().last()) written = target.PutBlob(std::exchange(blob, {}));
      if (page.has_records()) written = target.Append(page.records());
      // An older server would take releases without a word, and drop them.
      if (written.ok() && !page.records().publications().empty())
        written = target.ListPublications(page.records().publications(0).study()).status();
      return written.ok() ? written : absl::AbortedError("");
    });
  });
  return written.ok() ? read : written;
}

}  // namespace tuner
