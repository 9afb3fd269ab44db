// The rounds of one working copy. A small file beside the study lists their hashes, and the
// database holds the rest.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tuner/study/stored_rounds.h"

namespace tuner {

fs::path RoundsFileOf(const fs::path& study_file);

// The store outlives it.
class WorkingCopy {
 public:
  enum class Use {
    kRead,
    // No other command may change the rounds or the source meanwhile.
    kChange,
    // The same, and the database need not have the earlier rounds.
    kRestart,
  };

  static absl::StatusOr<WorkingCopy> Open(const StoreClient& store, const fs::path& study_file,
                                          Use use);

  const RoundHistory& history() const { return history_; }

  // Stores every file of the source and the study's own files, and names them in `round`.
  absl::Status StoreFiles(const SourceTree& source, const std::vector<fs::path>& own_files,
                          v1::Round& round) const;
  // Numbers the round, stores it, and then lists it. `search` is the record of its rewrite's
  // trials, and has at least the study.
  absl::Status Add(v1::Round& round, v1::Search search);

 private:
  absl::Status ReadList(Use use);

  const StoreClient* store_ = nullptr;
  fs::path study_file_;
  // Locked, unless it is only read.
  Descriptor list_;
  // What has to be written before the next line.
  std::string lead_;
  RoundHistory history_;
  std::string last_hash_;
};

}  // namespace tuner
