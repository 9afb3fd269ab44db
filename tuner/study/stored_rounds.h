// Rounds as the database holds them.
#pragma once

#include <string>
#include <vector>

#include "common/values/value.h"
#include "store/service/store_client.h"
#include "tuner/source/source_tree.h"
#include "tuner/v1/round.pb.h"

namespace tuner {

// "keep", "unjudged".
std::string NameOf(v1::RoundVerdict verdict);
bool IsAccepted(v1::RoundVerdict verdict);
// What `--to` takes: "3", or "unjudged-1".
std::string NameOf(const v1::Round& round);

// These refuse content that does not match its hash, since a round's commands and files are run.
absl::StatusOr<std::string> ReadVerifiedBlob(const StoreClient& store, const std::string& hash);
absl::StatusOr<v1::Round> ReadRound(const StoreClient& store, const std::string& hash);
// The store outlives it.
absl::StatusOr<SourceTree> SourceOf(const StoreClient& store, const v1::Round& round);

// Null if the round lacks it.
const v1::Round::Case* FindCase(const v1::Round& round, const Values& case_values);

// A unified diff of the source and the study's own files. A binary or large file is only named.
absl::StatusOr<std::string> DiffOfRounds(const StoreClient& store, const v1::Round& before,
                                         const v1::Round& after);

// One working copy's rounds.
struct RoundHistory {
  // Of the working copy that judged last. An empty `device_model` is any.
  static absl::StatusOr<RoundHistory> Newest(const StoreClient& store, const std::string& study,
                                             const std::string& device_model);

  // The original that counts now, and the judged rounds since. None before the first.
  std::vector<const v1::Round*> SinceOriginal() const;
  // Null before the first.
  const v1::Round* Original() const;
  const v1::Round* Accepted() const;
  // What one of SinceOriginal() was judged against. Null for the original.
  const v1::Round* AcceptedBefore(const v1::Round& round) const;
  // For a new round, or for newly stored edits.
  uint32_t NextNumber(bool judged) const;
  int RoundsWithoutGain() const;
  // Of the rounds that were kept since the last gain, together.
  double SpeedupSinceGain() const;

  // Oldest first, with those of earlier originals and the edits that `tuner rollback` stored.
  std::vector<v1::Round> all;
};

}  // namespace tuner
