// Advice from source: the checklists for Triton, PyPTO and Ascend C.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/advice/finding.h"
#include "tuner/advice/rulebook.h"
#include "tuner/advice/source_check.h"

namespace tuner {

struct KernelSource {
  // By the checklist's name in the rules, such as "ASCEND_C", for each language that has a kernel.
  std::map<std::string, CheckedSource> languages;
  // "<file>:<line>: cannot be parsed: <cause>", for each file that was left out.
  std::vector<std::string> unparsed;
  // The checklists that such a file may belong to. None of their source rules can be clear.
  std::vector<std::string> incomplete;
  // By path, to quote from.
  std::map<std::string, std::string> texts;
};

// Whether its name is that of Python or C++.
bool IsKernelFile(const fs::path& path);

// Reads folders and files, and runs the checks. No user's code is run. Paths in the result start
// with those given.
absl::StatusOr<KernelSource> ReadKernelSource(const Rulebook& rules,
                                              const std::vector<fs::path>& paths);

// The lines of its kernels that an RE2 pattern matches, outside comments and strings.
std::vector<SourcePlace> FindInKernels(const KernelSource& source, const std::string& pattern);

struct Checklist {
  // "Triton", "PyPTO" or "Ascend C".
  std::string name;
  std::vector<std::string> files;
  // One for each rule, in order: found, clear or by hand.
  std::vector<Finding> results;
};

// `measured` is from JudgeMeasurements, and decides the rules that need it. `parameters` are those
// of the study, if there is one.
std::vector<Checklist> FillChecklists(const Rulebook& rules, const KernelSource& source,
                                      const std::vector<Finding>& measured,
                                      const std::vector<std::string>& parameters);

}  // namespace tuner
