// Outcomes and purposes as users spell them, and what each outcome means to a search.
#pragma once

#include <string>
#include <string_view>

#include "common/status/status.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

// "build_failed", "confirm".
std::string NameOf(v1::Outcome outcome);
std::string NameOf(v1::Purpose purpose);

// In any letter case. The error lists the names.
absl::StatusOr<v1::Outcome> ParseOutcome(std::string_view name);
absl::StatusOr<v1::Purpose> ParsePurpose(std::string_view name);

// Whether it says something about the configuration, from `ok` to `too_slow`.
bool JudgesConfiguration(v1::Outcome outcome);

// Whether it may be our side's fault, so that the trial is attempted again.
bool IsRetried(v1::Outcome outcome);

// Only a finite, positive time is ever ranked.
bool IsUsableTime(double time_us);

}  // namespace tuner
