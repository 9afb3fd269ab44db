// Which paths of `source_dir` are not source: users work there, and leave things lying about.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/text/path_glob.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

// Why the study file and its cases are left out.
inline constexpr const char* kOwnFileReason = "the study";

// Paths are relative to the root, which is canonical.
class Exclusions {
 public:
  Exclusions(fs::path root, const v1::SourceRules& rules, const std::vector<fs::path>& own_files);

  // Learns what git ignores below `folder`. Call it for the root (""), and on entering each folder.
  absl::Status Enter(const std::string& folder);

  // Why the path is left out whatever `include` says, if it is.
  std::optional<std::string> Always(const std::string& path, bool is_folder) const;
  // Why it is left out unless the study includes it, if it is.
  std::optional<std::string> ByDefault(const std::string& path, bool is_folder) const;

  bool has_includes() const { return !include_.empty(); }
  bool IsIncluded(const std::string& path) const;

 private:
  bool Holds(const std::string& folder, const char* name) const;

  fs::path root_;
  std::set<std::string> own_files_;
  std::set<std::string> ignored_;
  PathGlobs include_;
  PathGlobs exclude_;
};

}  // namespace tuner
