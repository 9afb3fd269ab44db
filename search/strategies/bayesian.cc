#include "search/strategies/bayesian.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_set>

#include "search/models/encoder.h"
#include "search/models/gaussian_process.h"
#include "search/space/nearby.h"
#include "search/strategies/ledger.h"

namespace tuner {
namespace {

using Kind = Observation::Kind;

constexpr size_t kStarts = 5;
// The model is built again when the trials have grown by this share.
constexpr double kGrowth = 0.17;
// The most trials in the model, and in the fit of its hyperparameters.
constexpr size_t kMaxRows = 256;
constexpr size_t kMaxFitRows = 128;
// A space up to this size is scored whole. A larger one gives a sample, and neighbours.
constexpr size_t kMaxListed = 20000;
constexpr size_t kSampled = 3000;
constexpr size_t kLeaders = 5;
constexpr int kClimbs = 8;
constexpr double kStretch = 0.5;

// For a normal variable that lies `gain` above the best, on average.
double ExpectedImprovement(double gain, double deviation) {
  const double z = gain / deviation;
  return gain * std::erfc(-z / std::numbers::sqrt2) / 2 +
         deviation * std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
}

// An upper bound on it that needs no exponential, from the bound on Mills' ratio.
float ImprovementBound(float gain, float deviation) {
  if (gain > 0) return gain + 0.4F * deviation;
  const float half = gain * gain / (2 * deviation * deviation);
  return 0.4F * deviation / ((1 + 2 * half) * (1 + half * (1 + half * (0.5F + half / 6))));
}

class Bayesian : public LedgerStrategy {
 public:
  Bayesian(std::shared_ptr<const Space> space, const StrategyOptions& options)
      : LedgerStrategy(std::move(space), options.seed) {}

 private:
  std::optional<Proposal> Choose() override {
    const std::vector<Ledger::Entry>& entries = ledger().entries();
    const size_t timed = std::ranges::count_if(entries, [](auto& e) { return e.Is(Kind::kTimed); });
    if (entries.size() < kStarts || timed < 2) return ProposalOf(ledger().DrawUntaken(random()));

    const std::vector<std::optional<double>> targets = Targets();
    const size_t observed = std::ranges::count_if(targets, [](auto& t) { return t.has_value(); });
    if (!posterior_ || observed >= rebuild_at_ ||
        rows_.size() + entries.size() - entries_seen_ > capacity_) {
      Rebuild(targets);
      rebuild_at_ = observed + 1 + static_cast<size_t>(kGrowth * std::min(observed, kMaxRows));
    } else {
      Extend(targets);
    }
    if (auto point = MostPromising()) return ProposalOf(std::move(point));
    return ProposalOf(ledger().DrawUntaken(random()));
  }

  // For each entry of the ledger, a standardised score that is higher the faster it ran. It
  // stretches the fast end and flattens the slow one, where differences do not matter.
  std::vector<std::optional<double>> Targets() const {
    std::vector<double> logs;
    for (const Ledger::Entry& entry : ledger().entries()) {
      if (entry.Is(Kind::kTimed) || entry.Is(Kind::kLowerBound)) {
        logs.push_back(std::log(entry.observation->time_us));
      }
    }
    std::ranges::sort(logs);
    const double median = logs[logs.size() / 2];
    const double width = std::max(median - logs[0], 1e-3);
    std::vector<std::optional<double>> targets;
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (const Ledger::Entry& entry : ledger().entries()) {
      targets.emplace_back();
      if (!entry.observation || entry.Is(Kind::kUnknown)) continue;
      double log = entry.Is(Kind::kFailed) ? median : std::log(entry.observation->time_us);
      if (entry.Is(Kind::kLowerBound)) log = std::max(log, median);
      const double score = std::exp(-kStretch * (log - logs[0]) / width);
      targets.back() = score;
      ++count;
      sum += score;
      squares += score * score;
    }
    const double mean = sum / count;
    const double deviation = std::sqrt(std::max(squares / count - mean * mean, 1e-6));
    for (std::optional<double>& target : targets) {
      if (target) target = (*target - mean) / deviation;
    }
    return targets;
  }

  // At most `limit` of `ranked`: its first half of that many, and an even spread of the rest.
  static std::vector<size_t> Thinned(const std::vector<size_t>& ranked, size_t limit) {
    if (ranked.size() <= limit) return ranked;
    const size_t half = limit / 2;
    std::vector<size_t> kept(ranked.begin(), ranked.begin() + half);
    for (size_t i = 0; i < half; ++i)
      kept.push_back(ranked[half + i * (ranked.size() - half) / half]);
    return kept;
  }

  FeatureRows Describe(std::span<const Point> points) const {
    FeatureRows rows;
    rows.reserve(points.size() * encoder_->features().size());
    for (const Point& point : points) encoder_->Append(point, rows);
    return rows;
  }

