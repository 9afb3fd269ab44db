// A study's patches and edits: the one place where a configuration becomes source text.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/source/patches.h"

namespace tuner {

// Immutable and safe to share between threads. Errors carry the edit's field (AtField).
class Edits {
 public:
  // kShipped is all but the tuning-only ones.
  enum class Which { kAll, kTuningOnly, kShipped };

  // Parses the edits and reads the files that they name.
  static absl::StatusOr<Edits> Create(const v1::Study& study, const SourceTree& source);

  bool empty() const { return edits_.empty() && patches_->empty(); }
  // The edited files as they are in the source.
  const FileTexts& originals() const { return originals_; }
  // The content of every file that Create read, the patches among them.
  std::vector<std::string> Inputs() const;
  // Every name that a replacement or a condition reads.
  std::vector<std::string> Names() const;
  absl::Status CheckNames(const std::vector<std::string>& known) const;

  // Every file of originals(), and those that a patch adds, after the patches and then the edits.
  // An edit that matches other than its count fails.
  absl::StatusOr<FileTexts> Apply(const Values& scope, Which which) const;

 private:
  class Edit;

  std::vector<std::shared_ptr<const Edit>> edits_;
  std::shared_ptr<const Patches> patches_;
  FileTexts originals_;
};

}  // namespace tuner
