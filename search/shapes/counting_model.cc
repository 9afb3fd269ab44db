#include "search/shapes/counting_model.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <map>

#include "search/models/cases.h"
#include "search/shapes/fixed_effects.h"

namespace tuner {
namespace {

using Id = ResultTable::Id;

// The covariance's scales: doublings of the sizes, doublings of the count of tiles, and log time.
constexpr double kCaseScale = 10;
constexpr double kTilesScale = 6;
constexpr double kGapScale = 0.33;
// With this many tiles for each core, more make no difference.
constexpr double kPlentyOfWaves = 16;
// Variances: of what a configuration does on every case, beside 1 for what changes; and of noise.
constexpr double kLasting = 0.3;
constexpr double kNoise = 0.05;
// Of a case's level, times its count of results: the best of a few may be far from the true best.
constexpr double kUnsureBest = 1;
// In log time: the rest of a configuration that nothing is known of, the most that a rest counts,
// and the margin for each unit of deviation that is left.
constexpr double kUnknownRest = 0.3;
constexpr double kWorstRest = 0.9;
constexpr double kMargin = 0.15;
// Where a configuration did not run, so many like it stand in, from among so many of the fastest.
constexpr size_t kStandIns = 3;
constexpr size_t kMostScanned = 600;
constexpr size_t kLeaders = 20;
constexpr double kNearlyBest = 0.9;
constexpr double kUsualEstimateShare = 0.7;
// In a screening: the squared distance within which all cases weigh alike, and what the unknown
// rest weighs beside the nearest case.
constexpr double kNearEnough = 0.25;
constexpr double kWeightOfUnknown = 0.1;
// The test of a tiling: its cases, and the candidates for each.
constexpr size_t kMostTested = 10;
constexpr size_t kMostTestedOfCase = 40;

std::vector<size_t> SpreadSample(const ResultTable& table) {
  const size_t count = table.cases().size();
  std::vector<size_t> sample(std::min(count, kMostNeighbours));
  for (size_t i = 0; i < sample.size(); ++i) sample[i] = i * count / sample.size();
  return sample;
}

std::span<const ResultTable::Result> Fastest(const ResultTable::Case& one, size_t most) {
  return std::span(one.results).first(std::min(one.results.size(), most));
}

}  // namespace

bool IsSwept(const ResultTable& table) {
  size_t results = 0;
  for (const ResultTable::Case& one : table.cases()) results += one.results.size();
  return 2 * results >= table.cases().size() * table.points().size();
}

struct CountingModel::Neighbourhood {
  // Their places, nearest first.
  std::vector<size_t> members;
  // Between the members and, last, the asked case: squared, and scaled for the covariance.
  Eigen::MatrixXd distances;
  bool holds_asked = false;
};

CountingModel::CountingModel(const ResultTable& table, ShapeHints hints)
    : table_(table),
      hints_(std::move(hints)),
      sample_(SpreadSample(table)),
      distance_(table, sample_),
      log_estimates_(table.cases().size()),
      known_(table.cases().size()),
      own_rests_(table.cases().size()) {
  TilingClues clues{sample_, hints_.core_counts};
  if (hints_.log_estimate) {
    FitEstimate();
    clues.explained = [this](size_t place, Id id) {
      return estimate_share_ * LogEstimate(place, id);
    };
  }
  if (!IsSwept(table)) return;
  tiling_ = FindTiling(table, clues);
  TestTiling();
}

double CountingModel::LogEstimate(size_t place, Id id) {
  if (!hints_.log_estimate) return 0;
  const auto [known, is_new] = log_estimates_[place].try_emplace(id);
  if (is_new) {
    known->second =
        hints_.log_estimate(table_.cases()[place].values, table_.ConfigurationOf(id)).value_or(0);
  }
  return known->second;
}

// On each case's leaders, wherever they ran.
void CountingModel::FitEstimate() {
  std::map<Id, size_t> groups;
  for (const size_t place : sample_) {
    for (const auto& result : Fastest(table_.cases()[place], kLeaders))
      groups.try_emplace(result.configuration, groups.size());
  }
  std::vector<FixedEffects::Cell> cells;
  std::vector<double> estimates;
  for (size_t i = 0; i < sample_.size(); ++i) {
    const ResultTable::Case& one = table_.cases()[sample_[i]];
    for (const auto& [id, group] : groups) {
      const ResultTable::Result* result = one.Find(id);
      if (result == nullptr || result->time_us == 0) continue;
      cells.push_back({i, group, std::pow(one.FractionOf(*result), 2), std::log(result->time_us)});
      estimates.push_back(LogEstimate(sample_[i], id));
    }
  }
  estimate_share_ =
      FixedEffects(std::move(cells)).Fit(std::move(estimates), kUsualEstimateShare).value;
}

CountingModel::Count CountingModel::CountOf(const CaseSizes& sizes, Id id,
                                            double log_estimate) const {
  const Tiling::Load load = tiling_.LoadOf(sizes, table_, id);
  return {estimate_share_ * log_estimate + tiling_.share * load.waste,
          std::log2(std::min(load.tiles, kPlentyOfWaves * tiling_.cores))};
}

const CountingModel::Known& CountingModel::KnownOf(size_t place) {
  std::optional<Known>& known = known_[place];
  if (known) return *known;
  const ResultTable::Case& one = table_.cases()[place];
  known = {SizesOf(one.values)};
  double count = 0;
  for (const auto& result : Fastest(one, kLeaders)) {
    if (one.FractionOf(result) < kNearlyBest) break;
    const double counted =
        CountOf(known->sizes, result.configuration, LogEstimate(place, result.configuration))
            .log_time;
    known->level += (counted - known->level) / ++count;
  }
  return *known;
}

CountingModel::NearbyResult CountingModel::Nearby(size_t neighbour, size_t place,
                                                  const ResultTable::Result& result) {
  const auto& [sizes, level] = KnownOf(place);
  const Count count =
      CountOf(sizes, result.configuration, LogEstimate(place, result.configuration));
  const double rest =
      -std::log(table_.cases()[place].FractionOf(result)) - (count.log_time - level);
  return {neighbour, result.configuration, count.log_tiles, std::min(rest, kWorstRest)};
}

float CountingModel::OwnRest(size_t place, Id id) {
  own_rests_[place].resize(table_.points().size(), INFINITY);
  float& rest = own_rests_[place][id];
  if (std::isinf(rest)) {
    const ResultTable::Result* result = table_.cases()[place].Find(id);
    rest = result != nullptr ? static_cast<float>(Nearby(0, place, *result).rest) : NAN;
  }
  return rest;
}

std::vector<std::pair<double, size_t>> CountingModel::NearestCases(const Values& case_values,
                                                                   bool as_if_untuned) const {
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t place = 0; place < table_.cases().size(); ++place) {
    const ResultTable::Case& one = table_.cases()[place];
    if (!AreComparable(case_values, one.values) || (as_if_untuned && case_values == one.values))
      continue;
    ranked.emplace_back(CaseRemoteness(case_values, one.values), place);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), kMostNeighbours));
  return ranked;
}

