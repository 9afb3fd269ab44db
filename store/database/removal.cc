// The two things that take records out of a database: deleting a study, and pruning.
#include <rocksdb/write_batch.h>

#include <set>

#include "store/database/database.h"
#include "store/database/keys.h"
#include "store/database/records.h"

namespace tuner {
namespace {

using Holds = RecordReader::Holds;
using Hashes = std::set<std::string>;

// One removal, gathered into one write.
class Remover {
 public:
  Remover(rocksdb::DB& db, const DatabaseFolder& folder)
      : db_(db), folder_(folder), reader_(db, folder.records) {}

  absl::Status DeleteStudy(const std::string& study) {
    for (const std::string& prefix : keys::EverythingOf(study)) {
      RETURN_IF_ERROR(
          reader_.ScanBytes(prefix, [&](const std::string& rest, const std::string& value) {
            batch_.Delete(prefix + rest).PermitUncheckedError();
            removal_.set_bytes(removal_.bytes() + value.size());
            return true;
          }));
    }
    RETURN_IF_ERROR(ReviewTrials([&](const v1::Trial& trial) {
      if (trial.key().study() != study) return false;
      removal_.set_trials(removal_.trials() + 1);
      return true;
    }));
    return ReviewSources(study);
  }

  absl::Status Prune(const v1::PruneRequest& request) {
    RETURN_IF_ERROR(ReviewTrials([&](const v1::Trial& trial) -> absl::StatusOr<bool> {
      const bool is_chosen = request.study().empty() || trial.key().study() == request.study();
      if (!is_chosen || trial.finished_unix_us() >= request.before_unix_us()) return false;
      if (!request.keep_logs()) RETURN_IF_ERROR(DropLog(trial));
      if (request.keep_profiles() || trial.profile_files().empty()) return false;
      v1::Trial bare = trial;
      bare.clear_profile_files();
      batch_.Put(keys::Trial(bare), bare.SerializeAsString()).PermitUncheckedError();
      return true;
    }));
    return ReviewSources(std::nullopt);
  }

  absl::StatusOr<v1::Removal> Finish(bool dry_run) {
    for (const std::string& hash : released_) {
      if (needed_.contains(hash)) continue;
      ASSIGN_OR_RETURN(const std::optional<std::string> content, reader_.Find(keys::Blob(hash)));
      if (!content) continue;
      batch_.Delete(keys::Blob(hash)).PermitUncheckedError();
      removal_.set_files(removal_.files() + 1);
      removal_.set_bytes(removal_.bytes() + content->size());
    }
    if (!dry_run) RETURN_IF_ERROR(WriteSynced(db_, folder_, batch_));
    return removal_;
  }

 private:
  // `releases` says whether a trial gives up its profiler files.
  absl::Status ReviewTrials(const std::function<absl::StatusOr<bool>(const v1::Trial&)>& releases) {
    return reader_.Scan<v1::Trial>(keys::AllTrials(), Holds::kRecords,
                                   [&](const v1::Trial& trial) -> absl::StatusOr<bool> {
                                     ASSIGN_OR_RETURN(const bool released, releases(trial));
                                     for (const v1::FileEntry& file : trial.profile_files()) {
                                       (released ? released_ : needed_).insert(file.hash());
                                     }
                                     return true;
                                   });
  }

  absl::Status ReviewSources(const std::optional<std::string>& deleted_study) {
    // An application's originals are those of some search of its study.
    RETURN_IF_ERROR(reader_.Scan<v1::Application>(
        keys::AllApplications(), Holds::kRecords, [&](const v1::Application& application) {
          Hashes& hashes = application.study() == deleted_study ? released_ : needed_;
          for (const auto& file : application.files()) hashes.insert(file.written_hash());
          return true;
        }));
    RETURN_IF_ERROR(reader_.Scan<v1::Publication>(
        keys::AllPublications(), Holds::kRecords, [&](const v1::Publication& publication) {
          const bool deleted = publication.study() == deleted_study;
          if (deleted && publication.restored_id().empty())
            removal_.set_releases(removal_.releases() + 1);
          Hashes& hashes = deleted ? released_ : needed_;
          hashes.insert(publication.content_hash());
          hashes.insert(publication.kept_hashes().begin(), publication.kept_hashes().end());
          return true;
        }));
    return reader_.Scan<v1::Search>(
        keys::AllSearches(), Holds::kRecords,
        [&](const v1::Search& search) -> absl::StatusOr<bool> {
          const bool deleted = search.study().name() == deleted_study;
          if (deleted) removal_.set_searches(removal_.searches() + 1);
          Hashes& hashes = deleted ? released_ : needed_;
          hashes.insert(search.round_hash());
          hashes.insert(search.kept_hashes().begin(), search.kept_hashes().end());
          if (!hashes.insert(search.tree_hash()).second) return true;
          ASSIGN_OR_RETURN(const auto bytes, reader_.Find(keys::Blob(search.tree_hash())));
          ASSIGN_OR_RETURN(const auto tree, reader_.Parse<v1::Tree>(bytes.value_or("")));
          for (const v1::FileEntry& file : tree.entries()) hashes.insert(file.hash());
          return true;
        });
  }

  absl::Status DropLog(const v1::Trial& trial) {
    ASSIGN_OR_RETURN(auto details, reader_.Get<v1::LoggedTrial>(keys::TrialDetails(trial)));
    if (details.log().empty()) return absl::OkStatus();
    removal_.set_logs(removal_.logs() + 1);
    removal_.set_bytes(removal_.bytes() + details.log().size());
    details.clear_log();
    batch_.Put(keys::TrialDetails(trial), details.SerializeAsString()).PermitUncheckedError();
    return absl::OkStatus();
  }

  rocksdb::DB& db_;
  const DatabaseFolder& folder_;
  const RecordReader reader_;
  rocksdb::WriteBatch batch_;
  // Blobs are shared, so one goes only if no record that stays needs it.
  Hashes released_;
  Hashes needed_;
  v1::Removal removal_;
};

absl::StatusOr<v1::Removal> Remove(rocksdb::DB& db, const DatabaseFolder& folder,
                                   std::mutex& append_mutex, bool dry_run,
                                   const std::function<absl::Status(Remover&)>& gather) {
  v1::Removal removal;
  {
    const std::scoped_lock lock(append_mutex);
    Remover remover(db, folder);
    RETURN_IF_ERROR(gather(remover));
    ASSIGN_OR_RETURN(removal, remover.Finish(dry_run));
  }
  if (dry_run || removal.bytes() == 0) return removal;
  // Only this gives the space back, and only once the remover's snapshot is gone.
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  RETURN_IF_ERROR(FromRocks(db.CompactRange(options, nullptr, nullptr), folder.records));
  return removal;
}

}  // namespace

absl::StatusOr<v1::Removal> Database::DeleteStudy(const v1::DeleteStudyRequest& request) {
  auto removal = Remove(*db_, folder_, append_mutex_, request.dry_run(),
                        [&](Remover& remover) { return remover.DeleteStudy(request.study()); });
  if (!request.dry_run()) Count(request.study(), &Writes::decisions);
  return removal;
}

absl::StatusOr<v1::Removal> Database::Prune(const v1::PruneRequest& request) {
  return Remove(*db_, folder_, append_mutex_, request.dry_run(),
                [&](Remover& remover) { return remover.Prune(request); });
}

}  // namespace tuner
