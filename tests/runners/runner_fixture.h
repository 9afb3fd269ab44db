// Real runners on loopback, and jobs for them.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "runners/daemon/runner_server.h"
#include "tests/support/support.h"
#include "tuner/v1/runner.pb.h"

namespace grpc {
class ClientContext;
}

namespace tuner {

inline constexpr const char* kToken = "the-token";

// A Run call, under way on a thread of its own. Destroying it cancels it.
class Call {
 public:
  Call(const std::shared_ptr<grpc::Channel>& channel, const std::string& token, const v1::Job& job);
  ~Call();

  void Cancel();
  absl::StatusOr<v1::JobResult> Wait() { return result_.get(); }
  std::vector<v1::JobEvent> Events() const;
  // Waits for the first.
  std::string AwaitNotice() const;

 private:
  std::unique_ptr<grpc::ClientContext> context_;
  mutable std::mutex mutex_;
  std::vector<v1::JobEvent> events_;
  std::shared_future<absl::StatusOr<v1::JobResult>> result_;
};

class RunnerClient {
 public:
  explicit RunnerClient(int port, std::string token = kToken);
  explicit RunnerClient(std::shared_ptr<grpc::Channel> channel) : channel_(std::move(channel)) {}

  absl::StatusOr<v1::DescribeReply> Describe() const;
  absl::StatusOr<std::vector<std::string>> FindMissing(
      const std::vector<std::string>& hashes) const;
  absl::Status Upload(const std::vector<v1::Chunk>& chunks) const;
  // Uploads it, and gives its hash.
  std::string Put(const std::string& content) const;

  std::unique_ptr<Call> Start(const v1::Job& job) const;
  absl::StatusOr<v1::JobResult> TryRun(const v1::Job& job) const { return Start(job)->Wait(); }
  v1::JobResult Run(const v1::Job& job) const { return Unwrap(TryRun(job)); }

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
};

// Commands find a folder of the test's own in $NOTES, and may call `await NAME` to wait for a file
// in it.
class RunnerTest : public testing::Test {
 protected:
  RunnerTest();

  // All runners of a test share one work folder and one lock folder.
  RunnerOptions Options() const;
  RunnerClient StartRunner(const RunnerOptions& options);

  // A job from its text form. Its steps get a long deadline, and it gets device 0 and a tree that
  // holds kernel.c, unless it says otherwise.
  v1::Job MakeJob(const std::string& text) const;
  v1::JobResult Run(const std::string& text) const { return client_.Run(MakeJob(text)); }
  // Uploads regular files, by path, and their tree with the `other_entries` in text form.
  std::string PutTree(const std::map<std::string, std::string>& files,
                      const std::string& other_entries = "") const;
  void AddEdit(const std::string& path, const std::string& content, v1::Job& job) const;

  fs::path Note(const std::string& name) const { return folder.path() / "notes" / name; }
  void MakeNote(const std::string& name) const { folder.Write(Note(name), ""); }
  // Empty if there is none.
  std::string ReadNote(const std::string& name) const { return ReadFile(Note(name)).value_or(""); }
  fs::path WorkDir() const { return folder.path() / "work"; }
  const RunnerClient& client() const { return client_; }

  TemporaryFolder folder;
  std::vector<std::unique_ptr<RunnerServer>> servers;

 private:
  RunnerClient client_;
};

// What the last step printed.
std::string OutputOf(const v1::JobResult& result);

}  // namespace tuner
