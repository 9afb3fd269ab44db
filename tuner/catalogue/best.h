// "What is the best known configuration for this shape?", answered from the store.
#pragma once

#include <string>

#include "tuner/catalogue/answer.h"

namespace tuner {

inline constexpr size_t kMostTop = 100;

struct BestQuery {
  // From pairs, or the name of a case.
  absl::Status SetCase(const std::vector<std::string>& words);
  Catalogue::Query Scope() const { return {study, device_model, on_disk, release}; }

  std::string study;
  // May be empty where the study has one case.
  Values case_values;
  // May be empty where one model is stored.
  std::string device_model;
  // As in Catalogue::Query.
  const Study* on_disk = nullptr;
  // One of the study's cases, instead of `case_values`.
  std::string case_name;
  // How many configurations to give, the best among them.
  size_t top = 1;
  // Never infer.
  bool exact = false;
  ReleaseChoice release;
};

// From the case's own trials if it has any, and else inferred. kNotFound if nothing usable is
// stored, kInvalidArgument if the query is mistyped or ambiguous.
absl::StatusOr<Answer> FindBest(const StoreClient& store, const BestQuery& query);
// The same, from the catalogue of the query's scope, and its inference.
absl::StatusOr<Answer> FindBest(const Catalogue& catalogue, Inference& inference,
                                const BestQuery& query);

}  // namespace tuner
