#include "search/models/estimate.h"

#include <ceres/dynamic_numeric_diff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/values/pairs.h"
#include "tuner/v1/study.pb.h"

namespace tuner {
namespace {

constexpr size_t kMaxConstants = 32;
constexpr size_t kCheckedPoints = 64;
// How far the formula may be expected to miss, and a first guess, as deviations of logarithms.
constexpr double kMiss = 0.3;
constexpr double kGuessSpread = 1.5;

std::optional<size_t> PlaceOf(const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<size_t>(found - names.begin());
}

absl::StatusOr<Values> ReadConstants(std::string_view text, const std::vector<std::string>& taken) {
  ASSIGN_OR_RETURN(const Values given, ParsePairs(text));
  if (given.size() > kMaxConstants) {
    return BadInput("there are {}; the limit is {}", given.size(), kMaxConstants);
  }
  Values constants;
  for (const auto& [name, value] : given) {
    if (IsReservedWord(name)) return BadInput("'{}' is a reserved word", name);
    if (PlaceOf(taken, name)) return BadInput("the name '{}' is used twice", name);
    if (AsNumber(value).value_or(0) <= 0) {
      return BadInput("'{}' must be a positive number, not '{}'", name, ToText(value));
    }
    constants.Set(name, *AsNumber(value));
  }
  return constants;
}

absl::StatusOr<Expression> ReadFormula(std::string_view text, const Values& constants,
                                       const Space& space) {
  ASSIGN_OR_RETURN(Expression expression, Expression::Parse(text));
  std::vector<std::string> names = space.Names();
  for (const auto& [name, value] : constants) names.push_back(name);
  RETURN_IF_ERROR(expression.CheckNames(names));
  Random random(0);
  for (const Point& point : space.SampleMany(kCheckedPoints, random)) {
    const Values configuration = space.ConfigurationAt(point);
    ASSIGN_OR_RETURN(Values scope, space.Scope(configuration));
    scope.SetAll(constants);
    const auto value = expression.Evaluate(scope);
    if (!value.ok()) {
      return BadInput("{}, with {}", MessageOf(value.status()), FormatPairs(configuration));
    }
    if (AsNumber(*value).value_or(0) <= 0) {
      return BadInput("it must be a positive number, but is '{}' with {}", ToText(*value),
                      FormatPairs(configuration));
    }
  }
  return expression;
}

}  // namespace

absl::StatusOr<Estimate> MakeEstimate(const v1::Estimate& message, const Space& space) {
  return MakeEstimate(message.expression(), message.constants(), space);
}

absl::StatusOr<Estimate> MakeEstimate(std::string_view expression, std::string_view constants,
                                      const Space& space) {
  auto values = ReadConstants(constants, space.Names());
  RETURN_IF_ERROR(
      AtField(WithContext(values.status(), "the estimate's constants"), "estimate.constants"));
  auto formula = ReadFormula(expression, *values, space);
  RETURN_IF_ERROR(AtField(WithContext(formula.status(), "the estimate"), "estimate.expression"));
  return Estimate{*std::move(formula), *std::move(values)};
}

EstimateModel::EstimateModel(const Space& space, Estimate estimate)
    : space_(space), estimate_(std::move(estimate)) {
  for (const auto& [name, value] : estimate_.constants) constants_.push_back(value);
  std::vector<std::string> parameters = space.Names();
  parameters.resize(space.parameters().size());
  for (const std::string& name : estimate_.expression.names()) {
    parameter_of_name_.push_back(PlaceOf(parameters, name));
    constant_of_name_.push_back(PlaceOf(estimate_.constants.Names(), name));
    for (const std::string& input : space.InputsOf(name)) {
      needs_scope_ = needs_scope_ || (input != name && PlaceOf(parameters, input));
    }
  }
  slots_.resize(parameter_of_name_.size());
  slot_of_name_.resize(slots_.size());
  std::iota(slot_of_name_.begin(), slot_of_name_.end(), 0);
}

std::optional<double> EstimateModel::LogAt(const Point& point) {
  if (needs_scope_ || scope_.empty()) {
    scope_ = space_.Scope(space_.ConfigurationAt(point)).value_or(Values());
    std::ranges::transform(estimate_.expression.names(), slots_.begin(),
                           [&](const std::string& name) { return scope_.Find(name); });
  }
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (const auto p = parameter_of_name_[i])
      slots_[i] = &space_.parameters()[*p].values[point[*p]];
    if (const auto c = constant_of_name_[i]) slots_[i] = &constants_[*c];
  }
  const auto value = estimate_.expression.Evaluate(slots_, slot_of_name_);
  const double number = value.ok() ? AsNumber(*value).value_or(0) : 0;
  return number > 0 ? std::optional(std::log(number)) : std::nullopt;
}

void EstimateModel::Fit(std::span<const Point> points, std::span<const double> log_times) {
  const size_t count = constants_.size();
  if (count == 0 || points.size() < 2) return;
  // The unknowns are the logarithms of each constant over its first guess.
  const auto adopt = [&](const double* shifts) {
    for (size_t c = 0; const auto& [name, guess] : estimate_.constants) {
      constants_[c] = *AsNumber(guess) * std::exp(shifts[c]);
      ++c;
    }
  };
  auto residuals = [&](double const* const* shifts, double* misses) {
    adopt(shifts[0]);
    std::vector<std::optional<double>> gaps;
    double sum = 0;
    double known = 0;
    for (size_t i = 0; i < points.size(); ++i) {
      const std::optional<double> value = LogAt(points[i]);
      gaps.push_back(value ? std::optional(log_times[i] - *value) : std::nullopt);
      sum += gaps.back().value_or(0);
      known += value ? 1 : 0;
    }
    for (const std::optional<double>& gap : gaps) {
      // Far misses, such as a cliff that the formula knows nothing of, count for less.
      *misses++ = gap ? std::asinh((*gap - sum / known) / kMiss) : 0;
    }
    for (size_t c = 0; c < count; ++c) *misses++ = shifts[0][c] / kGuessSpread;
    return true;
  };
  ceres::NumericDiffOptions differences;
  differences.relative_step_size = 1e-4;
  auto cost = std::make_unique<ceres::DynamicNumericDiffCostFunction<decltype(residuals)>>(
      &residuals, ceres::DO_NOT_TAKE_OWNERSHIP, differences);
  cost->AddParameterBlock(static_cast<int>(count));
  cost->SetNumResiduals(static_cast<int>(points.size() + count));
  std::vector<double> shifts(count);
  ceres::Problem problem;
  problem.AddResidualBlock(cost.release(), nullptr, shifts.data());
  ceres::Solver::Options options;
  options.linear_solver_type = ceres::DENSE_QR;
  options.max_num_iterations = 15;
  options.function_tolerance = 1e-4;
  options.logging_type = ceres::SILENT;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  adopt(shifts.data());
}

}  // namespace tuner