CountingModel::Neighbourhood CountingModel::NeighbourhoodOf(const Values& case_values,
                                                            bool as_if_untuned) const {
  const std::vector<std::pair<double, size_t>> ranked = NearestCases(case_values, as_if_untuned);
  Neighbourhood near{.holds_asked = !ranked.empty() && ranked.front().first == 0};
  std::vector<const Values*> all;
  for (const auto& [distance, place] : ranked) {
    near.members.push_back(place);
    all.push_back(&table_.cases()[place].values);
  }
  all.push_back(&case_values);
  const auto size = static_cast<Eigen::Index>(all.size());
  near.distances = Eigen::MatrixXd::NullaryExpr(size, size, [&](Eigen::Index a, Eigen::Index b) {
    return std::pow(CaseRemoteness(*all[a], *all[b]) / kCaseScale, 2);
  });
  return near;
}

std::vector<const ResultTable::Result*> CountingModel::MostAlike(const ResultTable::Case& one,
                                                                 Id id) const {
  if (const ResultTable::Result* own = one.Find(id)) return {own};
  std::vector<std::pair<double, const ResultTable::Result*>> ranked;
  ranked.reserve(kMostScanned);
  for (const auto& result : Fastest(one, kMostScanned))
    ranked.emplace_back(distance_.Gap(id, result.configuration), &result);
  std::vector<const ResultTable::Result*> alike(std::min(ranked.size(), kStandIns));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(alike));
  for (size_t i = 0; i < alike.size(); ++i) alike[i] = ranked[i].second;
  return alike;
}

double CountingModel::RestOf(const Neighbourhood& near, Id id, double log_tiles) {
  std::vector<NearbyResult> nearby;
  for (size_t i = 0; i < near.members.size(); ++i) {
    for (const ResultTable::Result* result : MostAlike(table_.cases()[near.members[i]], id))
      nearby.push_back(Nearby(i, near.members[i], *result));
  }
  const auto covariance = [&](const NearbyResult& a, const NearbyResult& b) {
    const double apart = near.distances(static_cast<Eigen::Index>(a.neighbour),
                                        static_cast<Eigen::Index>(b.neighbour)) +
                         std::pow((a.log_tiles - b.log_tiles) / kTilesScale, 2);
    return std::exp(-distance_.Gap(a.configuration, b.configuration) / kGapScale) *
           (kLasting + std::exp(-std::sqrt(apart)));
  };
  const NearbyResult asked{near.members.size(), id, log_tiles};
  const auto size = std::ssize(nearby);
  Eigen::MatrixXd among = Eigen::MatrixXd::Zero(size, size);
  Eigen::VectorXd with_asked(size);
  Eigen::VectorXd rests(size);
  for (Eigen::Index a = 0; a < size; ++a) {
    const NearbyResult& one = nearby[a];
    const auto results =
        static_cast<double>(table_.cases()[near.members[one.neighbour]].results.size());
    for (Eigen::Index b = 0; b <= a; ++b) {
      among(a, b) = covariance(one, nearby[b]) +
                    (one.neighbour == nearby[b].neighbour ? kUnsureBest / results : 0);
    }
    among(a, a) += kNoise;
    with_asked[a] = covariance(one, asked);
    rests[a] = one.rest - kUnknownRest;
  }
  const Eigen::VectorXd weights = among.llt().solve(with_asked);
  const double variance = std::max(0.0, covariance(asked, asked) - weights.dot(with_asked));
  return kUnknownRest + weights.dot(rests) + kMargin * std::sqrt(variance);
}

