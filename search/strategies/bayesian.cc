#include "search/strategies/bayesian.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <unordered_set>

#include "search/models/failure_model.h"
#include "search/models/guide.h"
#include "search/models/thinning.h"
#include "search/space/nearby.h"
#include "search/strategies/ledger.h"
#include "search/strategies/scores.h"

namespace tuner {
namespace {

using Kind = Observation::Kind;

// Trials before the model takes over, and the draws that each is the best of.
constexpr size_t kStarts = 6;
constexpr size_t kStartDraws = 6;
constexpr size_t kGuidedDraws = 50;
// Guidance with more confidence than this chooses the starts.
constexpr double kConfident = 0.5;
// With history, the first trials cover its sources, for as long as that promises this much.
constexpr double kLeastCover = 0.005;
// The share of a belief that is taken on trust, and the trials after which that is halved.
constexpr double kTrust = 0.6;
constexpr double kGuidedTrials = 25;
// The model is built again when the trials have grown by this share.
constexpr double kGrowth = 0.17;
// The most trials in the model, and in the fit of its hyperparameters.
constexpr size_t kMaxRows = 256;
constexpr size_t kMaxFitRows = 128;
// A space up to this size is scored whole. A larger one gives a sample, the neighbours of its
// leaders, and a climb through the neighbours of the most promising candidate.
constexpr size_t kMaxListed = 20000;
constexpr size_t kSampled = 3000;
constexpr size_t kLeaders = 5;
constexpr size_t kClimbs = 8;
// A failure is foreseen if the failure model gives it less than this chance of running.
constexpr double kForeseen = 0.5;
// How much more a candidate is worth if it needs no build.
constexpr double kBuiltBonus = 1.25;
// Each size that is not a power of two makes a candidate worth e to the minus this, which is halved
// after so many trials.
constexpr double kOddPenalty = 0.5;
constexpr double kOddTrials = 60;

// From 1 toward 0, and a half after `half` trials.
double Fading(size_t trials, double half) {
  return 1 / (1 + std::pow(static_cast<double>(trials) / half, 2));
}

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
  Bayesian(std::shared_ptr<const Space> searched, const StrategyOptions& options)
      : LedgerStrategy(std::move(searched), options.seed),
        guide_(space(), options.estimate),
        failures_(guide_.encoder().features()) {}

  void Learn(const Source& source, const Values& configuration,
             const Observation& observation) override {
    guide_.history().Learn(source, configuration, observation);
  }

  void NoteBuilt(const Values& configuration) override {
    Point build;
    for (const Parameter& parameter : space().parameters()) {
      const Value* value = configuration.Find(parameter.name);
      const auto index = value != nullptr ? parameter.IndexOf(*value) : std::nullopt;
      if (!index && !parameter.run_time) return;
      build.push_back(index.value_or(0));
    }
    built_.insert(BuildOf(std::move(build)));
  }

 private:
  const std::vector<Ledger::Entry>& entries() const { return ledger().entries(); }

  std::optional<Proposal> Choose() override {
    std::optional<Point> point = Opening();
    if (!point) point = Modelled();
    if (!point) point = ledger().DrawUntaken(random());
    return ProposalOf(std::move(point));
  }

  // The point with its run-time parameters at their first values.
  Point BuildOf(Point point) const {
    for (size_t p = 0; p < point.size(); ++p) {
      if (space().parameters()[p].run_time) point[p] = 0;
    }
    return point;
  }

  std::vector<Point> PointsOf(const std::vector<size_t>& places) const {
    std::vector<Point> points;
    points.reserve(places.size());
    for (const size_t place : places) points.push_back(entries()[place].point);
    return points;
  }

  // The entries that were timed, fastest first.
  std::vector<size_t> Timed() const {
    std::vector<size_t> timed;
    for (size_t i = 0; i < entries().size(); ++i) {
      if (entries()[i].Is(Kind::kTimed)) timed.push_back(i);
    }
    std::ranges::stable_sort(timed, {},
                             [&](size_t i) { return entries()[i].observation->time_us; });
    return timed;
  }

  // Makes candidates of the points that are not yet, and returns those.
  std::span<const Point> Admit(std::vector<Point> points) {
    const size_t before = candidates_.size();
    for (Point& point : points) {
      if (admitted_.insert(point).second) candidates_.push_back(std::move(point));
    }
    return std::span(candidates_).subspan(before);
  }

