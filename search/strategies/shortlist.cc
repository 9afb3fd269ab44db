#include "search/strategies/shortlist.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "search/space/nearby.h"

namespace tuner {
namespace {

// Points that a scan scores, and that are kept: for all cases together, and the least for each.
constexpr size_t kScannedInAll = 20000;
constexpr size_t kLeastScanned = 384;
constexpr size_t kKeptInAll = 1000;
constexpr size_t kLeastKept = 96;
// A space that is too large to score whole gives a sample.
constexpr size_t kMostSampled = 3000;
constexpr size_t kOwnLeaders = 3;
constexpr size_t kClimbs = 8;
constexpr size_t kVariantsOfBuild = 4;

// Untaken points of one case, each once, with their gains.
class Pool {
 public:
  Pool(const Ledger& ledger, WorkloadModel::Forecast& forecast)
      : ledger_(ledger), forecast_(forecast) {}

  void Add(Point point) {
    if (ledger_.Find(point) == nullptr && met_.insert(PointHash()(point)).second)
      points_.push_back(std::move(point));
  }
  void AddAll(std::vector<Point> points) {
    for (Point& point : points) Add(std::move(point));
  }
  void AddIfLegal(const Point& point) {
    if (!met_.contains(PointHash()(point)) && ledger_.space().IsLegal(point)) Add(point);
  }

  // Scores what is new, and climbs on through the neighbours of the most promising point.
  void Score() {
    for (size_t climb = 0; gains_.size() < points_.size(); ++climb) {
      const std::vector<float> more = forecast_.Gains(std::span(points_).subspan(gains_.size()));
      gains_.insert(gains_.end(), more.begin(), more.end());
      const Point& top = points_[std::ranges::max_element(gains_) - gains_.begin()];
      if (climb < kClimbs) AddAll(Neighbours(ledger_.space(), top));
    }
  }

  bool empty() const { return points_.empty(); }

  // Highest gain first.
  std::vector<Shortlist::Option> TakeOptions() {
    std::vector<Shortlist::Option> options;
    options.reserve(points_.size());
    for (size_t i = 0; i < points_.size(); ++i) {
      const size_t build = ledger_.space().BuildOf(points_[i]);
      options.push_back({std::move(points_[i]), build, gains_[i] > 0 ? gains_[i] : 0});
    }
    std::ranges::stable_sort(options, std::greater(), &Shortlist::Option::gain);
    return options;
  }

 private:
  const Ledger& ledger_;
  WorkloadModel::Forecast& forecast_;
  std::unordered_set<size_t> met_;
  std::vector<Point> points_;
  std::vector<float> gains_;
};

Point WithOtherRunTimeValues(Point point, const Space& space, Random& random) {
  for (size_t p = 0; p < point.size(); ++p) {
    const Parameter& parameter = space.parameters()[p];
    if (parameter.run_time) point[p] = RandomIndex(parameter.values.size(), random);
  }
  return point;
}

}  // namespace

Shortlist::Shortlist(size_t cases)
    : most_scanned_(std::max(kScannedInAll / cases, kLeastScanned)),
      most_kept_(std::max(kKeptInAll / cases, kLeastKept)) {}

void Shortlist::Look(Ledger& ledger, WorkloadModel::Forecast forecast, const Costs& costs,
                     Random& random) {
  const Space& space = ledger.space();
  Pool pool(ledger, forecast);
  for (Option& option : options_) pool.Add(std::move(option.point));
  if (std::exchange(generation_, forecast.generation()) != forecast.generation() || pool.empty()) {
    std::optional<std::vector<Point>> all = space.List(most_scanned_);
    // Ties must not always go to the same corner of the space.
    if (all) std::ranges::shuffle(*all, random);
    pool.AddAll(all ? *std::move(all)
                    : space.SampleMany(std::min(most_scanned_, kMostSampled), random));
    builds_seen_ = 0;
  }
  for (const Point& leader : forecast.leaders()) pool.AddIfLegal(leader);
  std::unordered_set<Point, PointHash> beside_best;
  for (const Ledger::Entry* leader : ledger.Ranked() | std::views::take(kOwnLeaders)) {
    std::vector<Point> neighbours = Neighbours(space, leader->point);
    if (leader == ledger.Best()) beside_best.insert(neighbours.begin(), neighbours.end());
    pool.AddAll(std::move(neighbours));
  }
  const std::vector<Point>& made = costs.made();
  builds_seen_ = std::max(builds_seen_, made.size() - std::min(made.size(), most_kept_));
  for (; builds_seen_ < made.size(); ++builds_seen_) {
    pool.AddIfLegal(made[builds_seen_]);
    for (size_t i = 1; i < kVariantsOfBuild; ++i) {
      pool.AddIfLegal(WithOtherRunTimeValues(made[builds_seen_], space, random));
    }
  }
  if (pool.empty()) {
    if (std::optional<Point> point = ledger.DrawUntaken(random)) pool.Add(*std::move(point));
  }
  pool.Score();

  options_.clear();
  size_t built = 0;
  for (Option& option : pool.TakeOptions()) {
    // What is built may be worth its seconds with a far lower gain.
    const bool spared = costs.IsMade(option.build) && built++ < kLeastKept / 2;
    option.beside_best = beside_best.contains(option.point);
    if (spared || option.beside_best || options_.size() < most_kept_)
      options_.push_back(std::move(option));
  }
  offered_ = options_.size();
}

bool Shortlist::NarrowToNeighbours() {
  const size_t count =
      std::ranges::stable_partition(options_, &Option::beside_best).begin() - options_.begin();
  if (count > 0) offered_ = count;
  return count > 0;
}

}  // namespace tuner
