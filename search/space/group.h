// Parameters that constraints tie together, and the legal combinations of their values.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "search/space/rules.h"
#include "search/statistics/random.h"

namespace tuner {

// The parameters stand in levels, ordered so that constraints can be judged early. The legal
// combinations of the first levels are listed as rows; in a small group, that is every level. The
// rest are drawn or walked on demand. Methods set the group's own parameters in the frame, and
// where a constraint cannot be evaluated they put the first such error in `error`.
class Group {
 public:
  struct Counts {
    double combinations = 1;
    double legal = 0;
    bool exact = true;
    // For each of constraints().
    std::vector<double> breaking;
    std::vector<double> breaking_alone;
  };

  // Groups that share no constraint. Each still needs Survey.
  static std::vector<Group> Split(const Rules& rules);
  // All of the parameters, with these legal points.
  static Group Listing(const Rules& rules, std::vector<Point> points);

  // Lists as much as is cheap, and finds out how to sample the rest.
  void Survey(Frame& frame, absl::Status& error);

  const std::vector<uint32_t>& parameters() const { return parameters_; }
  const std::vector<uint32_t>& constraints() const { return constraints_; }
  bool empty() const { return empty_; }
  bool listed() const { return depth_ == parameters_.size(); }
  size_t row_count() const { return row_count_; }
  void SetRow(size_t row, Frame& frame) const;

  bool Allows(Frame& frame, absl::Status& error) const;
  // Takes the tries that it needs out of `work`, and fails when that is spent.
  bool Sample(Frame& frame, Random& random, int64_t& work, absl::Status& error) const;
  bool First(Frame& frame, absl::Status& error) const;
  // From the legal combination that the frame holds.
  bool Next(Frame& frame, absl::Status& error) const;
  Counts Count(Frame& frame) const;

 private:
  Group(const Rules& rules, std::vector<uint32_t> constraints, std::vector<uint32_t> parameters);

  std::span<const uint32_t> Row(size_t row) const { return {rows_.data() + row * depth_, depth_}; }
  // The first row that is not before the frame's values.
  size_t LowerBound(const Frame& frame) const;
  double CombinationsFrom(size_t level) const;
  // Judges the constraints that can first be judged once `depth` levels are set.
  bool Passes(size_t depth, Frame& frame, absl::Status& error) const;
  bool PassesInOrder(Frame& frame, absl::Status& error) const;
  // Sets every level, to the combination with that number, or to a random one.
  void Spell(uint64_t number, Frame& frame) const;
  void Scatter(Frame& frame, Random& random) const;
  void ListMore(double work, Frame& frame, absl::Status& error);
  bool TryOnce(Frame& frame, Random& random, absl::Status& error) const;
  int CountHits(int tries, int enough, Frame& frame, absl::Status& error) const;
  bool Backtrack(size_t level, Frame& frame, Random& random, int64_t& work,
                 absl::Status& error) const;
  bool Walk(size_t level, bool resume, Frame& frame, int64_t& work, absl::Status& error) const;
  bool WalkRows(size_t row, bool resume, Frame& frame, absl::Status& error) const;
  static void Tally(std::span<const Frame::Verdict> verdicts, double weight, Counts& counts);
  void CountAll(size_t depth, Frame& frame, std::vector<Frame::Verdict>& verdicts,
                Counts& counts) const;

  // By level.
  std::vector<uint32_t> parameters_;
  std::vector<uint32_t> sizes_;
  // In the study's order.
  std::vector<uint32_t> constraints_;
  // For each number of levels set, the places in constraints_ of those that become decidable.
  std::vector<std::vector<uint32_t>> due_;
  // In ascending order, each `depth_` long.
  std::vector<uint32_t> rows_;
  size_t depth_ = 0;
  size_t row_count_ = 1;
  bool empty_ = false;
  // Blind draws find nothing, so sampling backtracks.
  bool sparse_ = false;
};

}  // namespace tuner