  // Brings the guide, the candidates and their description up to date, which ends the posterior.
  void RefreshCandidates() {
    posterior_.reset();
    const bool first = candidates_.empty();
    if (auto all = first ? space().List(kMaxListed) : std::nullopt) {
      listed_ = true;
      candidates_ = *std::move(all);
      // Ties must not always go to the same corner of the space.
      std::ranges::shuffle(candidates_, random());
    }
    const std::vector<Point> timed = PointsOf(Thinned(Timed(), kMaxFitRows));
    if (!listed_) {
      candidates_.clear();
      admitted_.clear();
      Admit(space().SampleMany(kSampled, random()));
      for (size_t i = 0; i < std::min(kLeaders, timed.size()); ++i) {
        Admit(Neighbours(space(), timed[i]));
      }
    }
    std::vector<double> logs;
    logs.reserve(timed.size());
    for (const Point& point : timed)
      logs.push_back(std::log(ledger().Find(point)->observation->time_us));
    const bool changed = guide_.Refresh(timed, logs, candidates_);
    if (!listed_) {
      std::vector<Point> known = guide_.history().Leaders();
      std::sample(built_.begin(), built_.end(), std::back_inserter(known), kSampled / 8, random());
      std::erase_if(known, [&](const Point& point) { return !space().IsLegal(point); });
      Admit(std::move(known));
    }
    if (first || changed || !listed_) described_ = guide_.Describe(candidates_);
  }

  // A trial from before the model takes over, or nothing once it can.
  std::optional<Point> Opening() {
    const auto timed = std::ranges::count_if(entries(), [](auto& e) { return e.Is(Kind::kTimed); });
    if (timed >= 2 && (entries().size() >= kStarts || guide_.history().confidence() > kConfident)) {
      return std::nullopt;
    }
    RefreshCandidates();
    if (auto point = Covering()) return point;
    return Start();
  }

  // The candidate that adds most to the best of the trials so far, by the sources' predictions.
  std::optional<Point> Covering() {
    std::vector<Point> standing;
    for (const Ledger::Entry& entry : entries()) {
      if (!entry.observation || entry.Is(Kind::kTimed)) standing.push_back(entry.point);
    }
    // Where history's choices keep failing, it is not about this space.
    if (described_.predictions.empty() || entries().size() > standing.size() + 2)
      return std::nullopt;
    const Description tried = guide_.Describe(standing);
    std::vector<float> gains(candidates_.size());
    for (size_t s = 0; s < tried.predictions.size(); ++s) {
      const auto& [weight, fractions] = described_.predictions[s];
      const float covered = standing.empty() ? 0 : std::ranges::max(tried.predictions[s].fractions);
      for (size_t c = 0; c < gains.size(); ++c)
        gains[c] += weight * std::max(fractions[c] - covered, 0.0F);
    }
    std::optional<size_t> chosen;
    for (size_t c = 0; c < gains.size(); ++c) {
      if (gains[c] <= (chosen ? gains[*chosen] : kLeastCover)) continue;
      if (ledger().Find(candidates_[c]) == nullptr) chosen = c;
    }
    return chosen ? std::optional(candidates_[*chosen]) : std::nullopt;
  }

  // The best of a few draws: believed to be fast, or else with sizes that are powers of two. A
  // build that another case has made, and this one has not tried, is as good as any draw.
  std::optional<Point> Start() {
    std::set<Point> untried_builds = built_;
    for (const Ledger::Entry& entry : entries()) untried_builds.erase(BuildOf(entry.point));
    std::vector<size_t> open;
    std::vector<size_t> ready;
    for (size_t c = 0; c < candidates_.size(); ++c) {
      if (ledger().Find(candidates_[c]) != nullptr) continue;
      open.push_back(c);
      if (!untried_builds.empty() && untried_builds.contains(BuildOf(candidates_[c])))
        ready.push_back(c);
    }
    if (open.empty()) return std::nullopt;
    // Where so little runs, the preferences may be what is wrong.
    if (entries().size() >= 3 * kStarts)
      return candidates_[open[RandomIndex(open.size(), random())]];
    const bool guided = guide_.confidence() > kConfident;
    const std::vector<size_t>& from = ready.empty() || guided ? open : ready;
    std::vector<size_t> drawn(guided ? kGuidedDraws : kStartDraws);
    for (size_t& c : drawn) c = from[RandomIndex(from.size(), random())];
    return candidates_[std::ranges::max(drawn, {}, [&](size_t c) {
      return described_.beliefs[c] - 0.1 * guide_.encoder().OddSizes(candidates_[c]);
    })];
  }

