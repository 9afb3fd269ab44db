// What the database knows of a study's source.
#pragma once

#include <string>

#include "common/values/value.h"
#include "store/service/store_client.h"
#include "tuner/source/edits.h"

namespace tuner {

absl::StatusOr<v1::Tree> StoredTree(const StoreClient& store, const v1::Search& search);

// For a search of another revision: "changed a.cpp, added b.h", or that the study differs.
absl::StatusOr<std::string> DescribeChangesSince(const StoreClient& store, const v1::Search& search,
                                                 const SourceTree& source);

// The files that a search edited: as they were, and as they ship with one configuration.
struct StoredCode {
  FileTexts originals;
  FileTexts shipped;
};

// Both are empty for a search with no edits, and for an import. A baseline that is the source as
// it stands ships the originals.
absl::StatusOr<StoredCode> StoredCodeOf(const StoreClient& store, const v1::Search& search,
                                        const Values& case_values, const Values& configuration);

// The configuration of the newest `tuner apply` whose lines the source has, among any others.
absl::StatusOr<std::optional<Values>> HeldConfiguration(const StoreClient& store,
                                                        const std::string& study,
                                                        const SourceTree& source);

// If the source holds all that some `tuner apply` of the study wrote, takes those files for their
// originals, unless the study has since made what was applied its as-is baseline. Refuses a source
// that holds applied values among later changes, while `baseline_as_is` claims others.
absl::Status Unapply(const StoreClient& store, const v1::Study& study, SourceTree& source);

}  // namespace tuner
