// The answer for a case that nobody tuned.
#pragma once

#include <functional>
#include <vector>

#include "search/shapes/shape_model.h"

namespace tuner {

// Whether a configuration obeys the constraints for the asked case.
using IsLegal = std::function<bool(const Values&)>;

// The configurations that have run well on some case of the table: each case's fastest first, then
// each one's second, and so on.
std::vector<ResultTable::Id> LeadersOf(const ResultTable& table);

struct Inferred {
  ResultTable::Id configuration = 0;
  // Whether it passed a check on some case.
  bool checked = false;
};

// Ranks the configurations of a table for any number of cases. Not thread-safe.
class Ranker {
 public:
  // The table has a case, outlives the ranker and gains nothing.
  Ranker(const ResultTable& table, ShapeHints hints);

  // The best legal ones: at least `wanted`, or else all. Checked ones come before unchecked ones,
  // and one that broke somewhere after those that never did.
  std::vector<Inferred> Rank(const Values& case_values, const IsLegal& is_legal, size_t wanted);

 private:
  struct Flaws {
    bool unchecked = true;
    bool broke = false;

    auto operator<=>(const Flaws&) const = default;
  };

  // Sorts them by their flaws, and then by these scores of theirs, highest first.
  std::vector<ResultTable::Id> Sorted(std::span<const ResultTable::Id> candidates,
                                      std::span<const double> scores) const;

  const ResultTable& table_;
  ShapeModel model_;
  std::vector<ResultTable::Id> leaders_;
  // By Id.
  std::vector<Flaws> flaws_;
};

}  // namespace tuner
