#include "runners/trial/judge.h"

#include <csignal>

#include "common/text/text.h"
#include "runners/trial/ascend_texts.h"

namespace tuner {
namespace {

using Kind = Ending::Kind;

constexpr int kCommandNotFound = 127;

// "check: Compare failed"
Judgement ByLine(v1::Outcome outcome, const StepReport& report, const std::string& line) {
  return {outcome, fmt::format("{}: {}", report.result.name(), line)};
}

// "build: exit status 1: a.cc:3: error: ..."
Judgement ByEnding(v1::Outcome outcome, const StepReport& report, const std::string& line) {
  return ByLine(outcome, report, report.result.ending() + (line.empty() ? "" : ": ") + line);
}

Judgement ByEnding(v1::Outcome outcome, const StepReport& report) {
  return ByEnding(outcome, report, report.telling_line);
}

Judgement ByMissedPattern(const StepReport& report) {
  return ByLine(
      v1::OUTCOME_WRONG_RESULT, report,
      fmt::format("no line matches the pass pattern '{}'", OneLine(*report.missed_pass_pattern)));
}

// What holds for every step, and comes first.
std::optional<Judgement> JudgeAnyStep(const StepReport& report, v1::Outcome if_timed_out,
                                      v1::Outcome if_keeper_killed) {
  if (report.rule && report.rule->outcome == v1::OUTCOME_OK) return Judgement{};
  if (report.missing_cann_line &&
      (!report.rule || report.rule->outcome == v1::OUTCOME_HOST_FAULT)) {
    return ByLine(v1::OUTCOME_HOST_FAULT, report,
                  fmt::format("{}; {}", *report.missing_cann_line, kMissingCannAdvice));
  }
  if (report.ending.kind == Kind::kWorkerNeverStarted)
    return ByEnding(v1::OUTCOME_HOST_FAULT, report);
  if (report.rule) return ByLine(report.rule->outcome, report, report.rule->line);
  if (report.setup_failed) {
    Judgement judgement = ByEnding(v1::OUTCOME_HOST_FAULT, report);
    judgement.reason.insert(0, "the setup line failed before ");
    return judgement;
  }
  if (report.disk_full_line && !report.ending.Succeeded() && report.ending.kind != Kind::kStopped) {
    return ByEnding(v1::OUTCOME_HOST_FAULT, report, *report.disk_full_line);
  }
  if (report.ending.kind == Kind::kTimedOut) return ByEnding(if_timed_out, report, "");
  if (report.ending.kind == Kind::kKeeperKilled) return ByEnding(if_keeper_killed, report, "");
  return std::nullopt;
}

std::optional<Judgement> JudgeAnyCompile(const StepReport& report) {
  return JudgeAnyStep(report, v1::OUTCOME_BUILD_TIMEOUT, v1::OUTCOME_BUILD_KILLED);
}

// A killed keeper says nothing about the configuration, so it gets an outcome that is retried.
std::optional<Judgement> JudgeAnyRun(const StepReport& report) {
  if (auto judgement = JudgeAnyStep(report, v1::OUTCOME_RUN_TIMEOUT, v1::OUTCOME_PROFILER_FAILED)) {
    return judgement;
  }
  if (const auto& fault = report.device_fault) return ByLine(fault->outcome, report, fault->line);
  if (report.fail_line) return ByLine(v1::OUTCOME_WRONG_RESULT, report, *report.fail_line);
  if (const auto& said = report.profiler_complaint)
    return ByLine(said->outcome, report, said->line);
  return std::nullopt;
}

}  // namespace

Judgement JudgeBuild(const StepReport& report) {
  if (const auto judgement = JudgeAnyCompile(report)) return *judgement;
  if (report.ending.Succeeded()) return {};
  const std::string signal_line = report.compiler_signal_line.value_or("");
  if (report.ending.Signal() == SIGKILL || signal_line.find("Killed signal") != std::string::npos) {
    return ByEnding(v1::OUTCOME_BUILD_KILLED, report, signal_line);
  }
  if (report.ending.kind == Kind::kExited && report.ending.code == kCommandNotFound) {
    return ByEnding(v1::OUTCOME_HOST_FAULT, report);
  }
  return ByEnding(v1::OUTCOME_BUILD_FAILED, report);
}

Judgement JudgePrepare(const StepReport& report) {
  if (const auto judgement = JudgeAnyCompile(report)) return *judgement;
  return report.ending.Succeeded() ? Judgement{} : ByEnding(v1::OUTCOME_BUILD_FAILED, report);
}

Judgement JudgeCheck(const StepReport& report) {
  if (const auto judgement = JudgeAnyRun(report)) return *judgement;
  if (report.ending.Signal() != 0 || !report.ending.ByItself())
    return ByEnding(v1::OUTCOME_RUN_FAILED, report);
  if (!report.ending.Succeeded()) return ByEnding(v1::OUTCOME_WRONG_RESULT, report);
  return report.missed_pass_pattern ? ByMissedPattern(report) : Judgement{};
}

Judgement JudgeMeasure(const StepReport& report) {
  if (const auto judgement = JudgeAnyRun(report)) return *judgement;
  if (report.ending.kind == Kind::kStopped) {
    return ByEnding(v1::OUTCOME_TOO_SLOW, report, "every sample was far slower than the best");
  }
  if (!report.ending.Succeeded()) return ByEnding(v1::OUTCOME_RUN_FAILED, report);
  return report.missed_pass_pattern ? ByMissedPattern(report) : Judgement{};
}

bool IsLastingFailure(const StepReport& report, const Judgement& judgement) {
  return judgement.outcome == v1::OUTCOME_BUILD_FAILED && report.ending.kind == Kind::kExited &&
         report.ending.Signal() == 0 && !report.compiler_signal_line && !report.disk_full_line;
}

}  // namespace tuner
