// The charts of one search, which the report and the server's page both show.
#pragma once

#include "tuner/report/case_analysis.h"
#include "tuner/report/charts.h"

namespace tuner {

// Nothing if no configuration has a time. `levels` are drawn across, each with its name.
std::optional<Document::Chart> ChartOfProgress(const KeyRecord& key,
                                               const std::vector<std::pair<Prose, double>>& levels,
                                               const Phrases& say);
Document::Chart ChartOfImportance(const Importance& importance, const Phrases& say);

}  // namespace tuner
