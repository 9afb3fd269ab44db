// What `--json` prints for the things that several commands show. Released keys never change.
#pragma once

#include "common/values/json.h"
#include "search/confirmation/answer.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

Json ToJson(const v1::Trial& trial);
Json ToJson(const Choice& choice);

// On one line of stdout.
void PrintJson(const Json& json);

}  // namespace tuner
