// The checks of the Ascend C rules.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/advice/ascend_kernel.h"
#include "tuner/advice/source_check.h"

namespace tuner {

// What one check reads, and where it notes what it sees.
class AscendCheck {
 public:
  AscendCheck(const AscendKernel& kernel, const Values& limits, std::vector<CheckedSite>& sites)
      : kernel(kernel), limits_(limits), sites_(sites) {}

  double Limit(const std::string& name) const;
  // Whether a limit that is a list has this number.
  bool Lists(const std::string& name, int64_t number) const;

  void Note(Code where, bool sure) const;
  void Doubt(Code where) const { Note(where, false); }
  // The source cannot rule the symptom out, and shows no place for it.
  void LeaveOpen() const { sites_.push_back({.sure = false}); }

  const AscendKernel& kernel;

 private:
  const Values& limits_;
  std::vector<CheckedSite>& sites_;
};

// By rule.
using AscendChecks = std::map<std::string, void (*)(const AscendCheck&)>;

// On copies, queues and buffers.
AscendChecks MovementChecks();
// On the vector and cube instructions.
AscendChecks ComputeChecks();

// `texts` are all C++ files, by path. Each that no other includes is judged with what it includes.
// Adds to `unparsed`, by path, why a file could not be read.
CheckedSource CheckAscendC(const std::map<std::string, std::string>& texts,
                           const RuleLimits& limits, std::map<std::string, std::string>& unparsed);

}  // namespace tuner
