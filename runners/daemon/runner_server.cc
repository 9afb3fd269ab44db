#include "runners/daemon/runner_server.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <cstdlib>

#include "common/records/outcome.h"
#include "common/records/stamps.h"
#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "runners/daemon/listen_address.h"
#include "runners/process/output.h"
#include "runners/trial/trial.h"
#include "tuner/v1/runner.grpc.pb.h"

namespace tuner {
namespace {

constexpr int kMaxHashesAsked = 20'000;
// A client that does not answer a ping in this time has vanished, and its jobs end.
constexpr int kPingIntervalMs = 10'000;
constexpr int kPingTimeoutMs = 20'000;
// Time for running calls to tell their clients why they end.
constexpr auto kShutdownGrace = std::chrono::milliseconds(500);

fs::path FromEnvironment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<fs::path> WorkDirOf(const RunnerOptions& options) {
  if (!options.work_dir.empty()) return options.work_dir;
  if (fs::path given = FromEnvironment("TUNER_WORK_DIR"); !given.empty()) return given;
  if (fs::path cache = FromEnvironment("XDG_CACHE_HOME"); cache.is_absolute())
    return cache / "tuner";
  if (fs::path home = FromEnvironment("HOME"); !home.empty()) return home / ".cache/tuner";
  return BadInput("there is no $HOME to hold the work folder; set $TUNER_WORK_DIR");
}

fs::path LockDirOf(const RunnerOptions& options) {
  if (!options.lock_dir.empty()) return options.lock_dir;
  const fs::path given = FromEnvironment("TUNER_LOCK_DIR");
  return given.empty() ? "/tmp/tuner-locks" : given;
}

std::string Summary(const absl::StatusOr<v1::JobResult>& result) {
  if (!result.ok()) return "not finished: " + MessageOf(result.status());
  std::string summary = NameOf(result->outcome());
  if (result->time_us() > 0) summary += fmt::format(", {:g} us", result->time_us());
  return result->reason().empty() ? summary : fmt::format("{} ({})", summary, result->reason());
}

// Each call has a thread to itself for as long as it lasts.
class RunnerService final : public v1::Runner::Service {
 public:
  RunnerService(RunnerOptions options, std::unique_ptr<Devices> devices,
                std::unique_ptr<WorkFolder> folder)
      : options_(std::move(options)), devices_(std::move(devices)), folder_(std::move(folder)) {}

  void EndJobs() { stopping_ = true; }

  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* /*request*/,
                        v1::DescribeReply* reply) override {
    return Serve(*context, [&] {
      reply->set_version(Version());
      for (const v1::Device& device : devices_->Describe()) *reply->add_devices() = device;
      return absl::OkStatus();
    });
  }