  // Fits the failure model, and says for each entry whether it is a failure that it accounts for.
  std::vector<bool> ForeseeFailures() {
    FeatureRows rows;
    std::vector<bool> failed;
    std::vector<size_t> places;
    for (size_t i = 0; i < entries().size(); ++i) {
      if (!entries()[i].observation || entries()[i].Is(Kind::kUnknown)) continue;
      guide_.encoder().Append(entries()[i].point, rows);
      failed.push_back(entries()[i].Is(Kind::kFailed));
      places.push_back(i);
    }
    std::vector<bool> foreseen(entries().size());
    any_failed_ = std::ranges::count(failed, true) > 0;
    if (!any_failed_) return foreseen;
    failures_.Fit(rows, failed);
    const size_t width = guide_.encoder().features().size();
    for (size_t r = 0; r < places.size(); ++r) {
      foreseen[places[r]] = failed[r] && failures_.ChanceOfRunning(&rows[r * width]) < kForeseen;
    }
    return foreseen;
  }

  std::optional<Point> Modelled() {
    const size_t observed =
        std::ranges::count_if(entries(), [](auto& e) { return e.observation.has_value(); });
    if (std::ranges::none_of(entries(), [](auto& e) { return e.Is(Kind::kTimed); }))
      return std::nullopt;
    const bool rebuild = !posterior_ || observed >= rebuild_at_ ||
                         rows_.size() + entries().size() - entries_seen_ > capacity_;
    if (rebuild) RefreshCandidates();
    const double guidance = guide_.confidence() * Fading(observed, kGuidedTrials);
    const Scores scores = Score(entries(), ForeseeFailures(), guidance);
    slope_ = kTrust * guidance * scores.span;
    if (rebuild) {
      Rebuild(scores);
      rebuild_at_ = observed + 1 + static_cast<size_t>(kGrowth * std::min(observed, kMaxRows));
    }
    Extend(scores);
    if (rebuild) posterior_->AddCandidates(described_.rows);
    odd_factor_ = std::exp(-kOddPenalty * Fading(observed, kOddTrials));
    return MostPromising();
  }

  // The process models what beliefs miss: each target less `slope_` times its belief, about the
  // mean.
  std::vector<std::optional<double>> Residuals(const Scores& scores,
                                               const std::vector<size_t>& places,
                                               const std::vector<float>& beliefs) const {
    std::vector<std::optional<double>> residuals(places.size());
    double sum = 0;
    double count = 0;
    for (size_t r = 0; r < places.size(); ++r) {
      residuals[r] = scores.targets[places[r]];
      sum += residuals[r] ? beliefs[r] : 0;
      count += residuals[r] ? 1 : 0;
    }
    for (size_t r = 0; r < places.size(); ++r) {
      if (residuals[r]) *residuals[r] -= slope_ * (beliefs[r] - sum / count);
    }
    return residuals;
  }

  void Rebuild(const Scores& scores) {
    std::vector<size_t> ranked;
    // Newest first, which puts the pending ones before old failures.
    std::vector<size_t> unscored;
    for (size_t i = entries().size(); i-- > 0;)
      (scores.targets[i] ? ranked : unscored).push_back(i);
    unscored.resize(std::min(unscored.size(), kMaxRows / 4));
    std::ranges::stable_sort(ranked, std::greater(), [&](size_t i) { return *scores.targets[i]; });

    const std::vector<size_t> fitted = Thinned(ranked, kMaxFitRows);
    const Description sample = guide_.Describe(PointsOf(fitted));
    std::vector<double> targets;
    targets.reserve(fitted.size());
    for (const auto& residual : Residuals(scores, fitted, sample.beliefs))
      targets.push_back(*residual);
    CovarianceFunction covariance_function = FitCovariance(guide_.Features(), sample.rows, targets);

    rows_ = Thinned(ranked, kMaxRows);
    rows_.insert(rows_.end(), unscored.begin(), unscored.end());
    entries_seen_ = entries().size();
    capacity_ = rows_.size() + rows_.size() / 4 + 16;
    Description rows = guide_.Describe(PointsOf(rows_));
    row_beliefs_ = std::move(rows.beliefs);
    posterior_.emplace(std::move(covariance_function), rows.rows, capacity_);
  }

