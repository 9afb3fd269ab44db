// What a study says of its kernel without being asked.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "search/models/estimate.h"
#include "search/models/gaussian_process.h"

namespace tuner {

// The study's derived values, such as a count of tiles, and how near each constraint is to its
// limit. Time often rests on such a product of parameters, which no one parameter shows.
class DerivedFeatures {
 public:
  // Keeps those that vary, and that say something which no parameter or earlier one does.
  explicit DerivedFeatures(const Space& space);

  // As in Describer.
  void AddMember(const Space& space, const Values& case_values);
  void RemoveLastMember() { members_.pop_back(); }
  size_t size() const { return expressions_.size(); }
  void Append(size_t member, const Point& point, FeatureRows& rows);

 private:
  std::vector<Expression> expressions_;
  // Of each one's logarithm, in the first space.
  std::vector<double> middles_;
  std::vector<double> ranges_;
  std::deque<Quantities> members_;
};

// An estimate for a kernel that cuts an m by n result into tiles, if it has parameters such as
// `tile_m` and `BLOCK_N`. It counts the tiles' padding and the loads that a larger tile saves. With
// the sizes `m` and `n`, or a list of m, n and k, it counts the idle cores too. Without them, m is
// taken to grow with the size that varies most among `cases`.
std::optional<Estimate> TilingEstimate(const Space& space, std::span<const Values> cases);

}  // namespace tuner
