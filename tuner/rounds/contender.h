// A source that takes part in a round, with the study that builds it and the values that it gets.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tuner/study/case_plan.h"
#include "tuner/study/stored_rounds.h"

namespace tuner {

// By a case's identity.
using CaseConfigurations = std::map<std::string, Values>;

// `scanned` is the study on disk, from Study::Scan. It gives every contender its cases.
struct Contender {
  // The files on disk, as they stand: its baseline makes the tuning-only edits alone.
  static absl::StatusOr<Contender> OnDisk(const StoreClient& store, const Study& scanned,
                                          const Values& hardware);
  // A round's source, with the values that it was timed with. The store outlives it.
  static absl::StatusOr<Contender> OfRound(const StoreClient& store, const Study& scanned,
                                           const v1::Round& round, const Values& hardware);

  // The tuned values of an earlier round, for the cases where they still mean the same.
  CaseConfigurations Inherit(const v1::Round& accepted) const;

  std::unique_ptr<const Study> study;
  // These two have one item for each case.
  std::vector<CasePlan> plans;
  std::vector<Values> configurations;
  // Why the edits that tune it had to be left out, if they had.
  absl::Status stale_edits;
};

}  // namespace tuner
