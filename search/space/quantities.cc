#include "search/space/quantities.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "search/space/rules.h"

namespace tuner {

Quantities::Quantities(const Space& space, Values case_values, std::vector<Expression> expressions,
                       const Values* more)
    : rules_(space.rules()),
      case_values_(std::move(case_values)),
      expressions_(std::move(expressions)),
      slots_(rules_.names.size()),
      derived_(rules_.derived.size()),
      results_(expressions_.size()) {
  for (size_t c = 0; c < rules_.constants.size(); ++c) {
    const size_t slot = rules_.parameters.size() + c;
    const Value* own = case_values_.Find(rules_.names[slot]);
    slots_[slot] = own != nullptr ? own : &rules_.constants[c];
  }
  std::set<uint32_t> needed;
  for (const Expression& expression : expressions_) {
    std::vector<uint32_t>& slots = slots_of_expression_.emplace_back();
    for (const std::string& name : expression.names()) {
      const uint32_t slot = std::ranges::find(rules_.names, name) - rules_.names.begin();
      slots.push_back(slot < rules_.names.size() ? slot : slots_.size());
      if (slot == rules_.names.size()) {
        slots_.push_back(more != nullptr ? more->Find(name) : nullptr);
      } else if (slot >= rules_.FirstDerivedSlot()) {
        const Formula& formula = rules_.derived[slot - rules_.FirstDerivedSlot()];
        needed.insert(formula.derived.begin(), formula.derived.end());
        needed.insert(slot);
      }
    }
  }
  needed_.assign(needed.begin(), needed.end());
}

std::span<const double> Quantities::At(const Point& point) {
  for (size_t p = 0; p < point.size(); ++p) slots_[p] = &rules_.parameters[p].values[point[p]];
  for (const uint32_t slot : needed_) {
    const size_t place = slot - rules_.FirstDerivedSlot();
    const Formula& formula = rules_.derived[place];
    auto value = formula.expression.Evaluate(slots_, formula.slot_of_name);
    slots_[slot] = value.ok() ? &(derived_[place] = *std::move(value)) : nullptr;
  }
  for (size_t e = 0; e < expressions_.size(); ++e) {
    const auto value = expressions_[e].Evaluate(slots_, slots_of_expression_[e]);
    results_[e] = value.ok() ? AsNumber(*value).value_or(NAN) : NAN;
  }
  return results_;
}

}  // namespace tuner
