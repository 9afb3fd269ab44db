// A study's plain settings: their defaults and their rules.
#pragma once

#include <string>

#include "common/status/status.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

inline constexpr size_t kMaxCases = 10'000;

// The study with the defaults of study.proto written into every optional field that it leaves out,
// and with the values that a parameter's patches stand for.
v1::Study WithDefaults(v1::Study study);

// Whether the check is a command or a request of its own, and not only patterns on `measure`.
bool HasCheckStep(const v1::Study& study);

// The study's reference. With only a reader and no worker, it gets the measure command.
v1::Measure ReferenceOf(const v1::Study& study);

// The reader's format, or "time_us lines". Times are compared only within one method.
std::string TimingMethodOf(const v1::Measure& measure);

// Checks all that needs neither the source nor a device. Takes a study WithDefaults. Errors carry
// the field (AtField).
absl::Status CheckSettings(const v1::Study& study);

// Refuses a name that would, as an environment variable, change how commands run.
absl::Status CheckValueName(const v1::Study& study, const std::string& name);

}  // namespace tuner
