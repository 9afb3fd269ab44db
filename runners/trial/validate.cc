#include "runners/trial/validate.h"

#include <re2/re2.h>

#include <cmath>

#include "common/text/text.h"
#include "common/values/value.h"
#include "runners/profiles/profiler_files.h"
#include "runners/trial/step.h"

namespace tuner {
namespace {

// Linux takes 128 KiB in one argument or variable. A command shares its argument with the setup
// line, which quoting can make four times as long.
constexpr size_t kMaxTextBytes = 64'000;
constexpr size_t kMaxSetupBytes = 16'000;
constexpr int kMaxRules = 1000;

absl::Status ValidateText(std::string_view field, const std::string& text, size_t max_bytes) {
  if (text.size() > max_bytes) return BadInput("{}: longer than {} bytes", field, max_bytes);
  if (text.find('\0') != std::string::npos) return BadInput("{}: holds a NUL byte", field);
  return absl::OkStatus();
}

absl::Status ValidateStep(std::string_view name, const v1::Step& step) {
  const bool usable = std::isfinite(step.timeout_seconds()) && step.timeout_seconds() > 0;
  if (IsGiven(step) && !usable) {
    return BadInput("{}: timeout_seconds is {}, and must be finite and positive", name,
                    step.timeout_seconds());
  }
  return ValidateText(name, step.command(), kMaxTextBytes);
}

absl::Status ValidateVariables(const google::protobuf::Map<std::string, std::string>& variables) {
  for (const auto& [name, value] : variables) {
    if (!IsIdentifier(name)) return BadInput("'{}' is not a variable's name", OneLine(name));
    RETURN_IF_ERROR(ValidateText("variable " + OneLine(name), name + value, kMaxTextBytes));
  }
  return absl::OkStatus();
}

absl::Status ValidatePattern(std::string_view field, const std::string& pattern) {
  if (pattern.empty()) return absl::OkStatus();
  const RE2 compiled(pattern, RE2::Quiet);
  return compiled.ok() ? absl::OkStatus() : BadInput("{}: {}", field, OneLine(compiled.error()));
}

absl::Status ValidateRule(const v1::Job::OutcomeRule& rule) {
  if (rule.pattern().empty()) return BadInput("outcome_rules: a rule has no pattern");
  if (rule.outcome() == v1::OUTCOME_UNSPECIFIED || !v1::Outcome_IsValid(rule.outcome())) {
    return BadInput("outcome_rules: the rule for '{}' has no outcome", OneLine(rule.pattern()));
  }
  return ValidatePattern("outcome_rules", rule.pattern());
}

absl::Status ValidateThreshold(std::string_view field, double time_us) {
  if (time_us >= 0) return absl::OkStatus();
  return BadInput("{} is {}, and must be 0 or more", field, time_us);
}

}  // namespace

absl::Status ValidateJob(const v1::Job& job) {
  RETURN_IF_ERROR(ValidateText("setup", job.setup(), kMaxSetupBytes));
  RETURN_IF_ERROR(ValidateStep("build", job.build().step()));
  RETURN_IF_ERROR(ValidateStep("prepare", job.prepare()));
  RETURN_IF_ERROR(ValidateStep("check", job.check().step()));
  RETURN_IF_ERROR(ValidateStep("measure", job.measure().step()));
  RETURN_IF_ERROR(ValidateVariables(job.build().variables()));
  RETURN_IF_ERROR(ValidateStep("worker", job.worker().step()));
  for (const v1::Step* step : {&job.prepare(), &job.check().step(), &job.measure().step()}) {
    if (step->request().empty() || !job.worker().step().command().empty()) continue;
    return BadInput("the request '{}' needs a worker", OneLine(step->request()));
  }
  if (!job.build().step().request().empty()) return BadInput("build: must be a command");
  RETURN_IF_ERROR(ValidateVariables(job.worker().variables()));
  RETURN_IF_ERROR(ValidateVariables(job.variables()));
  RETURN_IF_ERROR(ValidatePattern("pass_pattern", job.check().pass_pattern()));
  RETURN_IF_ERROR(ValidatePattern("fail_pattern", job.check().fail_pattern()));
  RETURN_IF_ERROR(ValidateThreshold("only_below_us", job.check().only_below_us()));
  RETURN_IF_ERROR(ValidateThreshold("too_slow_us", job.measure().too_slow_us()));
  if (job.measure().has_reader()) {
    RETURN_IF_ERROR(WithContext(CheckReader(job.measure().reader()), "reader"));
  }
  if (job.outcome_rules_size() > kMaxRules) return BadInput("outcome_rules: over {}", kMaxRules);
  for (const auto& rule : job.outcome_rules()) RETURN_IF_ERROR(ValidateRule(rule));
  return absl::OkStatus();
}

}  // namespace tuner
