// Putting a round's files back on disk.
#pragma once

#include <string>
#include <vector>

#include "tuner/rounds/working_copy.h"

namespace tuner {

// It reads neither the study file nor its edits, which a rewrite may have broken. The store
// outlives it.
class Restoration {
 public:
  // Changes nothing. Refuses where something that is no source, and so is not stored, is in the
  // way.
  static absl::StatusOr<Restoration> Plan(const StoreClient& store, const fs::path& study_file,
                                          const v1::Round& target);

  // "changed a.cpp", "added b.h", "removed c.h": what Write does.
  std::vector<std::string> Changes() const;
  // Makes sure that some round holds the files as they are now, and gives that round.
  absl::StatusOr<v1::Round> StorePresent(WorkingCopy& copy) const;
  // Each file by rename. Cut off at any point, it can be planned and run again.
  absl::Status Write() const;

 private:
  absl::Status RequireClearWay(const v1::FileEntry& entry) const;
  std::vector<const v1::FileEntry*> EntriesToWrite() const;
  std::vector<const v1::FileEntry*> StudyFilesToWrite() const;

  const StoreClient* store_ = nullptr;
  fs::path folder_;
  v1::Round target_;
  SourceTree wanted_;
  SourceTree present_;
  // Those of the target's that exist.
  std::vector<fs::path> own_files_;
};

}  // namespace tuner
