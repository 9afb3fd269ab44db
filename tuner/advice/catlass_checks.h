// The checks of the Catlass rules, which read how a program picks its kernel.
#pragma once

#include <map>
#include <string>

#include "tuner/advice/source_check.h"

namespace tuner {

// `texts` are all C++ files, by path. Those with tiles are judged.
CheckedSource CheckCatlass(const std::map<std::string, std::string>& texts,
                           const RuleLimits& limits);

}  // namespace tuner