  std::vector<Point> PointsOf(const std::vector<size_t>& entries) const {
    std::vector<Point> points;
    points.reserve(entries.size());
    for (const size_t entry : entries) points.push_back(ledger().entries()[entry].point);
    return points;
  }

  void Rebuild(const std::vector<std::optional<double>>& targets) {
    const std::vector<Ledger::Entry>& entries = ledger().entries();
    if (!encoder_) {
      encoder_.emplace(space().parameters());
      kernel_.emplace(encoder_->features());
      if (auto all = space().List(kMaxListed)) {
        listed_ = true;
        Admit(*std::move(all));
      }
    }
    std::vector<size_t> ranked;
    std::vector<size_t> pending;
    for (size_t i = 0; i < entries.size(); ++i) {
      if (targets[i]) ranked.push_back(i);
      if (!entries[i].observation && pending.size() < kMaxRows / 2) pending.push_back(i);
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](size_t i) { return *targets[i]; });

    const std::vector<size_t> fitted = Thinned(ranked, kMaxFitRows);
    std::vector<double> values;
    values.reserve(fitted.size());
    for (const size_t i : fitted) values.push_back(*targets[i]);
    kernel_ = FitKernel(encoder_->features(), *kernel_, Describe(PointsOf(fitted)), values);

    rows_ = Thinned(ranked, kMaxRows);
    rows_.insert(rows_.end(), pending.begin(), pending.end());
    entries_seen_ = entries.size();
    capacity_ = rows_.size() + rows_.size() / 4 + 16;
    posterior_.emplace(*kernel_, Describe(PointsOf(rows_)), capacity_);
    Extend(targets);
    if (!listed_) {
      candidates_.clear();
      admitted_.clear();
      Admit(space().SampleMany(kSampled, random()));
      for (size_t i = 0; i < std::min(kLeaders, ranked.size()); ++i) {
        Admit(Neighbours(space(), entries[ranked[i]].point));
      }
    }
    posterior_->AddCandidates(Describe(candidates_));
  }

  void Extend(const std::vector<std::optional<double>>& targets) {
    for (; entries_seen_ < targets.size(); ++entries_seen_) {
      rows_.push_back(entries_seen_);
      posterior_->AddRow(Describe({&ledger().entries()[entries_seen_].point, 1}));
    }
    std::vector<std::optional<double>> by_row;
    by_row.reserve(rows_.size());
    for (const size_t entry : rows_) by_row.push_back(targets[entry]);
    posterior_->SetTargets(by_row);
    best_ = std::ranges::max(posterior_->fitted());
  }

  // Makes candidates of the points that are not yet, and returns those.
  std::span<const Point> Admit(std::vector<Point> points) {
    const size_t before = candidates_.size();
    for (Point& point : points) {
      if (listed_ || admitted_.insert(point).second) candidates_.push_back(std::move(point));
    }
    return std::span(candidates_).subspan(before);
  }

  std::optional<Point> MostPromising() {
    std::optional<size_t> chosen;
    double highest = -1;
    size_t next = 0;
    for (int climb = 0; climb <= kClimbs && next < candidates_.size(); ++climb) {
      const std::vector<float>& means = posterior_->means();
      const std::vector<float>& variances = posterior_->variances();
      for (; next < candidates_.size(); ++next) {
        const float gain = means[next] - static_cast<float>(best_);
        const float deviation = std::sqrt(std::max(variances[next], 1e-6F));
        if (ImprovementBound(gain, deviation) <= highest) continue;
        const double worth = ExpectedImprovement(gain, deviation);
        if (worth <= highest || ledger().Find(candidates_[next]) != nullptr) continue;
        highest = worth;
        chosen = next;
      }
      if (listed_ || !chosen) break;
      posterior_->AddCandidates(Describe(Admit(Neighbours(space(), candidates_[*chosen]))));
    }
    if (!chosen) return std::nullopt;
    return candidates_[*chosen];
  }

  std::optional<Encoder> encoder_;
  std::optional<Kernel> kernel_;
  std::optional<Posterior> posterior_;
  // The ledger's entry for each of the posterior's rows.
  std::vector<size_t> rows_;
  size_t capacity_ = 0;
  size_t entries_seen_ = 0;
  size_t rebuild_at_ = 0;
  double best_ = 0;
  // Whether the candidates are the whole space.
  bool listed_ = false;
  std::vector<Point> candidates_;
  std::unordered_set<Point, PointHash> admitted_;
};

}  // namespace

std::unique_ptr<Strategy> MakeBayesian(std::shared_ptr<const Space> space,
                                       const StrategyOptions& options) {
  return std::make_unique<Bayesian>(std::move(space), options);
}

}  // namespace tuner
