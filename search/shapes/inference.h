// The answer for a case that nobody tuned.
#pragma once

#include <functional>
#include <vector>

#include "search/shapes/shape_model.h"

namespace tuner {

// Whether a configuration obeys the constraints for the asked case.
using IsLegal = std::function<bool(const Values&)>;

// Up to `most` configurations that have run well on some case of the table: each case's fastest
// first, then each one's second, and so on.
std::vector<ResultTable::Id> ShortList(const ResultTable& table, size_t most,
                                       const IsLegal& is_legal);

struct Inferred {
  ResultTable::Id configuration = 0;
  // Whether it passed a check on some case.
  bool checked = false;
};

// Legal configurations that have run on some of the table's cases, best first. Checked ones come
// before unchecked ones, and one that broke somewhere after those that never did.
std::vector<Inferred> RankForCase(const ResultTable& table, const Values& case_values,
                                  const ShapeHints& hints, const IsLegal& is_legal);
// The same, with the table's model made already.
std::vector<Inferred> RankForCase(const ResultTable& table, ShapeModel& model,
                                  const Values& case_values, const IsLegal& is_legal);

}  // namespace tuner
