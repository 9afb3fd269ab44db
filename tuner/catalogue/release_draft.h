// What a release of the files on disk would hold, or why there can be none.
#pragma once

#include <string>
#include <vector>

#include "tuner/catalogue/catalogue.h"

namespace tuner {

struct DraftOptions {
  std::vector<StudyCase> cases;
  // Default: each that was measured.
  std::vector<std::string> device_models;
  // A part of its text. Default: each that was measured.
  std::string toolchain;
  bool allow_unverified = false;
};

struct ReleaseDraft {
  v1::ReleaseContent content;
  // Those that the content names.
  std::vector<std::string> blobs;
  // For the user: what was left out, and why.
  std::vector<std::string> notices;
};

// kNotFound, naming the cases, if any is unconfirmed, stale or failing.
absl::StatusOr<ReleaseDraft> DraftRelease(const StoreClient& store, const Study& study,
                                          const DraftOptions& options);

}  // namespace tuner
