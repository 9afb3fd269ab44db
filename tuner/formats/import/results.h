// What a file of another tool's results holds, whatever its format.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/text/text.h"
#include "common/values/value.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

// After unpacking.
inline constexpr size_t kMaxImportBytes = 256 << 20;
inline constexpr size_t kMaxImportResults = 250'000;

struct ForeignResult {
  // Under the file's own names.
  Values case_values;
  Values configuration;
  // Empty if the file does not say.
  std::string device_model;
  // The rest, with no id, key or configuration. Without an outcome, the file lists a configuration
  // that was never run, and the reason says why.
  v1::Trial trial;
  // In a table, from 1.
  size_t line = 0;
};

struct ResultsFile {
  // Such as "Kernel Tuner cache".
  std::string format;
  std::vector<ForeignResult> results;
  // Whether a result that lacks a name which others have is a mistake.
  bool needs_every_value = false;
  // Names of the case that need not be part of it while all results agree on them.
  std::set<std::string> case_details;
  // Of a table: all of its headings, that of its times, and those that went unused.
  std::vector<std::string> headings;
  std::string time_column;
  std::vector<std::string> ignored_columns;
  // What the user should know about how it was read.
  std::vector<std::string> notes;
};

// Gzipped or not, told by content. Errors here and below do not name the file.
absl::StatusOr<std::string> ReadUnpacked(const fs::path& path, size_t max_bytes);

// Microseconds in one "ms", "usec", "seconds" and so on.
std::optional<double> MicrosecondsPer(std::string_view unit);

// The one that the file states, or else the one that --unit gives. They must not differ.
absl::StatusOr<double> ChooseTimeUnit(std::optional<double> stated, std::optional<double> given);

// The failure that a text such as "CompilationFailedConfig", "Error" or "timed out" names.
std::optional<v1::Outcome> FailureNamedBy(std::string_view text);

// Makes the trial `ok` with this time, or `run_failed` if it is zero, negative or not finite.
void SetTimeOrFailure(double time_us, v1::Trial& trial);

// Sets the trial's date from ISO 8601 with a time of day, and passes over any other text.
void SetDateIfAny(const std::string& text, v1::Trial& trial);

}  // namespace tuner
