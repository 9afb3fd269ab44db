// The folder in which a trial's commands run, and the cache of builds that those folders are.
//
//   builds/<key>-<n>/work/      what commands see; a build never moves
//                    spares/    copies of the files that the build made or changed
//                    result     how the build went
//                    snapshot   what work/ should hold; written last, it marks the build complete
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runners/workspace/snapshot.h"
#include "runners/workspace/source.h"
#include "runners/workspace/work_folder.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

// One job's own, until destroyed. Unless it then holds a complete build or a plain copy, or has
// been kept, it is removed.
class Workspace {
 public:
  // `key` is a hash of all that decides what the workspace holds. If `most_copies` of it are
  // in use, it waits for one.
  static absl::StatusOr<std::unique_ptr<Workspace>> Take(const WorkFolder& folder, Blobs& blobs,
                                                         const std::string& key, size_t most_copies,
                                                         const Waiter& waiter);

  Workspace(const WorkFolder& folder, std::unique_ptr<Claim> claim, Blobs& blobs);

  const fs::path& path() const { return site_.folder; }
  // For commands to inherit.
  int lock() const { return claim_->lock(); }

  // For a job with no build: makes it hold the source and nothing else.
  absl::Status CopySource(const JobSource& source);

  // Puts it back as its build left it, and gives that build's result. Nothing if it holds no
  // complete build, or a damaged one.
  absl::StatusOr<std::optional<v1::StepResult>> RestoreBuild();
  // Drops any build, and makes it hold the source and nothing else.
  absl::Status BeginBuild(const JobSource& source);
  absl::Status CompleteBuild(const v1::StepResult& result);

  // Takes it out of the cache, to stay where and as it is.
  void Keep();

 private:
  std::optional<Snapshot> InheritEvictedFiles() const;
  absl::Status SaveSnapshot(const Snapshot& snapshot) const;
  absl::Status Forget() const;

  const WorkFolder& folder_;
  std::unique_ptr<Claim> claim_;
  SnapshotSite site_;
  Snapshot before_build_;
};

// The cached result of a build that failed, by the key that its workspace would have.
class BuildFailure {
 public:
  BuildFailure(const WorkFolder& folder, const std::string& key)
      : folder_(folder), path_(folder.failures() / key) {}

  std::optional<v1::JobResult> Load() const;
  absl::Status Save(const v1::JobResult& result) const;
  void Forget() const;

 private:
  const WorkFolder& folder_;
  fs::path path_;
};

}  // namespace tuner
