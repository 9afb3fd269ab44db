#include "search/space/study_formulas.h"

#include <cmath>

#include "common/values/pairs.h"
#include "tuner/v1/study.pb.h"

namespace tuner {
namespace {

// A derived value that fails is left out, and so fails whatever reads it.
Values ScopeOf(const StudyFormulas& formulas, const Values& case_values,
               const Values& configuration) {
  Values scope = configuration;
  scope.SetAll(case_values);
  scope.SetAll(formulas.constants);
  for (const auto& [name, expression] : formulas.derived) {
    if (auto value = expression.Evaluate(scope); value.ok()) scope.Set(name, *std::move(value));
  }
  return scope;
}

}  // namespace

absl::StatusOr<StudyFormulas> StudyFormulas::Read(const v1::Study& study,
                                                  const Values& device_hardware) {
  Values hardware = device_hardware;
  ASSIGN_OR_RETURN(const Values overrides, ParsePairs(study.hardware()));
  hardware.SetAll(overrides);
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

std::optional<std::string> StudyFormulas::Broken(const Values& case_values,
                                                 const Values& configuration,
                                                 bool unknown_holds) const {
  if (constraints.empty()) return std::nullopt;
  const Values scope = ScopeOf(*this, case_values, configuration);
  for (const Expression& constraint : constraints) {
    if (!constraint.Holds(scope).value_or(unknown_holds)) return constraint.text();
  }
  return std::nullopt;
}

std::optional<double> StudyFormulas::LogEstimate(const Values& case_values,
                                                 const Values& configuration) const {
  if (!estimate) return std::nullopt;
  const absl::StatusOr<Value> value =
      estimate->Evaluate(ScopeOf(*this, case_values, configuration));
  const double number = value.ok() ? AsNumber(*value).value_or(0) : 0;
  return number > 0 ? std::optional(std::log(number)) : std::nullopt;
}

}  // namespace tuner
