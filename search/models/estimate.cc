#include "search/models/estimate.h"

#include <ceres/dynamic_numeric_diff_cost_function.h>
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <algorithm>
#include <cmath>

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

EstimateModel::EstimateModel(Estimate estimate)
    : estimate_(std::move(estimate)), constants_(std::make_unique<Values>(estimate_.constants)) {}

void EstimateModel::AddMember(const Space& space, const Values& case_values) {
  members_.emplace_back(space, case_values, std::vector{estimate_.expression}, constants_.get());
}

std::optional<double> EstimateModel::LogAt(size_t member, const Point& point) {
  const double number = members_[member].At(point)[0];
  return number > 0 ? std::optional(std::log(number)) : std::nullopt;
}

void EstimateModel::Fit(std::span<const Timing> timings) {
  const size_t count = constants_->size();
  if (count == 0 || timings.size() < 2) return;
  // The unknowns are the logarithms of each constant over its first guess.
  const auto adopt = [&](const double* shifts) {
    for (const auto& [name, guess] : estimate_.constants) {
      constants_->Set(name, *AsNumber(guess) * std::exp(*shifts++));
    }
  };
  auto residuals = [&](double const* const* shifts, double* misses) {
    adopt(shifts[0]);
    std::vector<std::optional<double>> gaps;
    std::vector<double> sums(members_.size());
    std::vector<double> known(members_.size());
    for (const auto& [member, point, log_time] : timings) {
      const std::optional<double> value = LogAt(member, point);
      gaps.push_back(value ? std::optional(log_time - *value) : std::nullopt);
      sums[member] += gaps.back().value_or(0);
      known[member] += value ? 1 : 0;
    }
    for (size_t i = 0; i < gaps.size(); ++i) {
      const size_t member = timings[i].member;
      // Far misses, such as a cliff that the formula knows nothing of, count for less.
      *misses++ = gaps[i] ? std::asinh((*gaps[i] - sums[member] / known[member]) / kMiss) : 0;
    }
    for (size_t c = 0; c < count; ++c) *misses++ = shifts[0][c] / kGuessSpread;
    return true;
  };
  ceres::NumericDiffOptions differences;
  differences.relative_step_size = 1e-4;
  auto cost = std::make_unique<ceres::DynamicNumericDiffCostFunction<decltype(residuals)>>(
      &residuals, ceres::DO_NOT_TAKE_OWNERSHIP, differences);
  cost->AddParameterBlock(static_cast<int>(count));
  cost->SetNumResiduals(static_cast<int>(timings.size() + count));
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
