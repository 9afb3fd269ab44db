// The workflows that list, add to, copy and tidy a database.
#pragma once

#include <set>
#include "store/service/salvaged_store.h"
#include "tuner/formats/import/importer.h"
#include "tuner/workflows/context.h"

namespace tuner {

struct TrialsOptions {
  std::string study;
  // Pairs that the case or the configuration must hold.
  std::vector<std::string> values;
  std::vector<std::string> cases;
  std::vector<std::string> outcomes;
  std::vector<std::string> purposes;
  std::string device_model;
  std::string revision;
  std::optional<std::string> label;
  std::optional<size_t> fastest;
  bool samples = false;
  // A page: it starts past the trial with this whole id, and has so many at most.
  bool newest_first = false;
  std::string after_id;
  size_t limit = SIZE_MAX;
};
// Oldest first, unless `fastest` or `newest_first` is set.
absl::Status ListTrials(const Context& context, const TrialsOptions& options,
                        const std::function<void(const v1::Trial&)>& on_trial);
absl::StatusOr<v1::LoggedTrial> ReadLog(const Context& context, const std::string& study,
                                        const std::string& id_prefix);

struct ProfilesOptions {
  std::string study;
  std::string output;
  std::string trial;
};
// Gives the trials whose files it wrote, each into a folder named by the trial's id.
absl::StatusOr<std::vector<v1::Trial>> WriteProfiles(const Context& context,
                                                     const ProfilesOptions& options);

struct StudyOverview {
  v1::StudySummary stored;
  size_t cases = 0;
  size_t revisions = 0;
  std::set<std::string> device_models;
  // The current one. Empty if it has none.
  std::string release;
};
absl::StatusOr<std::vector<StudyOverview>> ListStudies(const Context& context);

struct ImportRequest {
  ImportOptions options;
  bool dry_run = false;
};
absl::StatusOr<PreparedImport> Import(const Context& context, const ImportRequest& request);

// These copy records, which are harmless to add twice, and give the number of trials added. `other`
// is the other database.
absl::StatusOr<uint64_t> Backup(const Context& context, const std::string& other);
absl::StatusOr<uint64_t> Restore(const Context& context, const std::string& other);
absl::StatusOr<uint64_t> Merge(const Context& context, const std::string& other);

// Adds what can be read of the context's database to `other`, as a backup does.
absl::StatusOr<Salvage> Repair(const Context& context, const std::string& other);

struct DeleteOptions {
  std::string study;
  bool dry_run = false;
};
absl::StatusOr<v1::Removal> Delete(const Context& context, const DeleteOptions& options);

struct PruneOptions {
  // Empty is every study.
  std::string study;
  double days = 0;
  bool keep_logs = false;
  bool keep_profiles = false;
  bool dry_run = false;
};
absl::StatusOr<v1::Removal> Prune(const Context& context, const PruneOptions& options);

}  // namespace tuner
