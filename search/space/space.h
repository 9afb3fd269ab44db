// The legal configurations of a study for one case on one device model.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"
#include "search/statistics/random.h"

namespace tuner {

namespace v1 {
class Study;
}
struct Rules;

struct Parameter {
  std::string name;
  // Distinct, in the study's order.
  std::vector<Value> values;
  bool run_time = false;

  // The place of the value with the same canonical text, if there is one.
  std::optional<uint32_t> IndexOf(const Value& value) const;
};

// A configuration, as an index into each parameter's values.
using Point = std::vector<uint32_t>;

struct PointHash {
  size_t operator()(const Point& point) const {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(point.data()), point.size() * sizeof(uint32_t)});
  }
};

// How many configurations there are. Counts are doubles, since they can pass 2^64.
struct Census {
  struct Removal {
    std::string constraint;
    // Of all combinations, how many break it, and how many break it and no other.
    double breaking = 0;
    double breaking_alone = 0;
  };

  double combinations = 0;
  double legal = 0;
  // False if part of the space was too large to walk, so the counts come from a sample.
  bool exact = true;
  // One for each constraint, in the study's order.
  std::vector<Removal> removals;
};

// Safe to share between threads.
class Space {
 public:
  // Reads the study's parameters, derived values and constraints. `hardware` has no "hw." prefix.
  // Errors are kInvalidArgument and carry the field at fault (AtField). An empty space is no error.
  static absl::StatusOr<std::shared_ptr<const Space>> Create(const v1::Study& study,
                                                             const Values& case_values,
                                                             const Values& hardware);
  // The space whose legal points are just these, as in a recording.
  static std::shared_ptr<const Space> FromPoints(std::vector<Parameter> parameters,
                                                 std::vector<Point> points,
                                                 const Values& case_values,
                                                 const Values& hardware = {});

  ~Space();

  const std::vector<Parameter>& parameters() const;
  const Values& case_values() const;
  const Rules& rules() const;

  // Whether no legal point is known; in a space too large to walk, that none was found.
  bool empty() const;
  bool IsLegal(const Point& point) const;
  // A uniformly drawn legal point, if one can be found. Where fewer than about one in a million is
  // legal and they are too many to list, the draw is by backtracking, and not uniform.
  std::optional<Point> Sample(Random& random) const;
  // Up to `count` such points, with repeats; fewer where they are hard to find.
  std::vector<Point> SampleMany(size_t count, Random& random) const;
  // Walks the legal points in a fixed order: the first, then the one after a legal point. Nothing
  // at the end, or after a gap of many millions of illegal ones.
  std::optional<Point> First() const;
  std::optional<Point> Next(const Point& point) const;
  // Every legal point, if they are known to be no more than `limit`.
  std::optional<std::vector<Point>> List(size_t limit) const;
  Census Count() const;

  // A hash that is the same for points which differ in run-time parameters alone.
  size_t BuildOf(const Point& point) const;
  Values ConfigurationAt(const Point& point) const;
  // The legal point whose values have the same canonical texts, if there is one.
  std::optional<Point> Find(const Values& configuration) const;
  // Why Find gives nothing: "tile_m=7 is not among its values", or the constraint that is broken.
  std::string WhyOutside(const Values& configuration) const;

  // Every name that an expression may read.
  std::vector<std::string> Names() const;
  // Their values for a configuration, which need not be in the space.
  absl::StatusOr<Values> Scope(const Values& configuration) const;
  // The parameters, case values and hw.* names that `name` rests on: itself, unless it is derived.
  std::set<std::string> InputsOf(const std::string& name) const;

  // The first expression that failed to evaluate after Create, which made its point illegal.
  std::optional<std::string> LateError() const;

 private:
  struct Parts;

  explicit Space(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace tuner
