#include "tuner/fleet/runner_client.h"

#include <grpcpp/channel.h>

#include <chrono>

#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "tuner/v1/runner.grpc.pb.h"

namespace tuner {
namespace {

using std::chrono::seconds;

// The runner asks the drivers' tools, which can be slow.
constexpr seconds kDescribeDeadline(30);
constexpr seconds kTransferDeadline = std::chrono::hours(1);
// The runner keeps each step's deadline; a job may also wait long for its device.
constexpr seconds kJobDeadline = std::chrono::days(30);
constexpr size_t kHashesPerRequest = 20'000;

}  // namespace

// One RPC, which Cancel can reach.
class RunnerClient::Call {
 public:
  Call(RunnerClient& client, seconds deadline) : stub(client.channel_), client_(client) {
    context.set_deadline(std::chrono::system_clock::now() + deadline);
    if (!client.is_local()) AttachToken(client.token_, context);
    const std::scoped_lock lock(client.calls_mutex_);
    client.calls_.insert(&context);
    if (client.cancelled_) context.TryCancel();
  }

  ~Call() {
    const std::scoped_lock lock(client_.calls_mutex_);
    client_.calls_.erase(&context);
  }

  v1::Runner::Stub stub;
  grpc::ClientContext context;

 private:
  RunnerClient& client_;
};

absl::StatusOr<std::unique_ptr<RunnerClient>> RunnerClient::StartLocal(
    const RunnerOptions& options) {
  auto client = std::make_unique<RunnerClient>("local");
  ASSIGN_OR_RETURN(client->local_, RunnerServer::Start(options));
  client->channel_ = client->local_->InProcessChannel();
  return client;
}

absl::StatusOr<std::unique_ptr<RunnerClient>> RunnerClient::ForAddress(
    const std::string& address, std::string token, const ChannelOptions& options) {
  auto client = std::make_unique<RunnerClient>(address);
  client->token_ = std::move(token);
  ASSIGN_OR_RETURN(client->channel_, OpenChannel(address, options));
  return client;
}

absl::Status RunnerClient::Named(const absl::Status& status) const {
  return WithContext(status, "runner " + name_);
}

absl::StatusOr<v1::DescribeReply> RunnerClient::Describe() {
  Call call(*this, kDescribeDeadline);
  v1::DescribeReply reply;
  const absl::Status status = FromGrpc(call.stub.Describe(&call.context, {}, &reply));
  if (status.ok()) return reply;
  if (absl::IsUnimplemented(status))
    return Named(BadInput("the program at that address is not tuner-runner"));
  return Named(MeansPeerLost(status) ? ExplainPeerLost(status) : status);
}

absl::Status RunnerClient::UploadMissing(const std::vector<std::string>& hashes, const Work& work,
                                         const SourceTree& source) {
  for (size_t first = 0; first < hashes.size(); first += kHashesPerRequest) {
    v1::FindMissingRequest request;
    request.mutable_hashes()->Add(
        hashes.begin() + first,
        hashes.begin() + std::min(hashes.size(), first + kHashesPerRequest));
    v1::FindMissingReply missing;
    Call ask(*this, kTransferDeadline);
    RETURN_IF_ERROR(FromGrpc(ask.stub.FindMissing(&ask.context, request, &missing)));
    if (missing.hashes().empty()) continue;

    Call send(*this, kTransferDeadline);
    v1::UploadReply reply;
    const auto writer = send.stub.Upload(&send.context, &reply);
    const auto write = [&](const v1::Chunk& chunk) { return writer->Write(chunk); };
    absl::Status read;
    for (const std::string& hash : missing.hashes()) {
      const absl::StatusOr<std::string> content =
          work.blobs.contains(hash) ? work.blobs.at(hash) : source.ReadBlob(hash);
      read = content.status();
      if (!read.ok() || !SendInChunks(hash, *content, write)) break;
    }
    writer->WritesDone();
    RETURN_IF_ERROR(FromGrpc(writer->Finish()));
    RETURN_IF_ERROR(read);
  }
  return absl::OkStatus();
}

absl::Status RunnerClient::UploadAndRun(const Work& work, const SourceTree& source,
                                        const EventSink& sink, const std::stop_token& stop,
                                        JobReport& report) {
  {
    const std::scoped_lock lock(upload_mutex_);
    std::vector<std::string> hashes;
    if (!uploaded_.contains(source.tree_hash())) hashes = source.Hashes();
    for (const auto& [hash, content] : work.blobs) {
      if (!uploaded_.contains(hash)) hashes.push_back(hash);
    }
    RETURN_IF_ERROR(UploadMissing(hashes, work, source));
    uploaded_.insert(hashes.begin(), hashes.end());
  }
  Call call(*this, kJobDeadline);
  const std::stop_callback cancel(stop, [&] { call.context.TryCancel(); });
  const auto reader = call.stub.Run(&call.context, work.job);
  for (v1::JobEvent event; reader->Read(&event);) {
    if (event.has_result()) {
      report.result = event.result();
    } else if (event.has_profile_chunk()) {
      report.profile_blobs[event.profile_chunk().hash()] += event.profile_chunk().data();
    } else {
      sink(event);
    }
  }
  const absl::Status status = FromGrpc(reader->Finish());
  if (report.result.outcome() != v1::OUTCOME_UNSPECIFIED) return absl::OkStatus();
  return status.ok() ? absl::UnavailableError("the job ended without a result") : status;
}

absl::StatusOr<JobReport> RunnerClient::Run(const Work& work, const SourceTree& source,
                                            const EventSink& sink, const std::stop_token& stop) {
  const auto start = std::chrono::steady_clock::now();
  JobReport report;
  absl::Status status = UploadAndRun(work, source, sink, stop, report);
  if (absl::IsFailedPrecondition(status)) {
    // It has evicted a file, or restarted with another work folder.
    {
      const std::scoped_lock lock(upload_mutex_);
      uploaded_.clear();
    }
    status = UploadAndRun(work, source, sink, stop, report);
  }
  report.wall_seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  if (status.ok()) return report;
  if (const std::scoped_lock lock(calls_mutex_); cancelled_ || stop.stop_requested())
    return absl::CancelledError();
  if (absl::IsInvalidArgument(status) || absl::IsUnauthenticated(status)) return Named(status);
  report.result.set_outcome(MeansPeerLost(status) ? v1::OUTCOME_RUNNER_LOST
                                                  : v1::OUTCOME_HOST_FAULT);
  report.result.set_reason(MessageOf(status));
  return report;
}

void RunnerClient::Cancel() {
  const std::scoped_lock lock(calls_mutex_);
  cancelled_ = true;
  for (grpc::ClientContext* call : calls_) call->TryCancel();
}

}  // namespace tuner
