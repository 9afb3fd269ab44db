// The set of Markdown files that Ascend teams hand in with an optimisation.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"
#include "tuner/report/sections.h"

namespace tuner {

// Gives the paths of the files. The notes file is made only if it is not there. Refuses, before it
// writes any, to replace a file that is not one of our reports.
absl::StatusOr<std::vector<fs::path>> WriteTeamFiles(const ReportSections& sections,
                                                     const fs::path& folder);

}  // namespace tuner
