// A configuration made part of the source, in the three ways that `tuner apply` offers.
#pragma once

#include <optional>
#include <string>

#include "store/service/store_client.h"
#include "tuner/study/case_plan.h"

namespace tuner {

// The plan's study outlives it.
class SourceChange {
 public:
  // Makes the patches and the edits that ship. The baseline makes none, and so undoes an earlier
  // application.
  static absl::StatusOr<SourceChange> Prepare(const CasePlan& plan, const Values& configuration);

  // The edited files, as they are to be.
  const FileTexts& shipped() const { return shipped_; }
  // Whether it is the baseline, and yet its edits would have changed the originals.
  bool source_lacks_baseline() const { return source_lacks_baseline_; }
  // Those that would change on disk.
  std::vector<std::string> ChangedPaths() const;

  // Lets later commands take the written files for their originals. Call it before writing.
  absl::Status Record(const StoreClient& store) const;

  // Against the files on disk, with paths that start at source_dir.
  absl::StatusOr<std::string> Diff() const;
  // Each file by rename, keeping its permissions.
  absl::Status WriteInPlace() const;
  // The whole source and the study's own files, into a new or empty folder: all of it or nothing.
  absl::Status WriteCopy(const fs::path& folder) const;

 private:
  absl::Status FillCopy(const fs::path& folder) const;

  const Study* study_ = nullptr;
  Values configuration_;
  FileTexts on_disk_;
  FileTexts shipped_;
  bool source_lacks_baseline_ = false;
};

// The configuration that `tuner apply` wrote, if the study's source holds one.
absl::StatusOr<std::optional<Values>> AppliedConfiguration(const StoreClient& store,
                                                           const Study& study);

// Refuses a folder that WriteCopy would, so that nothing is run in vain.
absl::Status RequireFreeFolder(const fs::path& folder);

}  // namespace tuner
