// The record of what was tried on each shape, over all revisions.
#pragma once

#include <string>
#include <vector>

#include "tuner/report/sections.h"

namespace tuner {

// For each case "TILING_EXPLORATION_1024x576x6144_fp16.md", or the like. They differ in more than
// letter case, and are safe in a path and in a link.
std::vector<std::string> ExplorationFiles(const StudyRecord& study);

// A row for each trial of the case.
void AddExploration(const ReportSections& sections, const CaseRecord& one, Document& document);

// A line and a link for each case, what is known not to work, and what is still worth trying.
void AddSearchSummary(const ReportSections& sections, Document& document);

}  // namespace tuner
