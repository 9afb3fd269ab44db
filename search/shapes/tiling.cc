#include "search/shapes/tiling.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "search/shapes/fixed_effects.h"

namespace tuner {
namespace {

// Slower configurations are slow for other reasons.
constexpr double kLeastFraction = 0.4;
constexpr size_t kMostCellsOfCase = 40;
constexpr size_t kMostSizes = 6;
constexpr size_t kMostParameters = 12;
constexpr std::array kRoughCores = {1.0,  4.0,  8.0,  16.0,  24.0,  32.0,
                                    48.0, 64.0, 96.0, 128.0, 192.0, 256.0};
constexpr int kMostCores = 320;
// In the unit of Slope::evidence: what a tiling needs, and what it has before any timing if it
// pairs names as in `tile_m` and `m`, or has the cores that the device is said to have.
constexpr double kLeastEvidence = 6;
constexpr double kEvidenceOfName = 10;
constexpr double kEvidenceOfCores = 6;
constexpr double kUsualShare = 0.5;

double IdleWaste(double tiles, double cores) {
  return std::log(std::ceil(tiles / cores) * cores / tiles);
}

bool MayCut(const Parameter& parameter) {
  return parameter.values.size() > 1 &&
         std::ranges::all_of(parameter.values, [](const Value& value) {
           return std::holds_alternative<int64_t>(value) && std::get<int64_t>(value) > 0;
         });
}

// The best result of each case for each value of one or two parameters, which leaves out what the
// other parameters do.
struct Profile {
  std::vector<std::pair<size_t, ResultTable::Id>> leaders;
  FixedEffects effects;
};

class TilingSearch {
 public:
  TilingSearch(const ResultTable& table, const TilingClues& clues) : table_(table), clues_(clues) {
    for (const size_t place : clues.cases) sizes_.push_back(SizesOf(table.cases()[place].values));
    for (const auto& [name, size] : sizes_.front()) {
      if (names_.size() < kMostSizes) names_.push_back(name);
    }
    rough_cores_.insert(rough_cores_.end(), clues.core_counts.begin(), clues.core_counts.end());
  }

  Tiling Run() {
    std::vector<size_t> cutters;
    for (size_t i = 0; i < table_.parameters().size() && cutters.size() < kMostParameters; ++i) {
      if (MayCut(table_.parameters()[i])) cutters.push_back(i);
    }
    for (const size_t first : cutters) {
      for (const size_t second : cutters) {
        if (first <= second) TryParameters(first, second);
      }
    }
    if (best_.axes.empty()) return {};
    Refine();
    return best_;
  }

 private:
  // With the same parameter twice, tilings of one axis.
  void TryParameters(size_t first, size_t second) {
    const Profile profile = ProfileOf(first, second);
    for (const std::string& one : names_) {
      if (first == second) Try({{one, first}}, profile, rough_cores_);
      for (const std::string& other : names_) {
        if (first != second && one != other)
          Try({{one, first}, {other, second}}, profile, rough_cores_);
      }
    }
  }

  void Refine() {
    const std::vector<Tiling::Axis> cut = best_.axes;
    const Profile profile = ProfileOf(*cut.front().parameter, *cut.back().parameter);
    for (const std::string& name : names_) {
      if (name == cut.front().size || name == cut.back().size) continue;
      std::vector<Tiling::Axis> batched = cut;
      batched.push_back({name});
      Try(batched, profile, rough_cores_);
    }
    std::vector<double> every_count;
    for (int cores = 1; cores <= kMostCores; ++cores) every_count.push_back(cores);
    Try(best_.axes, profile, every_count);
  }

