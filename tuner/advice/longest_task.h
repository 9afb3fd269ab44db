// A task of PyPTO's swimlane: which line it comes from, and what it took before.
#pragma once

#include <string>
#include <vector>

#include "runners/profiles/profiler_files.h"
#include "tuner/advice/checklists.h"

namespace tuner {

// The line that gives the task's semantic label. Without one, all operations that its kind of core
// could have run.
std::vector<SourcePlace> PlacesOfTask(const KernelSource& kernels, const Inspection::Task& task);

// `earlier` are the longest tasks of the profile `earlier_name`, and may be none.
std::string DescribeLongestTask(const Rulebook& rules, const KernelSource& kernels,
                                const Inspection::Task& task, const std::string& earlier_name,
                                const std::vector<Inspection::Task>& earlier);

}  // namespace tuner
