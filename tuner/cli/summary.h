// What a search found, as it is printed at the end.
#pragma once

#include <vector>

#include "tuner/cli/output.h"
#include "tuner/scheduler/scheduler.h"

namespace tuner {

void PrintSummary(const Study& study, const SearchSummary& summary, bool as_json);

// Labelled lines on a configuration's time, speed-up and ratio to the reference.
std::vector<Row> DescribeChoice(const Choice& choice);

}  // namespace tuner