  Profile ProfileOf(size_t first, size_t second) const {
    std::vector<std::pair<size_t, ResultTable::Id>> leaders;
    std::vector<FixedEffects::Cell> cells;
    std::map<std::pair<uint32_t, uint32_t>, size_t> groups;
    for (size_t i = 0; i < clues_.cases.size(); ++i) {
      const ResultTable::Case& one = table_.cases()[clues_.cases[i]];
      std::set<size_t> met;
      for (const ResultTable::Result& result : one.results) {
        const double fraction = one.FractionOf(result);
        if (fraction < kLeastFraction || met.size() == kMostCellsOfCase) break;
        const Point& point = table_.points()[result.configuration];
        const size_t group =
            groups.try_emplace({point[first], point[second]}, groups.size()).first->second;
        if (!met.insert(group).second) continue;
        const double explained =
            clues_.explained ? clues_.explained(clues_.cases[i], result.configuration) : 0;
        leaders.emplace_back(i, result.configuration);
        cells.push_back({i, group, fraction * fraction, -std::log(fraction) - explained});
      }
    }
    return {std::move(leaders), FixedEffects(std::move(cells))};
  }

  double EvidenceOfNames(const std::vector<Tiling::Axis>& axes) const {
    // An axis that is not cut is one more thing to get right by chance.
    double evidence = 0;
    for (const Tiling::Axis& axis : axes) {
      if (!axis.parameter) {
        evidence -= kLeastEvidence;
      } else if (absl::EndsWithIgnoreCase(table_.parameters()[*axis.parameter].name, axis.size)) {
        evidence += kEvidenceOfName;
      }
    }
    return evidence;
  }

  void Try(std::vector<Tiling::Axis> axes, const Profile& profile,
           const std::vector<double>& core_counts) {
    Tiling tiling{.axes = std::move(axes)};
    std::vector<Tiling::Load> loads;
    loads.reserve(profile.leaders.size());
    for (const auto& [place, id] : profile.leaders)
      loads.push_back(tiling.LoadOf(sizes_[place], table_, id));
    const double of_names = EvidenceOfNames(tiling.axes);
    std::vector<double> wastes(loads.size());
    for (const double cores : core_counts) {
      for (size_t i = 0; i < loads.size(); ++i)
        wastes[i] = loads[i].waste + IdleWaste(loads[i].tiles, cores);
      const FixedEffects::Slope slope =
          profile.effects.Fit(wastes, clues_.explained ? 0 : kUsualShare);
      const bool is_described = std::ranges::count(clues_.core_counts, cores) > 0;
      const double evidence =
          slope.evidence + of_names +
          (is_described && slope.evidence + of_names > 0 ? kEvidenceOfCores : 0);
      if (evidence <= best_evidence_) continue;
      best_evidence_ = evidence;
      best_ = {tiling.axes, cores, slope.value};
    }
  }

  const ResultTable& table_;
  const TilingClues& clues_;
  std::vector<CaseSizes> sizes_;
  std::vector<std::string> names_;
  std::vector<double> rough_cores_{kRoughCores.begin(), kRoughCores.end()};
  Tiling best_;
  double best_evidence_ = kLeastEvidence;
};

}  // namespace

CaseSizes SizesOf(const Values& case_values) {
  CaseSizes sizes;
  for (const auto& [name, value] : case_values) {
    if (const auto* number = std::get_if<int64_t>(&value))
      sizes[name] = static_cast<double>(*number);
    const auto* list = std::get_if<IntList>(&value);
    for (size_t i = 0; list != nullptr && i < list->size(); ++i) {
      sizes[fmt::format("{}[{}]", name, i)] = static_cast<double>((*list)[i]);
    }
  }
  std::erase_if(sizes, [](const auto& entry) { return entry.second <= 0; });
  return sizes;
}

Tiling::Load Tiling::LoadOf(const CaseSizes& sizes, const ResultTable& table,
                            ResultTable::Id id) const {
  double tiles = 1;
  double padding = 1;
  for (const Axis& axis : axes) {
    const auto size = sizes.find(axis.size);
    if (size == sizes.end()) continue;
    const size_t p = axis.parameter.value_or(0);
    const double tile =
        axis.parameter ? *AsNumber(table.parameters()[p].values[table.points()[id][p]]) : 1;
    const double count = std::ceil(size->second / tile);
    tiles *= count;
    padding *= count * tile / size->second;
  }
  return {tiles, std::log(padding) + IdleWaste(tiles, cores)};
}

Tiling FindTiling(const ResultTable& table, const TilingClues& clues) {
  return clues.cases.empty() ? Tiling() : TilingSearch(table, clues).Run();
}

}  // namespace tuner
