// What a configuration's trials add up to. The store and the scheduler rank by the same rule.
#pragma once

#include "tuner/v1/trial.pb.h"

namespace tuner {

// Whether the trial bears on its configuration's standing: the reference and our own faults don't.
bool AffectsStanding(const v1::Trial& trial);

// Adds one such trial. The order of trials does not change the result.
void AddToStanding(const v1::Trial& trial, v1::Standing& standing);

// Whether it was timed, has never failed a check, and did not fail when it last ran.
bool MayBeAnswer(const v1::Standing& standing);

// The median of its timings; of two middle ones the slower, so one lucky run of two counts for
// nothing. Needs a timing.
double TimeOf(const v1::Standing& standing);

}  // namespace tuner
