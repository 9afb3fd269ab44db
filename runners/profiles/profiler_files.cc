#include "runners/profiles/profiler_files.h"

#include <absl/strings/str_join.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "common/status/suggest.h"
#include "common/text/path_glob.h"
#include "runners/profiles/formats.h"
#include "runners/profiles/samples.h"

namespace tuner {
namespace {

constexpr size_t kMaxFiles = 200'000;
constexpr size_t kMaxTextBytes = 512 << 20;

struct Format {
  const char* name;
  // Globs for the names of its files.
  std::vector<const char*> files;
  // What only its files hold, for one that has been renamed.
  const char* telltale;
  absl::StatusOr<Inspection> (*read)(const ProfileInput&);
};

// The first that a folder holds is taken to be meant.
const std::vector<Format>& Formats() {
  static const std::vector<Format> formats = {
      {"msprof_op", {"OpBasicInfo*.csv"}, "Rated Freq", ReadMsprofOp},
      {"msprof_simulator", {"*_instr_exe*.csv"}, kSimulatorTableTitle, ReadSimulator},
      {"swimlane",
       {"merged_swimlane*.json", "bubble_analysis*.log"},
       "Execute task num",
       ReadSwimlane},
      // Of the tables of one run, only this one knows the steps.
      {"kernel_details", {"kernel_details*.csv"}, "Accelerator Core", ReadKernelDetails},
      {"op_summary", {"op_summary*.csv"}, "Task Start Time(us)", ReadOpSummary},
      {"op_statistic", {"op_statistic*.csv"}, "Total Time(us)", ReadOpStatistic}};
  return formats;
}

bool Marks(const Format& format, const fs::path& file) {
  return std::ranges::any_of(format.files, [&](const char* glob) {
    return fnmatch(glob, file.filename().c_str(), FNM_CASEFOLD) == 0;
  });
}

absl::StatusOr<std::vector<fs::path>> FilesBelow(const fs::path& folder, const std::string& glob) {
  const PathGlobs selected({glob}, PathGlobs::Syntax::kReaderPath);
  std::vector<fs::path> files;
  std::error_code error;
  size_t seen = 0;
  for (fs::recursive_directory_iterator
           at(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && at != end; at.increment(error)) {
    if (++seen > kMaxFiles) return BadInput("{}: holds over {} files", folder.native(), kMaxFiles);
    std::error_code dangling;
    if (at->is_regular_file(dangling) && selected.Match(at->path().lexically_relative(folder))) {
      files.push_back(at->path());
    }
  }
  if (error) return BadInput("{}: {}", folder.native(), error.message());
  std::ranges::sort(files, [](const fs::path& a, const fs::path& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return files;
}

const Format* FindFormat(const std::function<bool(const Format&)>& fits) {
  const auto found = std::ranges::find_if(Formats(), fits);
  return found == Formats().end() ? nullptr : &*found;
}

absl::StatusOr<const Format*> FormatByContent(const fs::path& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadProfileText(file));
  const Format* format = FindFormat([&](const Format& one) {
    return strcasestr(text.c_str(), one.telltale) != nullptr ||
           (one.read == ReadSwimlane && text.find("\"traceEvents\"") != std::string::npos);
  });
  if (format != nullptr) return format;
  return BadInput("{}: is not a profile that tuner reads; for `msprof op`, name the folder",
                  file.native());
}

absl::StatusOr<Inspection> ReadAs(const Format& format, const ProfileInput& input) {
  ASSIGN_OR_RETURN(Inspection inspection, format.read(input));
  inspection.format = format.name;
  std::vector<double>& samples_us = inspection.samples_us;
  if (samples_us.empty()) return inspection;
  const size_t calls = samples_us.size();
  samples_us.erase(samples_us.begin(),
                   samples_us.begin() + std::min<size_t>(calls, input.reader.skip_calls()));
  Samples samples;
  for (const double time_us : samples_us) {
    if (!samples.Add(time_us))
      return BadInput("{}: a call took {} us, which is no time that a call can take",
                      input.files.empty() ? "the output" : input.files[0].native(), time_us);
  }
  inspection.duration_us = samples.MedianUs();
  if (samples_us.empty()) {
    inspection.duration_us = NotFound("skip_calls is {}, and the profile has only {} calls",
                                      input.reader.skip_calls(), calls);
  }
  return inspection;
}

}  // namespace

absl::StatusOr<std::string> ReadProfileText(const fs::path& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, kMaxTextBytes);
  if (!bytes.ok()) return BadInput("{}", MessageOf(bytes.status()));
  std::string text(WithoutBom(*bytes));
  if (text.find_first_not_of(" \t\r\n") == std::string::npos)
    return BadInput("{}: is empty", path.native());
  return text;
}

std::string GuessIn(const Inspection& inspection) {
  if (!inspection.assumed_steps) return "";
  return fmt::format(
      "the profile does not say how many steps it holds, so its time is divided by {}; "
      "--active-steps gives the right number",
      *inspection.assumed_steps);
}

std::vector<std::string> ReaderFormats() {
  std::vector<std::string> names;
  for (const Format& format : Formats()) names.emplace_back(format.name);
  return names;
}

absl::Status CheckReader(const v1::Reader& reader) {
  const std::vector<std::string> names = ReaderFormats();
  const std::string& format = reader.format();
  if (std::ranges::count(names, format) == 0) {
    return AtField(BadInput("unknown format '{}': use one of {}{}", format,
                            absl::StrJoin(names, ", "), DidYouMean(format, names)),
                   "format");
  }
  const fs::path path = reader.path();
  if (path.is_absolute() || std::ranges::count(path, "..") > 0 || reader.path().starts_with('$')) {
    return AtField(BadInput("the path must be relative to $TUNER_OUTPUT, and inside it"), "path");
  }
  const bool names_none = format == "swimlane" || format == "msprof_simulator";
  for (const std::string& kernel : reader.kernels()) {
    if (kernel.empty()) return AtField(BadInput("a kernel's name is empty"), "kernels");
    if (names_none && kernel != "*") {
      return AtField(BadInput("{} names no kernels, so '{}' cannot be chosen", format, kernel),
                     "kernels");
    }
  }
  if (reader.has_active_steps() && (reader.active_steps() == 0 || names_none)) {
    return AtField(BadInput("{}", names_none ? format + " has no steps" : "must be at least 1"),
                   "active_steps");
  }
  if (reader.skip_calls() > 0 && (format == "op_statistic" || format == "msprof_simulator")) {
    return AtField(BadInput("{} has only a total, so no call can be skipped", format),
                   "skip_calls");
  }
  return absl::OkStatus();
}

absl::StatusOr<Inspection> InspectProfile(const fs::path& path, const v1::Reader& reader,
                                          const std::string& output) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  std::vector<fs::path> files = {path};
  if (is_folder) {
    ASSIGN_OR_RETURN(files, FilesBelow(path, reader.path()));
  }
  const Format* format = FindFormat([&](const Format& one) {
    if (!reader.format().empty()) return reader.format() == one.name;
    return std::ranges::any_of(files, [&](const fs::path& file) { return Marks(one, file); });
  });
  if (format == nullptr && !is_folder && reader.format().empty()) {
    ASSIGN_OR_RETURN(format, FormatByContent(path));
  }
  if (format == nullptr && reader.format().empty()) {
    return NotFound("{}: holds no profile that tuner reads", path.native());
  }
  v1::Reader settings = reader;
  if (format != nullptr) settings.set_format(format->name);
  RETURN_IF_ERROR(CheckReader(settings));
  if (is_folder) std::erase_if(files, [&](const fs::path& file) { return !Marks(*format, file); });
  if (files.empty() && (output.empty() || format->read != ReadSimulator)) {
    return NotFound("{} holds no {}{}", path.native(), format->files.front(),
                    reader.path().empty() ? "" : fmt::format(" under '{}'", reader.path()));
  }
  return ReadAs(*format, {settings, std::move(files), output});
}

}  // namespace tuner
