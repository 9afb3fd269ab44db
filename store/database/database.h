// The experiment database. Each method does what its namesake in store.proto says.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "store/database/activities.h"
#include "store/database/folder.h"
#include "tuner/v1/store.pb.h"

namespace rocksdb {
class DB;
}

namespace tuner {

enum class Access { kRead, kWrite };

// Thread-safe.
class Database {
 public:
  // Gets each item of a list, and returns whether to go on.
  template <typename Item>
  using Visitor = std::function<bool(Item)>;

  struct Blob {
    std::string hash;
    std::string content;
  };

  // Counts that grow with the writes to a study, for whoever keeps what it has read.
  struct Writes {
    bool operator==(const Writes&) const = default;

    // A search's first measurements, but for wrong results.
    uint64_t timings = 0;
    // All else.
    uint64_t decisions = 0;
  };

  // A reader creates and changes nothing, and may run beside the one writer. For the errors, see
  // InspectFolder and ClaimFolder.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const fs::path& path, Access access);
  ~Database();

  const std::string& id() const { return folder_.id; }
  Activities activities() const { return Activities(folder_.records.parent_path()); }
  // Since it was opened.
  Writes WritesTo(const std::string& study) const;
  // For a reader: whether a writer has written since it was opened.
  bool IsOutdated() const;

  absl::Status Append(const v1::AppendRequest& request);
  absl::StatusOr<v1::Publication> Publish(v1::Publication publication);
  absl::Status PutBlob(const std::string& hash, const std::string& content);
  absl::StatusOr<std::string> GetBlob(const std::string& hash) const;

  absl::Status ListStudies(const Visitor<v1::StudySummary>& visit) const;
  absl::Status ListSearches(const v1::ListSearchesRequest& request,
                            const Visitor<v1::Search>& visit) const;
  absl::Status ListKeys(const v1::ListKeysRequest& request,
                        const Visitor<v1::KeySummary>& visit) const;
  absl::Status ListTrials(const v1::ListTrialsRequest& request,
                          const Visitor<v1::Trial>& visit) const;
  absl::StatusOr<v1::LoggedTrial> GetTrial(const v1::GetTrialRequest& request) const;
  absl::StatusOr<v1::Leaders> GetLeaders(const v1::GetLeadersRequest& request) const;
  absl::Status ListStandings(const v1::Key& key, const Visitor<v1::Standing>& visit) const;
  absl::Status ListVerdicts(const v1::Key& key, const Visitor<v1::Verdict>& visit) const;
  absl::StatusOr<v1::FindWrongReply> FindWrong(const v1::FindWrongRequest& request) const;
  absl::Status ListApplications(const std::string& study,
                                const Visitor<v1::Application>& visit) const;
  absl::Status ListPublications(const std::string& study,
                                const Visitor<v1::Publication>& visit) const;
  // Each request holds one record.
  absl::Status Dump(const Visitor<Blob>& visit_blob,
                    const Visitor<v1::AppendRequest>& visit_record) const;

  // A reader may make a dry run.
  absl::StatusOr<v1::Removal> DeleteStudy(const v1::DeleteStudyRequest& request);
  absl::StatusOr<v1::Removal> Prune(const v1::PruneRequest& request);

 private:
  Database(DatabaseFolder folder, std::unique_ptr<rocksdb::DB> db, Access access);

  // The caller holds `append_mutex_`.
  absl::Status Write(const v1::AppendRequest& request);
  void Count(const std::string& study, uint64_t Writes::* kind);

  DatabaseFolder folder_;
  std::unique_ptr<rocksdb::DB> db_;
  Access access_;
  // An append reads the derived records that it rewrites.
  std::mutex append_mutex_;
  mutable std::mutex writes_mutex_;
  std::map<std::string, Writes> writes_;
  // What the files were like just before it was opened.
  std::string files_state_;
};

}  // namespace tuner
