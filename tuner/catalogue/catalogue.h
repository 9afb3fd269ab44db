// Which keys a study has in the store, and which of them are the current ones.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <set>
#include "common/text/format.h"
#include "search/shapes/shape_model.h"
#include "search/space/study_formulas.h"
#include "store/service/store_client.h"
#include "tuner/catalogue/release.h"
#include "tuner/study/stored_study.h"

namespace tuner {

// Refuses a name that the database lacks, and suggests the near ones.
absl::Status RequireStudy(const StoreClient& store, const std::string& study);

std::set<std::string> ModelsOf(const std::vector<v1::KeySummary>& keys);

// The search, recheck or accepted round whose revision and toolchain are the current ones. A `try`
// counts only where there is none, and an import only where there is nothing else. `device_model`
// may be empty.
absl::StatusOr<std::optional<v1::Search>> CurrentSearch(const StoreClient& store,
                                                        const std::string& study,
                                                        const std::string& device_model);

// The cases that the current search's study lists, for their names. None if there is no search.
absl::StatusOr<std::vector<StudyCase>> CurrentCases(const StoreClient& store,
                                                    const std::string& study,
                                                    const std::string& device_model);

// One study on one device model. The store outlives it.
struct Catalogue {
  struct Case {
    Values values;
    // At least one. The current one first, then our own before imports, then the newest.
    std::vector<v1::Key> keys;
  };

  struct Query {
    std::string study;
    // May be empty where one model is stored.
    std::string device_model;
    // Gives the current revision, constraints and cases. Default: the current search's.
    const Study* on_disk = nullptr;
    // Set for the answers that are handed out: a release's, or else those that an unconfirmed
    // search has not displaced. `on_disk` asks for the work in progress.
    std::optional<ReleaseChoice> served;
    // Stands for the current search. Default: it is looked up.
    const v1::Search* current = nullptr;
  };

  // kNotFound if there is no trial, kInvalidArgument if the query is mistyped or ambiguous.
  static absl::StatusOr<Catalogue> Read(const StoreClient& store, const Query& query);
  // Of one case alone, at a cost that does not grow with the others. Nothing if it has no trial,
  // or if only the whole catalogue can tell what answers.
  static absl::StatusOr<std::optional<Catalogue>> ReadCase(const StoreClient& store,
                                                           const Query& query,
                                                           const Values& case_values);

  // Empty for the work in progress.
  std::string ReleaseName() const { return release == nullptr ? "" : release->name(); }
  bool IsCurrent(const v1::Key& key) const;
  // Null if it has no trial.
  const Case* Find(const Values& case_values) const;
  std::string ListedCases() const;
  // Refuses a case that has other names than every stored one, and lists the known names.
  absl::Status RequireKnownNames(const Values& asked) const;
  absl::StatusOr<v1::Leaders> LeadersOf(const v1::Key& key, size_t limit) const;
  absl::StatusOr<std::vector<v1::Standing>> StandingsOf(const v1::Key& key) const;
  // None if the case has no trial under the current key.
  absl::StatusOr<std::vector<v1::Standing>> CurrentStandingsOf(const Values& case_values) const;
  // For each: whether it has failed a check on any case, of the current revision or one of these.
  absl::StatusOr<std::vector<bool>> AreWrong(const std::vector<Values>& configurations,
                                             const std::vector<v1::Key>& also_revisions_of) const;

  const StoreClient* store = nullptr;
  // Its study's name and device model are always set.
  v1::Search current;
  std::string revision;
  // By their identities.
  std::vector<Case> cases;
  // Null for the work in progress. With one, nothing that was stored later counts.
  std::shared_ptr<const Release> release;
  // Whether a stale answer that is confirmed comes before a newer one that is not.
  bool prefers_confirmed = false;
};

// What choosing for other cases needs of the current search's study.
struct StudyKnowledge {
  static absl::StatusOr<StudyKnowledge> Read(const v1::Search& search);

  // The constraint that it breaks, if any. A case's baseline breaks none.
  std::optional<std::string> Broken(const Values& case_values, const Values& configuration) const;
  ResultTable EmptyTable() const;
  // They refer to this.
  ShapeHints Hints() const;

  StoredStudy study;
  StudyFormulas formulas;
};

}  // namespace tuner
