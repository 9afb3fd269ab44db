// How commands reach one runner, in this process or another.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "common/rpc/channel.h"
#include "runners/daemon/runner_server.h"
#include "tuner/study/case_plan.h"

namespace grpc {
class ClientContext;
}

namespace tuner {

struct JobReport {
  v1::JobResult result;
  // The content of its profile_files, by hash.
  std::map<std::string, std::string> profile_blobs;
  double wall_seconds = 0;
};

// Thread-safe. Errors name the runner; kUnavailable means that it cannot be reached.
class RunnerClient {
 public:
  // Gets a job's steps, output and notices, on the thread that runs it.
  using EventSink = std::function<void(const v1::JobEvent&)>;

  static absl::StatusOr<std::unique_ptr<RunnerClient>> StartLocal(const RunnerOptions& options);
  // Reaches nothing before the first call.
  static absl::StatusOr<std::unique_ptr<RunnerClient>> ForAddress(const std::string& address,
                                                                  std::string token,
                                                                  const ChannelOptions& options);

  explicit RunnerClient(std::string name) : name_(std::move(name)) {}
  virtual ~RunnerClient() = default;

  // Its address, or "local".
  const std::string& name() const { return name_; }
  bool is_local() const { return local_ != nullptr; }

  virtual absl::StatusOr<v1::DescribeReply> Describe();
  // Uploads what the runner lacks, and waits for the result. A runner that goes away is a result,
  // `runner_lost`, and so is one that cannot store the files, `host_fault`. kCancelled
  // after `stop`.
  virtual absl::StatusOr<JobReport> Run(const Work& work, const SourceTree& source,
                                        const EventSink& sink, const std::stop_token& stop);
  // Ends the calls in progress, and all later ones, with kCancelled.
  void Cancel();

 private:
  class Call;

  absl::Status UploadAndRun(const Work& work, const SourceTree& source, const EventSink& sink,
                            const std::stop_token& stop, JobReport& report);
  absl::Status UploadMissing(const std::vector<std::string>& hashes, const Work& work,
                             const SourceTree& source);
  absl::Status Named(const absl::Status& status) const;

  std::string name_;
  std::string token_;
  std::unique_ptr<RunnerServer> local_;
  std::shared_ptr<grpc::Channel> channel_;

  std::mutex calls_mutex_;
  std::set<grpc::ClientContext*> calls_;
  bool cancelled_ = false;

  // Held while uploading, so that jobs which start together send the source once.
  std::mutex upload_mutex_;
  // What the runner is believed to have. A tree's hash stands for all of its files.
  std::set<std::string> uploaded_;
};

}  // namespace tuner
