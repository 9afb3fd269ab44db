#include "common/text/path_glob.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

namespace tuner {
namespace {

std::string GlobToPattern(absl::string_view glob, PathGlobs::Syntax syntax) {
  while (absl::ConsumeSuffix(&glob, "/")) {
  }
  const bool anchored = glob.find('/') != absl::string_view::npos;
  absl::ConsumePrefix(&glob, "./");
  absl::ConsumePrefix(&glob, "/");
  const std::string quoted = RE2::QuoteMeta(std::string(glob));
  if (syntax == PathGlobs::Syntax::kSourceRules) {
    return (anchored ? "" : "(?:.*/)?") + absl::StrReplaceAll(quoted, {{R"(\*\*\/)", "(?:.*/)?"},
                                                                       {R"(\*\*)", ".*"},
                                                                       {R"(\*)", "[^/]*"},
                                                                       {R"(\?)", "[^/]"}});
  }
  if (glob.empty() || glob == ".") return ".*";
  // The escapes of other signs do no harm, in a class or outside one.
  return absl::StrReplaceAll(quoted, {{R"(\*\*\/)", "(?:.*/)?"},
                                      {R"(\*)", ".*"},
                                      {R"(\?)", "."},
                                      {R"(\[\!)", "[^"},
                                      {R"(\[\^)", "[^"},
                                      {R"(\[)", "["},
                                      {R"(\])", "]"},
                                      {R"(\-)", "-"},
                                      {R"(\\\)", "\\"}});
}

}  // namespace

PathGlobs::PathGlobs(const std::vector<std::string>& globs, Syntax syntax) {
  if (globs.empty()) return;
  std::vector<std::string> patterns;
  for (const std::string& glob : globs) patterns.push_back(GlobToPattern(glob, syntax));
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  pattern_ = std::make_shared<RE2>("(?s)(?:" + absl::StrJoin(patterns, "|") + ")(?:/.*)?", options);
}

bool PathGlobs::Match(const std::string& path) const {
  return pattern_ && RE2::FullMatch(path, *pattern_);
}

}  // namespace tuner
