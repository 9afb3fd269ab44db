// What can be worked out from one case's trials: its steps, bottlenecks, code and importance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/confirmation/repeats.h"
#include "search/models/importance.h"
#include "tuner/advice/rulebook.h"
#include "tuner/report/study_record.h"

namespace tuner {

// The baseline or the result.
using CaseSide = std::optional<Reading> CaseRecord::*;

// The time of a reading that may be absent.
std::optional<double> TimeOfReading(const std::optional<Reading>& reading);
// Of the first's time over the second's. Nothing unless both were timed in repeats.
std::optional<Ratio> IntervalOf(const Reading& first, const Reading& second);
// Whether it fails on the case, or is slower than the baseline there.
bool Regresses(const CaseRecord& one, const Reading& after);
// The winners that fail on the case.
std::vector<const Reading*> FailingWinners(const CaseRecord& one);
// The reference's time over that of the side.
std::optional<double> ReferenceRatio(const CaseRecord& one, CaseSide side);

// The ratios of several cases to the reference.
struct RatioSummary {
  void Add(std::optional<double> ratio);
  std::optional<double> Mean() const;

  size_t cases = 0;
  // Those that have a ratio.
  size_t compared = 0;
  double sum = 0;
  size_t custom_wins = 0;
  size_t reference_wins = 0;
};

// A step of `coordinate`, or a configuration that was the fastest so far.
struct SearchStep {
  Reading reading;
  // What it was to beat. None for the first.
  std::optional<Reading> from;
  // As the search decided.
  bool kept = false;
  // Whether confirmation then decided the other way.
  bool overturned = false;
  // The configurations that were tried since the last step.
  size_t between = 0;
};

// Needs trials.
std::vector<SearchStep> StepsOf(const CaseRecord& one);

// A labelled `tuner try` that beat the result under the same toolchain and timing method.
struct FasterTry {
  const v1::Trial* trial = nullptr;
  Reading reading;
};

// The fastest first.
std::vector<FasterTry> FasterTriesOf(const CaseRecord& one);

// Every rule of advice on that side's measurements. Empty if it has no time.
absl::StatusOr<std::vector<Finding>> JudgeReading(const StoreClient& store, const Rulebook& rules,
                                                  const StudyRecord& study, const CaseRecord& one,
                                                  CaseSide side);

// A trial that was cut short counts with its lower bound, and a failed one not at all.
std::optional<Importance> ImportanceOf(const KeyRecord& key);

// The unified diff from the baseline's source, or else the stored original, to the result's,
// without the tuning-only edits. Needs a result. Fails if the source is not stored.
absl::StatusOr<std::string> CodeChangeOf(const StoreClient& store, const StudyRecord& study,
                                         const CaseRecord& one);

}  // namespace tuner