std::vector<double> CountingModel::Predict(const Values& case_values,
                                           std::span<const Id> candidates) {
  return Predict(case_values, candidates, NeighbourhoodOf(case_values, false));
}

// Among what has run on the case, since only that can be scored.
double CountingModel::MeanFractionOfAnswers() {
  const size_t count = std::min(sample_.size(), kMostTested);
  double sum = 0;
  for (size_t i = 0; i < count; ++i) {
    const ResultTable::Case& one = table_.cases()[sample_[i * sample_.size() / count]];
    std::vector<Id> candidates;
    for (size_t rank = 0; rank < kMostScanned && candidates.size() < kMostTestedOfCase; ++rank) {
      for (const size_t place : sample_) {
        const ResultTable::Case& other = table_.cases()[place];
        if (&other == &one || rank >= other.results.size()) continue;
        const Id id = other.results[rank].configuration;
        const ResultTable::Result* own = one.Find(id);
        if (own != nullptr && own->time_us > 0 && std::ranges::count(candidates, id) == 0)
          candidates.push_back(id);
      }
    }
    const Neighbourhood near = NeighbourhoodOf(one.values, true);
    if (candidates.empty() || near.members.empty()) continue;
    const std::vector<double> fractions = Predict(one.values, candidates, near);
    sum += one.FractionOf(
        *one.Find(candidates[std::ranges::max_element(fractions) - fractions.begin()]));
  }
  return sum / static_cast<double>(count);
}

// Some tiling always explains a little of the times, and a wrong one does much harm.
void CountingModel::TestTiling() {
  if (tiling_.axes.empty() || sample_.size() < 3) return;
  const double with_tiling = MeanFractionOfAnswers();
  Tiling tiling = std::exchange(tiling_, {});
  std::ranges::fill(known_, std::nullopt);
  if (with_tiling >= MeanFractionOfAnswers()) tiling_ = std::move(tiling);
  std::ranges::fill(known_, std::nullopt);
}

std::vector<CountingModel::Count> CountingModel::CountsOf(const Values& case_values,
                                                          std::span<const Id> candidates) const {
  const CaseSizes sizes = SizesOf(case_values);
  std::vector<Count> counts;
  for (const Id id : candidates) {
    const std::optional<double> estimate =
        hints_.log_estimate ? hints_.log_estimate(case_values, table_.ConfigurationOf(id)) : 0;
    // Where the formula has no value, the configuration is out of its depth.
    counts.push_back(estimate ? CountOf(sizes, id, *estimate) : Count{HUGE_VAL});
  }
  return counts;
}

std::vector<double> CountingModel::Screen(const Values& case_values,
                                          std::span<const Id> candidates) {
  std::vector<double> weights(candidates.size(), kWeightOfUnknown);
  std::vector<double> sums(candidates.size(), kWeightOfUnknown * kUnknownRest);
  const std::vector<std::pair<double, size_t>> nearest = NearestCases(case_values, false);
  for (const auto& [distance, place] : nearest) {
    const double weight =
        (kNearEnough + std::pow(nearest.front().first, 2)) / (kNearEnough + distance * distance);
    for (size_t i = 0; i < candidates.size(); ++i) {
      const float rest = OwnRest(place, candidates[i]);
      if (std::isnan(rest)) continue;
      weights[i] += weight;
      sums[i] += weight * rest;
    }
  }
  std::vector<double> scores;
  scores.reserve(candidates.size());
  for (size_t i = 0; const Count& count : CountsOf(case_values, candidates)) {
    scores.push_back(-count.log_time - sums[i] / weights[i]);
    ++i;
  }
  return scores;
}

std::vector<double> CountingModel::Predict(const Values& case_values,
                                           std::span<const Id> candidates,
                                           const Neighbourhood& near) {
  const std::vector<Count> counts = CountsOf(case_values, candidates);
  std::vector<double> fractions(candidates.size());
  if (counts.empty()) return fractions;
  const double level = near.holds_asked ? KnownOf(near.members.front()).level
                                        : std::ranges::min(counts, {}, &Count::log_time).log_time;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (std::isinf(counts[i].log_time)) continue;
    fractions[i] =
        std::exp(level - counts[i].log_time - RestOf(near, candidates[i], counts[i].log_tiles));
  }
  return fractions;
}

}  // namespace tuner
