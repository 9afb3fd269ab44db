#include "tuner/source/exclusions.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <re2/re2.h>

#include <fstream>

#include "common/files/database_marker.h"
#include "common/process/capture.h"
#include "tuner/source/apply_marks.h"
#include "tuner/source/generated.h"

namespace tuner {
namespace {

constexpr auto kGitTimeout = std::chrono::seconds(120);
constexpr size_t kLongestDiff = 16 << 20;

PathGlobs Compile(const google::protobuf::RepeatedPtrField<std::string>& globs) {
  return {{globs.begin(), globs.end()}, PathGlobs::Syntax::kSourceRules};
}

bool IsProfilerFolder(const std::string& name) {
  static const RE2 pattern(R"((OPPROF|PROF)_\d.*|.*_ascend_pt|output_\d{8}_\d{6}_.*)");
  return RE2::FullMatch(name, pattern);
}

// The shell makes the file, still empty, before `tuner apply > winner.diff` starts.
bool IsOurDiff(const fs::path& file) {
  if (file.extension() != ".diff" && file.extension() != ".patch") return false;
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return false;
  const absl::StatusOr<std::string> text = ReadFile(file, kLongestDiff);
  return text.ok() && (text->empty() || text->starts_with(kDiffMark));
}

bool IsInRepository(fs::path folder) {
  for (std::error_code ignored;; folder = folder.parent_path()) {
    if (fs::exists(folder / ".git", ignored)) return true;
    if (!folder.has_relative_path()) return false;
  }
}

}  // namespace

bool IsReport(const fs::path& file) {
  static const RE2 extension(R"((?i)\.(md|markdown|html?))");
  std::error_code ignored;
  if (!RE2::FullMatch(file.extension().native(), extension)) return false;
  if (!fs::is_regular_file(file, ignored)) return false;
  // Room for a BOM and a doctype before it.
  std::string start(kReportMark.size() + 24, '\0');
  std::ifstream(file).read(start.data(), start.size());
  return start.find(kReportMark) != std::string::npos;
}

Exclusions::Exclusions(fs::path root, const v1::SourceRules& rules,
                       const std::vector<fs::path>& own_files)
    : root_(std::move(root)),
      include_(Compile(rules.include())),
      exclude_(Compile(rules.exclude())) {
  for (const fs::path& file : own_files) {
    std::error_code ignored;
    // Both the name, which may be a link, and the file that it leads to.
    const fs::path folder = fs::canonical(fs::absolute(file).parent_path(), ignored);
    own_files_.insert((folder / file.filename()).lexically_relative(root_));
    own_files_.insert(fs::canonical(file, ignored).lexically_relative(root_));
  }
}

bool Exclusions::Holds(const std::string& folder, const char* name) const {
  std::error_code ignored;
  return fs::exists(root_ / folder / name, ignored);
}

absl::Status Exclusions::Enter(const std::string& folder) {
  if (!(folder.empty() ? IsInRepository(root_) : Holds(folder, ".git"))) return absl::OkStatus();
  const std::string place = root_ / folder;
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"git", "-C", place});
    return CaptureOutput(arguments, kGitTimeout);
  };
  // Git ignores nothing in a folder that it does not take for a work tree. One that its repository
  // ignores whole is no part of that repository.
  if (const auto found = git({"rev-parse", "--show-toplevel"}); !found.ok()) {
    const bool stray = MessageOf(found.status()).find("not a git repo") != std::string::npos;
    return stray ? absl::OkStatus() : WithContext(found.status(), "asking git about " + place);
  }
  if (!Holds(folder, ".git") && git({"check-ignore", "-q", "."}).ok()) return absl::OkStatus();
  const absl::StatusOr<std::string> listing =
      git({"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"});
  RETURN_IF_ERROR(WithContext(listing.status(), "asking git what it ignores in " + place));
  for (const absl::string_view path : absl::StrSplit(*listing, '\0', absl::SkipEmpty())) {
    ignored_.insert(fs::path(folder) / std::string(absl::StripSuffix(path, "/")));
  }
  return absl::OkStatus();
}

std::optional<std::string> Exclusions::Always(const std::string& path, bool is_folder) const {
  if (exclude_.Match(path)) return "source.exclude";
  if (own_files_.contains(path)) return kOwnFileReason;
  if (path.ends_with(kRoundsSuffix)) return "a list of rounds";
  if (is_folder && IsDatabaseFolder(root_ / path)) return "a database";
  if (is_folder && Holds(path, "runner.token") && Holds(path, "key.pem")) return "keys";
  if (fs::path(path).filename() == ".git") return "git's own";
  return std::nullopt;
}

std::optional<std::string> Exclusions::ByDefault(const std::string& path, bool is_folder) const {
  const std::string name = fs::path(path).filename();
  if (!is_folder && name.ends_with(".log")) return "a log";
  if (!is_folder && name == kNotesFile) return "notes beside reports";
  if (!is_folder && IsReport(root_ / path)) return "a report";
  if (is_folder) {
    // A copied build tree still points at the original source, and would quietly compile that.
    if (Holds(path, "CMakeCache.txt")) return "a CMake build folder";
    if (path.ends_with(kSkillFolder)) return "our skill for agents";
    if (IsProfilerFolder(name)) return "profiler output";
    if (name == "__pycache__" || Holds(path, "CACHEDIR.TAG")) return "a cache";
    if (Holds(path, "pyvenv.cfg")) return "a Python environment";
    // Clones of other projects are usually ignored by the outer one, yet needed to build it.
    if (Holds(path, ".git")) return std::nullopt;
  }
  if (path == "CMakeCache.txt" || (path == "CMakeFiles" && Holds("", "CMakeCache.txt"))) {
    return "an in-source CMake build";
  }
  if (is_folder ? Holds(path, kCopyMarkFile) : name == kCopyMarkFile || IsOurDiff(root_ / path)) {
    return "made by `tuner apply`";
  }
  if (ignored_.contains(path)) return "ignored by git";
  return std::nullopt;
}

bool Exclusions::IsIncluded(const std::string& path) const { return include_.Match(path); }

}  // namespace tuner
