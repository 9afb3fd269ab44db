// A space's names and expressions, bound to slots so that millions of points can be judged.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "search/expression/expression.h"
#include "search/space/space.h"

namespace tuner {

// Over constraints, and over derived values.
inline constexpr int kMaxFormulas = 1000;

// A constraint or a derived value.
struct Formula {
  Expression expression;
  // "constraints[1]", and "constraint 'a < b'".
  std::string field;
  std::string label;
  std::vector<uint32_t> slot_of_name;
  // The slots that it rests on, directly or not, by kind; each ascends.
  std::vector<uint32_t> parameters;
  std::vector<uint32_t> constants;
  std::vector<uint32_t> derived;
};

// Slots are numbered through the parameters, the constants and then the derived values.
struct Rules {
  static absl::StatusOr<Rules> Read(const v1::Study& study, const Values& case_values,
                                    const Values& hardware);
  // With no derived value and no constraint.
  static Rules Plain(std::vector<Parameter> parameters, const Values& case_values,
                     const Values& hardware);

  size_t FirstDerivedSlot() const { return parameters.size() + constants.size(); }

  std::vector<Parameter> parameters;
  Values case_values;
  // The case's values, then hw.*.
  std::vector<Value> constants;
  std::vector<Formula> derived;
  std::vector<Formula> constraints;
  // Of every slot.
  std::vector<std::string> names;
};

// One thread's place to evaluate formulas in. Errors name the formula and the values that it read.
class Frame {
 public:
  enum class Verdict { kHolds, kBroken, kError };

  // `rules` outlives the frame.
  explicit Frame(const Rules& rules);

  const Rules& rules() const { return rules_; }
  const Point& point() const { return point_; }
  void Set(uint32_t parameter, uint32_t index) {
    point_[parameter] = index;
    slots_[parameter] = &rules_.parameters[parameter].values[index];
  }
  void Set(const Point& point);

  Verdict Judge(size_t constraint);
  // Whether the derived value can be evaluated.
  bool Derive(size_t derived);
  // Why the last of these two calls that failed did so. The point must not have changed since.
  absl::Status Error() const;

 private:
  // Leaves the slot of a derived value that fails empty, since a branch may never read it.
  void DeriveInputs(const Formula& formula);
  bool DeriveOne(size_t derived);

  const Rules& rules_;
  Point point_;
  std::vector<const Value*> slots_;
  std::vector<Value> derived_;
  const Formula* failed_ = nullptr;
  absl::Status failure_;
};

}  // namespace tuner
