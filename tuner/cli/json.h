// Printing what `--json` asks for.
#pragma once

#include "tuner/workflows/json.h"

namespace tuner {

// On one line of stdout.
inline void PrintJson(const Json& json) { fmt::print("{}\n", ToLine(json)); }

}  // namespace tuner
