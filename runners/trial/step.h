// Running one step of a job in bash, and noting what its output shows.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/process/command.h"
#include "common/process/output.h"
#include "runners/worker/workers.h"
#include "tuner/v1/runner.pb.h"

namespace tuner {

struct StepRequest {
  std::string name;
  const v1::Step& step;
  // Gives the setup line and the outcome rules. It must be valid.
  const v1::Job& job;
  // The patterns to look for, if this step is the one that they apply to.
  const v1::Job::Check* check = nullptr;
  // Whether to look for the texts of Ascend's runtime and profiler.
  bool on_ascend = false;
  Environment environment;
  fs::path workspace;
  // A folder of the job's own.
  fs::path scratch;
  std::vector<int> locks;
  // Takes a step that is a request. Required for one.
  WorkerGroup::Lease* worker = nullptr;
  // The last three are optional.
  std::function<void(std::string_view)> on_output;
  std::function<void(const Lines&)> on_lines;
  std::function<bool()> should_stop;
};

// The facts from which a step is judged. Lines are quoted as by OneLine.
struct StepReport {
  struct RuleMatch {
    v1::Outcome outcome;
    std::string line;
  };

  v1::StepResult result;
  Ending ending;
  bool setup_failed = false;
  // The first of the job's rules that matched.
  std::optional<RuleMatch> rule;
  // The first of kAscendTexts that matched, by whether it explains a wrong result.
  std::optional<RuleMatch> device_fault;
  std::optional<RuleMatch> profiler_complaint;
  // Of a step that failed.
  std::optional<std::string> missing_cann_line;
  // The pass pattern, if no line matched it.
  std::optional<std::string> missed_pass_pattern;
  // The first line that matched the fail pattern, tells of a full disk, or tells that a signal
  // ended the compiler under its driver.
  std::optional<std::string> fail_line;
  std::optional<std::string> disk_full_line;
  std::optional<std::string> compiler_signal_line;
  // What best explains a failure: the first error, or else the last line. Empty on success.
  std::string telling_line;
};

// Whether the step has a command or a request.
inline bool IsGiven(const v1::Step& step) {
  return !step.command().empty() || !step.request().empty();
}

// Runs `command` after the `setup` line, and makes the file `setup_done` between them.
std::vector<std::string> ShellArguments(const std::string& setup, const std::string& command,
                                        const fs::path& setup_done);

absl::StatusOr<StepReport> RunStep(const StepRequest& request);

}  // namespace tuner
