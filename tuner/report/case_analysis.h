// What can be worked out from one case's trials: its rounds, bottlenecks, code and importance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "search/models/importance.h"
#include "tuner/advice/rulebook.h"
#include "tuner/report/study_record.h"

namespace tuner {

// A step of `coordinate`, or a configuration that was the fastest so far.
struct SearchRound {
  Reading reading;
  // What it was to beat. None for the first.
  std::optional<Reading> from;
  bool kept = false;
  // The configurations that were tried since the last round.
  size_t between = 0;
};

std::vector<SearchRound> RoundsOf(const KeyRecord& key);

// Every rule of advice on the reading's measurements. Empty if it has no time.
absl::StatusOr<std::vector<Finding>> JudgeReading(const StoreClient& store, const Rulebook& rules,
                                                  const StudyRecord& study, const CaseRecord& one,
                                                  const Reading& reading);

// A trial that was cut short counts with its lower bound, and a failed one not at all.
std::optional<Importance> ImportanceOf(const KeyRecord& key);

// The unified diff from the baseline's source, or else the stored original, to the result's,
// without the tuning-only edits. Needs a result. Fails if the source is not stored.
absl::StatusOr<std::string> CodeChangeOf(const StoreClient& store, const StudyRecord& study,
                                         const CaseRecord& one);

}  // namespace tuner
