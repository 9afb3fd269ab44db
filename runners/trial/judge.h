// From how a step ended and what it printed to an outcome.
#pragma once

#include <string>

#include "runners/trial/step.h"

namespace tuner {

struct Judgement {
  v1::Outcome outcome = v1::OUTCOME_OK;
  // One line of UTF-8; empty if passed.
  std::string reason;

  bool passed() const { return outcome == v1::OUTCOME_OK; }
};

Judgement JudgeBuild(const StepReport& report);
Judgement JudgePrepare(const StepReport& report);
Judgement JudgeCheck(const StepReport& report);
// A command that was stopped is taken to be too slow. Whether there are samples is not its concern.
Judgement JudgeMeasure(const StepReport& report);

// Whether the build would fail so again, so that the failure may be cached.
bool IsLastingFailure(const StepReport& report, const Judgement& judgement);

}  // namespace tuner
