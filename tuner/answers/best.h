// "What is the best known configuration for this shape?", answered from the store.
#pragma once

#include <optional>
#include <string>

#include "search/selection/answer.h"
#include "store/service/store_client.h"

namespace tuner {

struct BestQuery {
  std::string study;
  // May be empty where the study has one case.
  Values case_values;
  // May be empty where one model is stored.
  std::string device_model;
  // The revision that counts as current. Default: the newest search's.
  std::optional<std::string> revision;
};

struct Answer {
  Choice choice;
  // Where it was measured.
  v1::Key key;
  // Whether that is another revision or toolchain than the current one.
  bool stale = false;
};

// kNotFound if nothing usable is stored, kInvalidArgument if the query is mistyped or ambiguous.
absl::StatusOr<Answer> FindBest(const StoreClient& store, const BestQuery& query);

// Refuses a name that the database lacks, and suggests the near ones.
absl::Status RequireStudy(const StoreClient& store, const std::string& study);

// The search whose revision and toolchain are the current ones: a `try` counts only where there is
// no other. `device_model` may be empty.
absl::StatusOr<std::optional<v1::Search>> CurrentSearch(const StoreClient& store,
                                                        const std::string& study,
                                                        const std::string& device_model);

}  // namespace tuner
