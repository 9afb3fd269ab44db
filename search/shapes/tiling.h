// Finds out, from timings alone, how a kernel cuts a case into tiles.
//
// Most of what makes one shape's winner lose on the next is waste that can be counted: tiles that
// reach past the edge, and a last wave of tiles that leaves cores idle. Which parameters cut which
// sizes, and how many cores there are, is whatever explains the stored times best.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/shapes/result_table.h"

namespace tuner {

// A case's positive numbers by name; a list gives "shape[0]" and so on.
using CaseSizes = std::map<std::string, double>;
CaseSizes SizesOf(const Values& case_values);

struct Tiling {
  struct Axis {
    std::string size;
    // None for a size that is not cut, such as a batch: each of its items has its own tiles.
    std::optional<size_t> parameter;
  };

  struct Load {
    double tiles = 1;
    // The logarithm of the work that is paid for, over the work that is needed.
    double waste = 0;
  };

  Load LoadOf(const CaseSizes& sizes, const ResultTable& table, ResultTable::Id id) const;

  // None if no tiling explains anything.
  std::vector<Axis> axes;
  double cores = 1;
  // How much of the waste shows in the time, from 0 to 1.
  double share = 0;
};

struct TilingClues {
  // Places in the table.
  std::span<const size_t> cases;
  // Counts that the device's description gives.
  std::span<const double> core_counts;
  // What a formula already explains of a log time, on the case at that place. May be empty.
  std::function<double(size_t, ResultTable::Id)> explained;
};

Tiling FindTiling(const ResultTable& table, const TilingClues& clues);

}  // namespace tuner
