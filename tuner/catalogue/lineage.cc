#include "tuner/catalogue/lineage.h"

#include <map>
#include <set>

#include "tuner/study/stored_source.h"

namespace tuner {

absl::StatusOr<std::vector<std::vector<std::string>>> LikelyOrigins(
    const StoreClient& store, const Study& study, const std::vector<v1::Search>& runs) {
  std::map<std::string, const v1::Search*> unplaced;
  for (const v1::Search& run : runs) {
    if (run.purpose() == v1::PURPOSE_SEARCH) unplaced.emplace(run.revision(), &run);
  }
  std::vector<std::vector<std::string>> groups;
  const auto place = [&](const std::string& revision) {
    if (unplaced.erase(revision) > 0) groups.push_back({revision});
  };
  place(study.revision);
  const std::string folder = study.SourceFolder();
  for (const v1::Search& run : runs) {
    if (run.study().source_dir() == folder) place(run.revision());
  }
  std::map<size_t, std::vector<std::string>> by_changes;
  for (const auto& [revision, search] : unplaced) {
    const absl::StatusOr<v1::Tree> tree = StoredTree(store, *search);
    // A repaired database may have lost it.
    if (!absl::IsNotFound(tree.status())) RETURN_IF_ERROR(tree.status());
    const size_t changes = ChangesBetween(tree.value_or(v1::Tree()), study.source.tree()).size();
    by_changes[changes].push_back(revision);
  }
  for (auto& [changes, revisions] : by_changes) groups.push_back(std::move(revisions));
  return groups;
}

}  // namespace tuner
