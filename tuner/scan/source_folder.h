// The files in which `init` looks for a kernel.
#pragma once

#include <string>
#include <string_view>
#include <vector>
#include "common/files/files.h"

namespace tuner {

// The user's folder, less what a study would leave out of it.
class SourceFolder {
 public:
  // `only` narrows Files() to these files and folders, which are relative to `root` or to the
  // current folder, and must exist.
  static absl::StatusOr<SourceFolder> Open(const fs::path& root,
                                           const std::vector<std::string>& only = {});

  // Canonical.
  const fs::path& root() const { return root_; }
  // The folder's name, made fit to name a study.
  std::string StudyName() const;

  // The plain files whose names end in one of `endings`, relative to the root and sorted. Those
  // over 4 MiB are not code.
  std::vector<std::string> Files(const std::vector<std::string_view>& endings) const;
  // The same, whatever `only` says: for build scripts, tests and cases.
  std::vector<std::string> AllFiles(const std::vector<std::string_view>& endings) const;
  bool Has(const std::string& path) const;
  // As edits see it: without a BOM, and with plain newlines.
  absl::StatusOr<std::string> Read(const std::string& path) const;

 private:
  fs::path root_;
  std::vector<std::string> files_;
  std::vector<std::string> only_;
};

}  // namespace tuner
