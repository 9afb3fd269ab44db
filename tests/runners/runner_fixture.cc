#include "tests/runners/runner_fixture.h"

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>

#include <thread>

#include "common/files/hash.h"
#include "common/rpc/rpc.h"
#include "common/rpc/token.h"
#include "tuner/v1/runner.grpc.pb.h"

namespace tuner {

namespace {

// Before any runner starts, so that none finds the host's real accelerators.
class NoAccelerators : public testing::Environment {
  void SetUp() override {
    const fs::path tools = TUNER_NO_DEVICES;
    setenv("PATH", fmt::format("{}:{}", tools.native(), std::getenv("PATH")).c_str(), 1);
  }
};
const auto* const kNoAccelerators = testing::AddGlobalTestEnvironment(new NoAccelerators);

}  // namespace

Call::Call(const std::shared_ptr<grpc::Channel>& channel, const std::string& token,
           const v1::Job& job)
    : context_(std::make_unique<grpc::ClientContext>()) {
  AttachToken(token, *context_);
  result_ = std::async(std::launch::async, [this, channel, job]() -> absl::StatusOr<v1::JobResult> {
    const auto stub = v1::Runner::NewStub(channel);
    const auto reader = stub->Run(context_.get(), job);
    for (v1::JobEvent event; reader->Read(&event);) {
      const std::lock_guard guard(mutex_);
      events_.push_back(event);
    }
    RETURN_IF_ERROR(FromGrpc(reader->Finish()));
    return events_.at(events_.size() - 1).result();
  });
}

Call::~Call() { Cancel(); }

void Call::Cancel() { context_->TryCancel(); }

std::vector<v1::JobEvent> Call::Events() const {
  const std::lock_guard guard(mutex_);
  return events_;
}

std::string Call::AwaitNotice() const {
  std::string notice;
  Eventually([&] {
    for (const v1::JobEvent& event : Events()) {
      if (notice.empty()) notice = event.notice();
    }
    return !notice.empty();
  });
  return notice;
}

RunnerClient::RunnerClient(int port, std::string token) : token_(std::move(token)) {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(fmt::format("ipv4:127.0.0.1:{}", port),
                                       grpc::InsecureChannelCredentials(), direct);
}

absl::StatusOr<v1::DescribeReply> RunnerClient::Describe() const {
  grpc::ClientContext context;
  if (!token_.empty()) AttachToken(token_, context);
  v1::DescribeReply reply;
  RETURN_IF_ERROR(FromGrpc(v1::Runner::NewStub(channel_)->Describe(&context, {}, &reply)));
  return reply;
}

absl::StatusOr<std::vector<std::string>> RunnerClient::FindMissing(
    const std::vector<std::string>& hashes) const {
  grpc::ClientContext context;
  AttachToken(token_, context);
  v1::FindMissingRequest request;
  for (const std::string& hash : hashes) request.add_hashes(hash);
  v1::FindMissingReply reply;
  RETURN_IF_ERROR(FromGrpc(v1::Runner::NewStub(channel_)->FindMissing(&context, request, &reply)));
  return std::vector<std::string>(reply.hashes().begin(), reply.hashes().end());
}

absl::Status RunnerClient::Upload(const std::vector<v1::Chunk>& chunks) const {
  grpc::ClientContext context;
  AttachToken(token_, context);
  v1::UploadReply reply;
  const auto stub = v1::Runner::NewStub(channel_);
  const auto writer = stub->Upload(&context, &reply);
  for (const v1::Chunk& chunk : chunks) writer->Write(chunk);
  writer->WritesDone();
  return FromGrpc(writer->Finish());
}

std::string RunnerClient::Put(const std::string& content) const {
  std::string hash = HashOf(content);
  if (Unwrap(FindMissing({hash})).empty()) return hash;
  std::vector<v1::Chunk> chunks;
  SendInChunks(hash, content, [&](const v1::Chunk& chunk) {
    chunks.push_back(chunk);
    return true;
  });
  EXPECT_OK(Upload(chunks));
  return hash;
}

std::unique_ptr<Call> RunnerClient::Start(const v1::Job& job) const {
  return std::make_unique<Call>(channel_, token_, job);
}

RunnerTest::RunnerTest() : client_(StartRunner(Options())) {
  fs::create_directories(Note(""));
  setenv("NOTES", Note("").parent_path().c_str(), 1);
  const fs::path await =
      folder.Write("bin/await", "#!/bin/sh\nuntil [ -e \"$NOTES/$1\" ]; do sleep 0.01; done\n");
  fs::permissions(await, fs::perms::owner_all);
  static const std::string inherited_path = std::getenv("PATH");
  setenv("PATH", fmt::format("{}:{}", await.parent_path().native(), inherited_path).c_str(), 1);
}

RunnerOptions RunnerTest::Options() const {
  return {.listen = {.address = "127.0.0.1:0"},
          .token = kToken,
          .work_dir = WorkDir(),
          .lock_dir = folder.path() / "locks"};
}

RunnerClient RunnerTest::StartRunner(const RunnerOptions& options) {
  servers.push_back(Unwrap(RunnerServer::Start(options)));
  return RunnerClient(servers.back()->port());
}

v1::Job RunnerTest::MakeJob(const std::string& text) const {
  auto job = FromText<v1::Job>(text);
  if (job.device_id().empty()) job.set_device_id("0");
  if (job.tree_hash().empty()) job.set_tree_hash(PutTree({{"kernel.c", "original\n"}}));
  for (v1::Step* step :
       {job.mutable_build()->mutable_step(), job.mutable_prepare(),
        job.mutable_check()->mutable_step(), job.mutable_measure()->mutable_step()}) {
    if (step->timeout_seconds() == 0) step->set_timeout_seconds(120);
  }
  return job;
}

std::string RunnerTest::PutTree(const std::map<std::string, std::string>& files,
                                const std::string& other_entries) const {
  auto tree = FromText<v1::Tree>(other_entries);
  for (const auto& [path, content] : files) {
    v1::FileEntry& entry = *tree.add_entries();
    entry.set_path(path);
    entry.set_hash(client_.Put(content));
    entry.set_executable(content.starts_with("#!"));
  }
  return client_.Put(tree.SerializeAsString());
}

void RunnerTest::AddEdit(const std::string& path, const std::string& content, v1::Job& job) const {
  v1::FileEntry& entry = *job.add_edited_files();
  entry.set_path(path);
  entry.set_hash(client_.Put(content));
}

std::string OutputOf(const v1::JobResult& result) {
  return result.steps().empty() ? "no step ran: " + result.reason()
                                : result.steps().rbegin()->output();
}

}  // namespace tuner
