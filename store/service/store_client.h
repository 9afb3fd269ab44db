// How commands reach the store. Each method does what its namesake in store.proto says.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <optional>
#include "store/database/database.h"

namespace grpc {
class Channel;
class Server;
class Service;
}  // namespace grpc

namespace tuner {

// Thread-safe.
class StoreClient {
 public:
  // Gets why the server is out of reach, waits a little, and gives OK to call again or else the
  // error to end with. It gets OK when the server is back. Every write is safe to repeat.
  using Patience = std::function<absl::Status(const absl::Status&)>;

  struct Remote {
    std::string address;
    std::shared_ptr<grpc::Channel> channel;
    std::string token;
    // Applies once the server has answered. Default: none.
    Patience patience;
  };

  // Serves the database in the folder from inside this process, for as long as the client lives.
  static absl::StatusOr<std::unique_ptr<StoreClient>> Open(const fs::path& path, Access access);
  // Refuses a token that does not give the access.
  static absl::StatusOr<std::unique_ptr<StoreClient>> Connect(Remote remote, Access access);

  const std::string& database_id() const { return database_id_; }
  // Null for a remote one.
  Database* local_database() const { return database_.get(); }

  absl::Status Append(const v1::AppendRequest& request) const;
  // For a request of any size.
  absl::Status AppendAll(const v1::AppendRequest& request) const;
  absl::Status PutBlob(std::string_view content) const;
  absl::StatusOr<std::string> GetBlob(const std::string& hash) const;

  absl::StatusOr<std::vector<v1::StudySummary>> ListStudies() const;
  // An empty `device_model` or `purposes` is any, and a `limit` of 0 is none.
  absl::StatusOr<std::vector<v1::Search>> ListSearches(
      const std::string& study, const std::string& device_model = "",
      const std::vector<v1::Purpose>& purposes = {}, uint32_t limit = 0) const;
  absl::StatusOr<std::optional<v1::Search>> NewestSearch(
      const std::string& study, const std::string& device_model,
      const std::vector<v1::Purpose>& purposes) const;
  absl::StatusOr<std::vector<v1::KeySummary>> ListKeys(const v1::ListKeysRequest& request) const;
  absl::StatusOr<std::vector<v1::KeySummary>> ListKeys(const std::string& study) const;
  // Holds one page in memory at a time, unless it has patience.
  absl::Status ForEachTrial(const v1::ListTrialsRequest& request,
                            const std::function<void(const v1::Trial&)>& visit) const;
  // Stops once `visit` gives false.
  absl::Status ForEachTrialWhile(const v1::ListTrialsRequest& request,
                                 const std::function<bool(const v1::Trial&)>& visit) const;
  absl::StatusOr<v1::LoggedTrial> GetTrial(const std::string& study,
                                           const std::string& id_prefix) const;
  absl::StatusOr<v1::Leaders> GetLeaders(const v1::Key& key, uint32_t limit) const;
  absl::Status ForEachStanding(const v1::Key& key,
                               const std::function<void(const v1::Standing&)>& visit) const;
  absl::StatusOr<std::vector<v1::Verdict>> ListVerdicts(const v1::Key& key) const;
  absl::StatusOr<v1::FindWrongReply> FindWrong(const v1::FindWrongRequest& request) const;
  absl::StatusOr<std::vector<v1::Application>> ListApplications(const std::string& study) const;

  absl::StatusOr<v1::Publication> Publish(const v1::Publication& publication) const;
  absl::StatusOr<std::vector<v1::Publication>> ListPublications(const std::string& study) const;
  // Gives up within seconds, whatever its patience.
  absl::StatusOr<v1::Activity> ReportActivity(const v1::Activity& activity) const;
  absl::StatusOr<std::vector<v1::Activity>> ListActivities() const;
  absl::StatusOr<v1::Activity> CancelActivity(const v1::CancelActivityRequest& request) const;

  absl::StatusOr<v1::Removal> DeleteStudy(const v1::DeleteStudyRequest& request) const;
  absl::StatusOr<v1::Removal> Prune(const v1::PruneRequest& request) const;

  // Adds every record and blob that `target` lacks, as they were at one moment.
  absl::Status CopyTo(const StoreClient& target) const;

 private:
  struct Call;

  StoreClient() = default;

  // Makes the call, and again for as long as patience lasts.
  absl::Status Attempt(const std::function<absl::Status(Call&)>& attempt) const;
  template <typename Reply>
  absl::StatusOr<Reply> Ask(auto method, const auto& request) const;
  template <typename Item>
  absl::StatusOr<std::vector<Item>> Collect(auto method, const auto& request) const;

  std::unique_ptr<Database> database_;
  std::shared_ptr<grpc::Service> service_;
  std::shared_ptr<grpc::Server> server_;
  // A local one has only the channel.
  Remote remote_;
  std::string database_id_;
};

}  // namespace tuner
