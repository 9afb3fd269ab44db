#include "search/space/study_formulas.h"

#include <cmath>

#include "common/values/pairs.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

absl::StatusOr<Values> HardwareOf(const v1::Study& study, Values device_hardware) {
  ASSIGN_OR_RETURN(const Values overrides, ParsePairs(study.hardware()));
  device_hardware.SetAll(overrides);
  return device_hardware;
}

absl::StatusOr<StudyFormulas> StudyFormulas::Read(const v1::Study& study,
                                                  const Values& device_hardware) {
  ASSIGN_OR_RETURN(const Values hardware, HardwareOf(study, device_hardware));
  StudyFormulas formulas;
  ASSIGN_OR_RETURN(formulas.constants, ParsePairs(study.estimate().constants()));
  for (const auto& [name, value] : hardware) formulas.constants.Set("hw." + name, value);
  for (const v1::Derived& derived : study.derived()) {
    ASSIGN_OR_RETURN(Expression expression, Expression::Parse(derived.expression()));
    formulas.derived.emplace_back(derived.name(), std::move(expression));
  }
  for (const std::string& text : study.constraints()) {
    ASSIGN_OR_RETURN(Expression expression, Expression::Parse(text));
    formulas.constraints.push_back(std::move(expression));
  }
  if (study.has_estimate()) {
    ASSIGN_OR_RETURN(formulas.estimate, Expression::Parse(study.estimate().expression()));
  }
  return formulas;
}

Values StudyFormulas::Scope(const Values& case_values, const Values& configuration) const {
  Values scope = configuration;
  scope.SetAll(case_values);
  scope.SetAll(constants);
  for (const auto& [name, expression] : derived) {
    if (auto value = expression.Evaluate(scope); value.ok()) scope.Set(name, *std::move(value));
  }
  return scope;
}

std::optional<std::string> StudyFormulas::Broken(const Values& case_values,
                                                 const Values& configuration,
                                                 bool unknown_holds) const {
  if (constraints.empty()) return std::nullopt;
  const Values scope = Scope(case_values, configuration);
  for (const Expression& constraint : constraints) {
    if (!constraint.Holds(scope).value_or(unknown_holds)) return constraint.text();
  }
  return std::nullopt;
}

std::optional<double> StudyFormulas::LogEstimate(const Values& case_values,
                                                 const Values& configuration) const {
  if (!estimate) return std::nullopt;
  const absl::StatusOr<Value> value = estimate->Evaluate(Scope(case_values, configuration));
  const double number = value.ok() ? AsNumber(*value).value_or(0) : 0;
  return number > 0 ? std::optional(std::log(number)) : std::nullopt;
}

}  // namespace tuner
