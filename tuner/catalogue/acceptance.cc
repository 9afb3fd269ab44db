#include "tuner/catalogue/acceptance.h"

#include "tuner/study/stored_rounds.h"

namespace tuner {

absl::StatusOr<Acceptance> Acceptance::Read(const StoreClient& store, const std::string& study) {
  Acceptance acceptance;
  ASSIGN_OR_RETURN(const auto judged, store.NewestSearch(study, "", {v1::PURPOSE_JUDGE}));
  if (!judged) return acceptance;
  ASSIGN_OR_RETURN(acceptance.searches_, store.ListSearches(study));
  std::set<std::string> rejected_trees;
  for (const v1::Search& search : acceptance.searches_) {
    if (search.round_verdict() != v1::ROUND_UNJUDGED) rejected_trees.insert(search.tree_hash());
    acceptance.barred_revisions_.insert(search.revision());
  }
  for (const v1::Search& search : acceptance.searches_) {
    if (IsAccepted(search.round_verdict())) rejected_trees.erase(search.tree_hash());
  }
  for (const v1::Search& search : acceptance.searches_) {
    const bool is_users = !search.part_of_round() && !rejected_trees.contains(search.tree_hash());
    if (is_users || IsAccepted(search.round_verdict()))
      acceptance.barred_revisions_.erase(search.revision());
  }
  return acceptance;
}

std::optional<v1::Search> Acceptance::Current(const std::string& device_model) const {
  const v1::Search* accepted = nullptr;
  const v1::Search* later = nullptr;
  for (const v1::Search& search : searches_) {
    if (!device_model.empty() && search.device_model() != device_model) continue;
    if (accepted == nullptr && IsAccepted(search.round_verdict())) accepted = &search;
    const bool tunes =
        search.purpose() == v1::PURPOSE_SEARCH || search.purpose() == v1::PURPOSE_RECHECK;
    if (!tunes || barred_revisions_.contains(search.revision())) continue;
    if (accepted == nullptr) {
      if (later == nullptr && !search.part_of_round()) later = &search;
      continue;
    }
    // Judging the files that were searched must not make that search's winners stale.
    const bool is_same = search.revision() == accepted->revision() ||
                         (accepted->round_verdict() == v1::ROUND_ORIGINAL &&
                          search.tree_hash() == accepted->tree_hash());
    if (is_same && search.toolchain() == accepted->toolchain()) {
      accepted = &search;
      break;
    }
  }
  if (later != nullptr) return *later;
  return accepted == nullptr ? std::nullopt : std::optional(*accepted);
}

}  // namespace tuner
