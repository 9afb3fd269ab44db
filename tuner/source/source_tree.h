// The files of `source_dir` that a study's commands get.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "tuner/v1/files.pb.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

// Content by path.
using FileTexts = std::map<std::string, std::string>;

class SourceTree {
 public:
  struct LeftOut {
    std::string path;
    std::string reason;
  };

  // Hashes every file that the rules keep. `own_files` are the study's, which are left out.
  // Refuses a tree past the limits, and a link that leads out of it.
  static absl::StatusOr<SourceTree> Scan(const fs::path& root, const v1::SourceRules& rules,
                                         const std::vector<fs::path>& own_files);
  // A source that is not on disk. `read` gives the content for a hash.
  static SourceTree Stored(v1::Tree tree,
                           std::function<absl::StatusOr<std::string>(const std::string&)> read);

  // Takes the files at `written` for what they were before `tuner apply`: their `originals`, or
  // absent where that has none.
  void Unapply(const std::vector<std::string>& written, const FileTexts& originals);
  // Those paths, at which the disk differs from this tree.
  const std::vector<std::string>& applied_paths() const { return applied_paths_; }

  const fs::path& root() const { return root_; }
  const v1::Tree& tree() const { return tree_; }
  // The hash of the serialised tree.
  const std::string& tree_hash() const { return tree_hash_; }
  const std::vector<LeftOut>& left_out() const { return left_out_; }

  // Null if the tree has no such path.
  const v1::FileEntry* Find(const std::string& path) const;
  // The tree's own and every file's, each once.
  std::vector<std::string> Hashes() const;
  // The content for one of Hashes(). Fails if the file has changed since the scan.
  absl::StatusOr<std::string> ReadBlob(const std::string& hash) const;
  // The content of a file that the study names. The error says why the tree has no such file.
  absl::StatusOr<std::string> ReadText(const std::string& path) const;

 private:
  void Index();

  fs::path root_;
  v1::Tree tree_;
  std::string tree_hash_;
  std::vector<LeftOut> left_out_;
  std::map<std::string, std::string> path_by_hash_;
  std::vector<std::string> applied_paths_;
  std::map<std::string, std::string> originals_by_hash_;
  std::function<absl::StatusOr<std::string>(const std::string&)> read_stored_;
};

// "changed a.cpp", "added b.h", "removed c.h", by path.
std::vector<std::string> ChangesBetween(const v1::Tree& before, const v1::Tree& after);

}  // namespace tuner
