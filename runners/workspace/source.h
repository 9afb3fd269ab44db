// The files of a job, after its edits.
#pragma once

#include <string>
#include <vector>

#include "runners/workspace/blobs.h"
#include "runners/workspace/snapshot.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

class JobSource {
 public:
  // kInvalidArgument if a hash is malformed, if entries clash, or if a path or link leaves the
  // tree, even by way of other links. Only the tree's own blob must be present.
  static absl::StatusOr<JobSource> Load(const v1::Job& job, Blobs& blobs);

  // Equal for equal files, however they are split between the tree and the edits.
  std::string Fingerprint() const;

  // A snapshot for Restore to copy from. Edited files are newer than the rest, so that `make`
  // never takes an output that came with the source for up to date. Where `present`, which may be
  // null, records a file as it should be, that file will not be copied again.
  Snapshot Plan(const Snapshot* present) const;

 private:
  FileNode root_;
  std::vector<std::string> edited_paths_;
};

}  // namespace tuner
