// What a study's rounds mean for its answers: accepted source answers, and rejected source never.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/service/store_client.h"

namespace tuner {

class Acceptance {
 public:
  static absl::StatusOr<Acceptance> Read(const StoreClient& store, const std::string& study);

  // Whether its source was rejected, or its round was cut off before a verdict.
  bool Bars(const v1::Key& key) const { return barred_revisions_.contains(key.revision()); }
  // As if these searches, by their ids, had never run.
  void PassOver(const std::set<std::string>& ids) {
    std::erase_if(searches_, [&](const v1::Search& search) { return ids.contains(search.id()); });
  }
  // The record that stands for the newest accepted source, or a search that the user has made
  // since. Nothing if no round was accepted. `device_model` may be empty.
  std::optional<v1::Search> Current(const std::string& device_model) const;

 private:
  // Newest first. None for a study without rounds.
  std::vector<v1::Search> searches_;
  std::set<std::string> barred_revisions_;
};

}  // namespace tuner
