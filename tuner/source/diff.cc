#include "tuner/source/diff.h"

#include <absl/strings/escaping.h>

#include <set>

#include "common/process/capture.h"
#include "tuner/source/scratch_folder.h"

namespace tuner {
namespace {

constexpr auto kDiffTimeout = std::chrono::seconds(60);

std::string LabelOf(const FileTexts& files, const char* side, const std::string& path) {
  if (!files.contains(path)) return "/dev/null";
  const std::string label = side + path;
  if (label.find_first_of("\"\\\t\n") != std::string::npos) return '"' + absl::CEscape(label) + '"';
  return label.find(' ') == std::string::npos ? label : label + '\t';
}

std::string TextOf(const FileTexts& files, const std::string& path) {
  return files.contains(path) ? files.at(path) : "";
}

}  // namespace

absl::StatusOr<std::string> UnifiedDiff(const FileTexts& before, const FileTexts& after) {
  std::set<std::string> paths;
  for (const FileTexts* files : {&before, &after}) {
    for (const auto& [path, text] : *files) paths.insert(path);
  }
  ScratchFolder folder;
  std::string whole;
  for (const std::string& path : paths) {
    if (TextOf(before, path) == TextOf(after, path)) continue;
    RETURN_IF_ERROR(folder.Put("a", TextOf(before, path)));
    RETURN_IF_ERROR(folder.Put("b", TextOf(after, path)));
    // Not git's own format: below a repository's top, `git apply` silently skips such a diff.
    ASSIGN_OR_RETURN(
        const std::string part,
        CaptureOutput({"sh", "-c", R"(LC_ALL=C diff "$@"; test $? = 1)", "diff", "--unified",
                       "--text", "--label", LabelOf(before, "a/", path), "--label",
                       LabelOf(after, "b/", path), folder.path() / "a", folder.path() / "b"},
                      kDiffTimeout));
    whole += part;
  }
  return whole;
}

}  // namespace tuner
