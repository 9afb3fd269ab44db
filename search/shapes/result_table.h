// What some cases' trials have shown, with each configuration numbered once for all of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "search/space/space.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

// Whether one case says anything about the other: they have the same names, and differ in numbers
// alone. Texts, bools and the lengths of lists must match.
bool AreComparable(const Values& a, const Values& b);

class ResultTable {
 public:
  using Id = uint32_t;

  struct Result {
    Id configuration = 0;
    // 0 unless it may be an answer.
    double time_us = 0;

    bool checked = false;
    // It did not build, crashed or was wrong, which is worse than slow.
    bool broke = false;
  };

  struct Case {
    // Null if it never ran here.
    const Result* Find(Id configuration) const;
    // Of the best speed; 0 for a failure.
    double FractionOf(const Result& result) const;

    Values values;
    // Fastest first, and failures last. The first has a time.
    std::vector<Result> results;
    std::unordered_map<Id, uint32_t> place_of;
  };

  explicit ResultTable(const std::vector<std::string>& parameter_names);

  // Leaves out configurations with other parameters than the table's. Adds nothing, and gives
  // false, if none of the rest succeeded.
  bool AddCase(Values values, const std::vector<v1::Standing>& standings);
  // Nothing if it has other parameters.
  std::optional<Id> IdOf(const Values& configuration);

  const std::vector<Case>& cases() const { return cases_; }
  // With the values that were met, in that order.
  const std::vector<Parameter>& parameters() const { return parameters_; }
  // By Id.
  const std::vector<Point>& points() const { return points_; }
  Values ConfigurationOf(Id id) const;

 private:
  std::vector<Parameter> parameters_;
  // For each parameter, by canonical text.
  std::vector<std::unordered_map<std::string, uint32_t>> place_of_value_;
  std::vector<Point> points_;
  std::unordered_map<Point, Id, PointHash> id_of_point_;
  std::vector<Case> cases_;
};

}  // namespace tuner
