// How commands reach the store. Each method does what its namesake in store.proto says.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "store/service/store_server.h"

namespace tuner {

// Thread-safe.
class StoreClient {
 public:
  // Serves the database in the folder from inside this process, for as long as the client lives.
  static absl::StatusOr<std::unique_ptr<StoreClient>> Open(const fs::path& path, Access access);

  const std::string& database_id() const { return server_->database_id(); }

  absl::Status Append(const v1::AppendRequest& request) const;
  absl::Status PutBlob(std::string_view content) const;
  absl::StatusOr<std::string> GetBlob(const std::string& hash) const;

  absl::StatusOr<std::vector<v1::StudySummary>> ListStudies() const;
  absl::StatusOr<std::vector<v1::Search>> ListSearches(
      const v1::ListSearchesRequest& request) const;
  absl::StatusOr<std::vector<v1::KeySummary>> ListKeys(const v1::ListKeysRequest& request) const;
  // Holds one page in memory at a time.
  absl::Status ForEachTrial(const v1::ListTrialsRequest& request,
                            const std::function<void(const v1::Trial&)>& visit) const;
  absl::StatusOr<v1::LoggedTrial> GetTrial(const std::string& study,
                                           const std::string& id_prefix) const;
  absl::StatusOr<v1::Leaders> GetLeaders(const v1::Key& key, uint32_t limit) const;

 private:
  explicit StoreClient(std::unique_ptr<StoreServer> server)
      : server_(std::move(server)), channel_(server_->InProcessChannel()) {}

  std::unique_ptr<StoreServer> server_;
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace tuner
