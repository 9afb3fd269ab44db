#include "runners/daemon/runner_server.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>
#include <cstdlib>
#include <thread>

#include "common/process/output.h"
#include "common/records/outcome.h"
#include "common/records/stamps.h"
#include "common/rpc/daemon.h"
#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "common/text/text.h"
#include "common/values/unknown_fields.h"
#include "runners/daemon/activity.h"
#include "runners/trial/trial.h"
#include "tuner/v1/runner.grpc.pb.h"

namespace tuner {
namespace {

constexpr int kMaxHashesAsked = 20'000;
constexpr const char* kDraining = "it is draining";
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
  void Drain() { draining_ = true; }
  std::chrono::duration<double> IdleTime() const { return activity_.IdleTime(); }

  absl::Status Admit(const grpc::ServerContextBase& context) const {
    if (options_.listen.address.empty()) return absl::OkStatus();
    absl::Status admitted = RequireToken(options_.token, context);
    if (!admitted.ok()) Log(fmt::format("refused {}: {}", context.peer(), MessageOf(admitted)));
    return admitted;
  }

  grpc::Status Describe(grpc::ServerContext* context, const v1::DescribeRequest* /*request*/,
                        v1::DescribeReply* reply) override {
    return Serve(*context, [&] {
      if (draining_) return absl::UnavailableError(kDraining);
      reply->set_version(Version());
      activity_.ListJobs(*reply);
      reply->set_work_bytes(folder_->TotalBytes());
      reply->set_max_work_bytes(options_.max_work_bytes);
      std::error_code error;
      const fs::space_info disk = fs::space(folder_->blobs(), error);
      reply->set_free_disk_bytes(error ? 0 : disk.available);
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
      const std::shared_ptr<void> running = activity_.NoteJob(*job);
      if (draining_) return absl::AbortedError(kDraining);
      // Passing over a field would quietly run another job than the one that was asked for.
      if (HasUnknownFields(*job)) {
        return Error(absl::StatusCode::kUnimplemented,
                     "its version, {}, is too old for this study; upgrade tuner-runner", Version());
      }
      const Client client{.send = [&](const v1::JobEvent& event) { writer->Write(event); },
                          .cancelled = [&] { return stopping_ || context->IsCancelled(); }};
      absl::StatusOr<v1::JobResult> result =
          RunJob(*job, {*devices_, *folder_, blobs_, workers_}, client);
      if (result.ok() ? IsCasualtyOfShutdown(*result)
                      : absl::IsCancelled(result.status()) && stopping_) {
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
                     const std::function<absl::Status()>& handle) {
    if (const absl::Status admitted = Admit(context); !admitted.ok()) return ToGrpc(admitted);
    activity_.NoteCall();
    return ToGrpc(handle());
  }

  // Slurm and init systems signal a runner and its commands together, in no set order. A command
  // that was ended so says nothing about its configuration.
  bool IsCasualtyOfShutdown(const v1::JobResult& result) const {
    if (result.outcome() == v1::OUTCOME_OK || result.steps().empty()) return false;
    if (result.steps().rbegin()->ending().find("SIGTERM") != std::string::npos && !draining_) {
      std::this_thread::sleep_for(kShutdownGrace);
    }
    return draining_;
  }

  void Log(const std::string& line) const {
    if (options_.log) options_.log(line);
  }

  const RunnerOptions options_;
  const std::unique_ptr<Devices> devices_;
  const std::unique_ptr<WorkFolder> folder_;
  Blobs blobs_{*folder_};
  Workers workers_;
  Activity activity_;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> stopping_ = false;
};

class GrpcRunnerServer final : public RunnerServer {
 public:
  explicit GrpcRunnerServer(std::unique_ptr<RunnerService> service)
      : service_(std::move(service)) {}

  ~GrpcRunnerServer() override {
    if (port_.server == nullptr) return;
    service_->EndJobs();
    // This waits for every handler, whatever the deadline.
    port_.server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
    port_.server->Wait();
  }

  absl::Status Serve(const ListenOptions& listen) {
    if (listen.address.empty()) {
      port_.server = grpc::ServerBuilder().RegisterService(service_.get()).BuildAndStart();
      return absl::OkStatus();
    }
    const Gate gate = [this](const auto& context) { return service_->Admit(context); };
    ASSIGN_OR_RETURN(port_, OpenPort(listen, {service_.get()}, gate));
    return absl::OkStatus();
  }

  std::shared_ptr<grpc::Channel> InProcessChannel() override {
    return port_.server->InProcessChannel({});
  }

  int port() const override { return port_.number; }

  void Drain() override {
    service_->Drain();
    if (auto* health = port_.server->GetHealthCheckService()) health->SetServingStatus(false);
  }

  std::chrono::duration<double> IdleTime() const override { return service_->IdleTime(); }

 private:
  std::unique_ptr<RunnerService> service_;
  Port port_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RunnerServer>> RunnerServer::Start(const RunnerOptions& options) {
  if (!options.listen.address.empty() && options.token.empty()) {
    return BadInput("a runner that listens needs a token");
  }
  const DeviceOptions device_options{
      .lock_dir = LockDirOf(options),
      .kind = options.device_kind,
      .ids = options.devices,
      .tolerance = {.busy = options.allow_busy, .unhealthy = options.allow_unhealthy},
      .jobs_per_device = options.jobs_per_device,
      .build_jobs = options.build_jobs};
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
