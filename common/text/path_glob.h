// Globs on relative paths.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace re2 {
class RE2;
}

namespace tuner {

// Matches what any of its globs does, and everything below that. `**` crosses folders.
class PathGlobs {
 public:
  enum class Syntax {
    // As in .gitignore: a glob without `/` matches a name at any depth, and `*` stays in a name.
    kSourceRules,
    // As in `find -path`: a glob starts at the top, `*` crosses folders, and `[ab]` is a class.
    kReaderPath,
  };

  PathGlobs(const std::vector<std::string>& globs, Syntax syntax);

  bool empty() const { return pattern_ == nullptr; }
  bool Match(const std::string& path) const;

 private:
  // Null if there are no globs.
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace tuner
