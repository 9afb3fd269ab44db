// Hand-written rewrites that parameters switch on, applied by git.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/source/source_tree.h"

namespace tuner {

// The value that stands for a patch among a parameter's `patches`.
std::string PatchName(const v1::Patch& patch);

// Safe to share between threads. Errors carry the patch's field (AtField).
class Patches {
 public:
  // Reads the patches and the files that they change, and refuses one that never applies.
  static absl::StatusOr<std::shared_ptr<const Patches>> Create(const v1::Study& study,
                                                               const SourceTree& source);

  bool empty() const { return patches_.empty(); }
  // The files of the source that some patch changes.
  const FileTexts& originals() const { return originals_; }
  const std::vector<std::string>& saved_diffs() const { return saved_diffs_; }

  // Those files, and any new ones, after the patches that the configuration switches on.
  absl::StatusOr<FileTexts> Apply(const Values& configuration) const;

 private:
  struct Patch {
    std::string parameter;
    // The parameter's value that switches it on.
    Value value;
    std::string field;
    std::string file;
    std::string diff;
    std::vector<std::string> paths;
  };

  absl::Status Add(Patch patch, const SourceTree& source);
  absl::StatusOr<FileTexts> ApplyInOrder(const std::vector<size_t>& chosen) const;

  std::vector<Patch> patches_;
  FileTexts originals_;
  std::vector<std::string> saved_diffs_;
  mutable std::mutex mutex_;
  mutable std::map<std::vector<size_t>, FileTexts> results_;
};

}  // namespace tuner
