// A study's releases: answers that were fixed under a name, and that no later record changes.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "store/service/store_client.h"

namespace tuner {

class ReleaseHistory {
 public:
  // Empty if the database's server is too old to have releases.
  static absl::StatusOr<ReleaseHistory> Read(const StoreClient& store, const std::string& study);

  // The publications that made one, the newest first.
  std::vector<const v1::Publication*> Releases() const;
  // Null if there is none.
  const v1::Publication* Current() const;
  // The newest publication that made it current again. Null if none did.
  const v1::Publication* RestorationOf(const v1::Publication& release) const;
  // Refuses a name that the study lacks, and lists those that it has.
  absl::StatusOr<const v1::Publication*> Named(const std::string& name) const;

 private:
  std::string study_;
  // Newest first.
  std::vector<v1::Publication> publications_;
};

// Which answers a question is after. By default the current release's, if the study has one.
struct ReleaseChoice {
  std::string name;
  // The work in progress.
  bool latest = false;
  // A part of its text. Default: the one that was measured last.
  std::string toolchain;
};

// Immutable. The store outlives it.
class Release {
 public:
  using Case = v1::ReleaseContent::Case;
  using Target = v1::ReleaseContent::Target;

  static absl::StatusOr<std::shared_ptr<const Release>> Read(const StoreClient& store,
                                                             const v1::Publication& publication);
  // Null for the work in progress.
  static absl::StatusOr<std::shared_ptr<const Release>> Choose(const StoreClient& store,
                                                               const std::string& study,
                                                               const ReleaseChoice& choice);

  const std::string& name() const { return publication_.name(); }
  const v1::Publication& publication() const { return publication_; }
  const v1::ReleaseContent& content() const { return content_; }

  // `device_model` may be empty where it has one, and `toolchain` is as in ReleaseChoice.
  absl::StatusOr<const Target*> TargetFor(const std::string& device_model,
                                          const std::string& toolchain) const;
  // These take the key of one of its cases, and give what the store gave when it was published.
  const Case& CaseOf(const v1::Key& key) const;
  absl::StatusOr<v1::Leaders> LeadersOf(const v1::Key& key, size_t limit) const;
  absl::StatusOr<std::vector<v1::Standing>> StandingsOf(const v1::Key& key) const;
  bool IsWrong(const Values& configuration) const;

 private:
  const StoreClient* store_ = nullptr;
  v1::Publication publication_;
  v1::ReleaseContent content_;
  std::map<std::string, const Case*> cases_;
  std::set<std::string> wrong_;
};

// One case on one device model, in two releases.
struct ReleaseChange {
  // "added", "removed", "changed" or "same", by the configuration.
  std::string Kind() const;

  Values case_values;
  std::string device_model;
  // Null where that release lacks the case.
  const v1::Verdict* before = nullptr;
  const v1::Verdict* after = nullptr;
};
// Of each model, the toolchain that answers by default. They point into the releases.
std::vector<ReleaseChange> ChangesBetween(const Release& before, const Release& after);

}  // namespace tuner