  grpc::Status FindMissing(grpc::ServerContext* context, const v1::FindMissingRequest* request,
                           v1::FindMissingReply* reply) override {
    return Serve(*context, [&] {
      if (request->hashes_size() > kMaxHashesAsked) {
        return BadInput("over {} hashes in one call", kMaxHashesAsked);
      }
      for (const std::string& hash : request->hashes()) {
        if (!IsHash(hash))
          return BadInput("'{}' is not a SHA-256 in lower-case hex", OneLine(hash));
        if (!blobs_.Open(hash).ok()) reply->add_hashes(hash);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status Upload(grpc::ServerContext* context, grpc::ServerReader<v1::Chunk>* reader,
                      v1::UploadReply* /*reply*/) override {
    return Serve(*context, [&] {
      tuner::Upload upload(blobs_);
      for (v1::Chunk chunk; reader->Read(&chunk);) {
        if (chunk.data().size() > kChunkBytes) return BadInput("a chunk is over 1 MiB");
        RETURN_IF_ERROR(upload.Add(chunk));
      }
      return upload.Finish();
    });
  }

  grpc::Status Run(grpc::ServerContext* context, const v1::Job* job,
                   grpc::ServerWriter<v1::JobEvent>* writer) override {
    return Serve(*context, [&] {
      const Client client{.send = [&](const v1::JobEvent& event) { writer->Write(event); },
                          .cancelled = [&] { return stopping_ || context->IsCancelled(); }};
      absl::StatusOr<v1::JobResult> result = RunJob(*job, {*devices_, *folder_, blobs_}, client);
      if (absl::IsCancelled(result.status()) && stopping_) {
        result = absl::UnavailableError("the runner is shutting down");
      }
      Log(fmt::format("job of {} on device {}: {}",
                      job->owner().empty() ? context->peer() : OneLine(job->owner()),
                      OneLine(job->device_id()), Summary(result)));
      RETURN_IF_ERROR(result.status());
      v1::JobEvent event;
      *event.mutable_result() = *std::move(result);
      writer->WriteLast(event, {});
      return absl::OkStatus();
    });
  }

 private:
  grpc::Status Serve(const grpc::ServerContext& context,
                     const std::function<absl::Status()>& handle) const {
    if (!options_.listen.empty()) {
      if (const absl::Status admitted = RequireToken(options_.token, context); !admitted.ok()) {
        Log(fmt::format("refused {}: {}", context.peer(), MessageOf(admitted)));
        return ToGrpc(admitted);
      }
    }
    return ToGrpc(handle());
  }

  void Log(const std::string& line) const {
    if (options_.log) options_.log(line);
  }

  const RunnerOptions options_;
  const std::unique_ptr<Devices> devices_;
  const std::unique_ptr<WorkFolder> folder_;
  Blobs blobs_{*folder_};
  std::atomic<bool> stopping_ = false;
};

class GrpcRunnerServer final : public RunnerServer {
 public:
  explicit GrpcRunnerServer(std::unique_ptr<RunnerService> service)
      : service_(std::move(service)) {}

  ~GrpcRunnerServer() override {
    if (server_ == nullptr) return;
    service_->EndJobs();
    // This waits for every handler, whatever the deadline.
    server_->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    server_->Wait();
  }

  absl::Status Serve(const std::string& address) {
    grpc::ServerBuilder builder;
    builder.RegisterService(service_.get());
    if (!address.empty()) {
      builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
      builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
      builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
      // A long build sends no data, and clients may ping meanwhile as often as they like.
      builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
      builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
      builder.AddListeningPort(address, grpc::InsecureServerCredentials(), &port_);
    }
    server_ = builder.BuildAndStart();
    return server_ != nullptr ? absl::OkStatus() : BadInput("cannot listen on {}", address);
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    return server_->InProcessChannel({});
  }

  int port() const override { return port_; }

 private:
  std::unique_ptr<RunnerService> service_;
  std::unique_ptr<grpc::Server> server_;
  int port_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerServer>> RunnerServer::Start(const RunnerOptions& options) {
  if (!options.listen.empty()) {
    if (options.token.empty()) return BadInput("a runner that listens needs a token");
    RETURN_IF_ERROR(CheckListenAddress(options.listen, options.insecure));
  }
  const DeviceOptions device_options{
      .lock_dir = LockDirOf(options),
      .kind = options.device_kind,
      .ids = options.devices,
      .tolerance = {.busy = options.allow_busy, .unhealthy = options.allow_unhealthy},
      .jobs_per_device = options.jobs_per_device};
  ASSIGN_OR_RETURN(std::unique_ptr<Devices> devices, Devices::Open(device_options));
  ASSIGN_OR_RETURN(const fs::path work_dir, WorkDirOf(options));
  ASSIGN_OR_RETURN(std::unique_ptr<WorkFolder> folder,
                   WorkFolder::Open(work_dir, options.max_work_bytes));
  auto server = std::make_unique<GrpcRunnerServer>(
      std::make_unique<RunnerService>(options, std::move(devices), std::move(folder)));
  RETURN_IF_ERROR(server->Serve(options.listen));
  return server;
}

}  // namespace tuner
