#include "search/models/derived_features.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/models/cases.h"
#include "search/space/rules.h"

namespace tuner {
namespace {

constexpr size_t kMostDerivedFeatures = 6;
constexpr size_t kMostLookedAt = 64;
constexpr size_t kSurveyed = 128;
// Two features that are correlated by more say the same.
constexpr double kSameCorrelation = 0.97;
// First guesses: the cores of a device that does not say, and how many products cost as much as
// loading one item.
constexpr double kUsualCores = 100;
constexpr double kUsualLoad = 64;
// A thread of a GPU has 255 registers. With more than 192 sums for each of 32 threads, they spill.
constexpr int kMostSumsOfWarp = 192 * 32;

// Like the logarithm for a positive number; 0 for any other.
double LogOrZero(double number) {
  return number > 0 && std::isfinite(number) ? std::log(number) : 0;
}

// About their mean, and with the length 1. Empty if they are all the same.
std::vector<double> Normalised(std::vector<double> values) {
  const double mean =
      std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
  const double length =
      std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
  if (!(length > 1e-6)) return {};
  for (double& value : values) value /= length;
  return values;
}

bool HasOnlySizes(const Parameter& parameter) {
  return std::ranges::all_of(parameter.values, [](const Value& value) {
    return std::holds_alternative<int64_t>(value) && std::get<int64_t>(value) > 0;
  });
}

std::vector<Expression> QuantitiesOf(const Rules& rules) {
  std::vector<Expression> all;
  for (const Formula& constraint : rules.constraints) {
    std::ranges::copy(constraint.expression.Ratios(), std::back_inserter(all));
  }
  // The later ones build on the earlier, and so say more.
  for (auto derived = rules.derived.rbegin(); derived != rules.derived.rend(); ++derived) {
    all.push_back(derived->expression);
  }
  if (all.size() > kMostLookedAt) all.erase(all.begin() + kMostLookedAt, all.end());
  return all;
}

// The first parameter of positive whole numbers whose name is that of a tile along the axis.
std::optional<std::string> TileAlong(char axis, const Space& space) {
  for (const Parameter& parameter : space.parameters()) {
    const std::string name = absl::AsciiStrToLower(parameter.name);
    const bool is_tile = absl::StrContains(name, "block") || absl::StrContains(name, "tile");
    const bool is_named =
        name == std::string{'b', axis} || (is_tile && name.ends_with(std::string{'_', axis}));
    if (is_named && HasOnlySizes(parameter)) return parameter.name;
  }
  return std::nullopt;
}

// How an expression reads the case's size along m or n.
std::optional<std::string> SizeAlong(char axis, const Space& space) {
  std::optional<std::string> item;
  for (const auto& [name, value] : space.case_values()) {
    if (absl::AsciiStrToLower(name) == std::string{axis} && std::holds_alternative<int64_t>(value))
      return name;
    const auto* list = std::get_if<IntList>(&value);
    if (list != nullptr && list->size() == 3 && TileAlong('k', space))
      item = fmt::format("{}[{}]", name, axis - 'm');
  }
  return item;
}

}  // namespace

DerivedFeatures::DerivedFeatures(const Space& space) {
  const std::vector<Expression> all = QuantitiesOf(space.rules());
  Random random(0);
  const std::vector<Point> points = space.SampleMany(all.empty() ? 0 : kSurveyed, random);
  if (points.empty()) return;
  std::vector<std::vector<double>> known(space.parameters().size());
  std::vector<std::vector<double>> columns(all.size());
  Quantities quantities(space, space.case_values(), all);
  for (const Point& point : points) {
    for (size_t p = 0; p < point.size(); ++p) {
      known[p].push_back(LogOrZero(AsNumber(space.parameters()[p].values[point[p]]).value_or(0)));
    }
    for (size_t e = 0; const double value : quantities.At(point))
      columns[e++].push_back(LogOrZero(value));
  }
  for (std::vector<double>& column : known) column = Normalised(column);
  for (size_t e = 0; e < all.size() && size() < kMostDerivedFeatures; ++e) {
    const std::vector<double> column = Normalised(columns[e]);
    const auto says_the_same = [&](const std::vector<double>& other) {
      return std::abs(std::inner_product(other.begin(), other.end(), column.begin(), 0.0)) >
             kSameCorrelation;
    };
    if (column.empty() || std::ranges::any_of(known, says_the_same)) continue;
    known.push_back(column);
    const auto [low, high] = std::ranges::minmax(columns[e]);
    expressions_.push_back(all[e]);
    middles_.push_back((low + high) / 2);
    ranges_.push_back(high - low);
  }
}

void DerivedFeatures::AddMember(const Space& space, const Values& case_values) {
  members_.emplace_back(space, case_values, expressions_);
}

void DerivedFeatures::Append(size_t member, const Point& point, FeatureRows& rows) {
  if (expressions_.empty()) return;
  for (size_t e = 0; const double value : members_[member].At(point)) {
    rows.push_back(static_cast<float>((LogOrZero(value) - middles_[e]) / ranges_[e]));
    ++e;
  }
}

std::optional<Estimate> TilingEstimate(const Space& space, std::span<const Values> cases) {
  const auto tile_m = TileAlong('m', space);
  const auto tile_n = TileAlong('n', space);
  if (!tile_m || !tile_n) return std::nullopt;
  const auto m = SizeAlong('m', space);
  const auto n = SizeAlong('n', space);
  const auto has = [&](const char* name) { return std::ranges::count(space.Names(), name) > 0; };
  const std::string area = fmt::format("{} * {}", *tile_m, *tile_n);
  std::string constants = fmt::format("tiling_load={}", kUsualLoad);
  // How many tiles each core works through, up to a factor.
  std::string waves;
  if (m && n) {
    const std::string tiles =
        fmt::format("ceil_div({}, {}) * ceil_div({}, {})", *m, *tile_m, *n, *tile_n);
    waves = fmt::format("max({}, tiling_cores)", tiles);
    constants += fmt::format(" tiling_cores={}", kUsualCores);
    for (const char* cores : {"hw.cube_cores", "hw.multiprocessors"}) {
      if (has(cores)) waves = fmt::format("ceil_div({}, {})", tiles, cores);
    }
  } else if (const std::optional<std::string> size = MostVariedSize(cases)) {
    waves = fmt::format("({} + tiling_padding * {}) / ({})", *size, *tile_m, area);
    constants += " tiling_padding=1";
  } else {
    return std::nullopt;
  }
  std::string formula =
      fmt::format("{} * ({} + tiling_load * ({} + {}))", waves, area, *tile_m, *tile_n);
  if (has("num_warps"))
    formula += fmt::format(" * (1 + ({} > {} * num_warps))", area, kMostSumsOfWarp);
  absl::StatusOr<Estimate> estimate = MakeEstimate(formula, constants, space);
  return estimate.ok() ? std::optional(*std::move(estimate)) : std::nullopt;
}

}  // namespace tuner
