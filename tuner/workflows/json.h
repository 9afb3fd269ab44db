// What `--json` and the HTTP server give for the things that both show. Released keys never change.
#pragma once

#include "common/values/json.h"
#include "tuner/catalogue/answer.h"
#include "tuner/study/stored_rounds.h"
#include "tuner/workflows/records.h"
#include "tuner/workflows/team.h"

namespace tuner {

Json ToJson(const v1::Trial& trial);
Json ToJson(const Choice& choice);
Json ToJson(const Answer& answer);
Json ToJson(const Values& asked, const absl::Status& why_unanswered);
Json ToJson(const v1::Round& round);
Json ToJson(const StudyOverview& overview);
Json ToJson(const ReleaseOverview& overview);
Json ToJson(const ReleaseDifference& difference);
Json ToJson(const v1::Activity& search);
Json ToJson(const TeamStatus& status);
Json TextOrNull(const std::string& text);

// "running", "cancelling" or "lost".
std::string StateOf(const v1::Activity& search);

// On one line, and valid whatever bytes its texts hold.
std::string ToLine(const Json& json);

}  // namespace tuner