  // Gives the posterior the trials that it lacks, and the present targets.
  void Extend(const Scores& scores) {
    for (; entries_seen_ < entries().size(); ++entries_seen_) {
      const Description row = guide_.Describe({&entries()[entries_seen_].point, 1});
      rows_.push_back(entries_seen_);
      row_beliefs_.push_back(row.beliefs[0]);
      posterior_->AddRow(row.rows);
    }
    const auto residuals = Residuals(scores, rows_, row_beliefs_);
    posterior_->SetTargets(residuals);
    // Pending trials count as if they came out as predicted, so that proposals spread out.
    best_ = -INFINITY;
    for (size_t r = 0; r < rows_.size(); ++r) {
      const Ledger::Entry& entry = entries()[rows_[r]];
      if (entry.observation && !residuals[r]) continue;
      best_ = std::max(best_, posterior_->fitted()[r] + slope_ * row_beliefs_[r]);
    }
  }

  // What trying the candidate is worth; 0 where that is sure to be no more than `to_beat`.
  double Worth(size_t c, float mean, float variance, double to_beat) const {
    const auto gain = static_cast<float>(mean + slope_ * described_.beliefs[c] - best_);
    const float deviation = std::sqrt(std::max(variance, 1e-6F));
    const double bonus = built_.empty() ? 1 : kBuiltBonus;
    if (bonus * ImprovementBound(gain, deviation) <= to_beat) return 0;
    double worth = ExpectedImprovement(gain, deviation);
    for (int odd = guide_.encoder().OddSizes(candidates_[c]); odd > 0; --odd) worth *= odd_factor_;
    if (any_failed_ && bonus * worth > to_beat) {
      const float* row = &described_.rows[c * (described_.rows.size() / candidates_.size())];
      worth *= std::pow(failures_.ChanceOfRunning(row), 2);
    }
    if (bonus * worth <= to_beat || ledger().Find(candidates_[c]) != nullptr) return 0;
    return built_.contains(BuildOf(candidates_[c])) ? bonus * worth : worth;
  }

  std::optional<Point> MostPromising() {
    std::optional<size_t> chosen;
    double highest = 0;
    const std::vector<float>& means = posterior_->means();
    const std::vector<float>& variances = posterior_->variances();
    for (size_t climb = 0, c = 0; c < candidates_.size(); ++climb) {
      for (; c < candidates_.size(); ++c) {
        if (const double worth = Worth(c, means[c], variances[c], highest); worth > highest) {
          highest = worth;
          chosen = c;
        }
      }
      if (listed_ || !chosen || climb == kClimbs) break;
      const Description more = guide_.Describe(Admit(Neighbours(space(), candidates_[*chosen])));
      posterior_->AddCandidates(more.rows);
      described_.Append(more);
    }
    return chosen ? std::optional(candidates_[*chosen]) : std::nullopt;
  }

  Guide guide_;
  FailureModel failures_;
  bool any_failed_ = false;
  // By BuildOf.
  std::set<Point> built_;

  std::vector<Point> candidates_;
  Description described_;
  // Whether the candidates are the whole space; if not, the same as a set.
  bool listed_ = false;
  std::unordered_set<Point, PointHash> admitted_;

  std::optional<Posterior> posterior_;
  // The ledger's entry for each of the posterior's rows, and its belief.
  std::vector<size_t> rows_;
  std::vector<float> row_beliefs_;
  size_t capacity_ = 0;
  size_t entries_seen_ = 0;
  size_t rebuild_at_ = 0;
  // A point's predicted target is its mean plus this times its belief.
  double slope_ = 0;
  double best_ = 0;
  double odd_factor_ = 1;
};

}  // namespace

std::unique_ptr<Strategy> MakeBayesian(std::shared_ptr<const Space> space,
                                       const StrategyOptions& options) {
  return std::make_unique<Bayesian>(std::move(space), options);
}

}  // namespace tuner
