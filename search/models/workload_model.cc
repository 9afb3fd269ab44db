#include "search/models/workload_model.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <ranges>

#include "search/models/thinning.h"
#include "search/models/trust.h"
#include "search/space/nearby.h"

namespace tuner {
namespace {

using Kind = Observation::Kind;

// The most rows: of a member's own in a forecast, in all while it has few, and in a fit.
constexpr size_t kMostOwnRows = 256;
constexpr size_t kForecastRows = 192;
constexpr size_t kFitRows = 128;
// Fewer for a case that is only asked about, since a server answers many.
constexpr size_t kGuestRows = 96;
constexpr size_t kMostUnscoredRows = 64;
constexpr size_t kMostFitSamples = 4;
constexpr size_t kMostKin = 20;
constexpr size_t kMostFailureRows = 1024;
constexpr size_t kLeastRows = 12;
constexpr size_t kMostSourcePoints = 100000;
// The hyperparameters are fitted again when the trials have grown by this share.
constexpr double kGrowth = 0.17;
// The share of a belief that is taken on trust, and the trials after which that is halved.
constexpr double kBeliefTrust = 0.6;
constexpr double kGuidedTrials = 25;
// The failure model counts as this many trials of a build.
constexpr double kFailurePriorTrials = 0.25;
// The width of a member of which nothing is known, and the power of the correlation by which its
// kin have a say in it.
constexpr double kUsualWidth = 0.4;
constexpr double kKinshipPower = 4;
// The deviation of a member's scores as a whole, while it has one result.
constexpr double kUnsureBest = 0.2;
// The median of the prior on what one value of a parameter adds by itself.
constexpr double kValueEffect = 0.15;

double SpeedOf(const Observation& observation) {
  return observation.kind == Kind::kFailed ? 0 : 1 / observation.time_us;
}

}  // namespace

WorkloadModel::WorkloadModel(const std::vector<std::shared_ptr<const Space>>& spaces,
                             const std::optional<Estimate>& estimate)
    : space_(spaces.front()),
      cases_(spaces.size()),
      describer_(*space_, estimate),
      failures_(describer_.features()),
      medians_(describer_.features()),
      covariance_(medians_) {
  for (const auto& space : spaces) AddMember({.case_values = space->case_values()}, space);
  describer_.GuessEstimate();
}

size_t WorkloadModel::AddMember(Source source, std::shared_ptr<const Space> space) {
  describer_.AddMember(*space, source.case_values);
  members_.emplace_back(std::move(source), std::move(space));
  return members_.size() - 1;
}

void WorkloadModel::AddCase(Values case_values) {
  AddMember({.case_values = std::move(case_values)}, space_);
  ++cases_;
}

void WorkloadModel::Record(size_t member, const Point& point, const Observation& observation) {
  Member& own = members_[member];
  const Ledger::Entry* known = own.ledger.Find(point);
  const auto count = [&](const Observation& seen, float change) {
    if (own.source.device != 0 || seen.kind == Kind::kUnknown) return;
    Tally& tally = tallies_[space_->BuildOf(point)];
    (seen.kind == Kind::kFailed ? tally.failed : tally.ran) += change;
  };
  if (known != nullptr && known->observation) {
    count(*known->observation, -1);
  } else {
    ++recorded_;
    if (member < cases_) ++observed_;
  }
  count(observation, 1);
  any_failed_ = any_failed_ || observation.kind == Kind::kFailed;
  own.ledger.Record(point, observation);
}

void WorkloadModel::Learn(const Source& source, const Values& configuration,
                          const Observation& observation) {
  if (observation.kind == Kind::kUnknown) return;
  const std::optional<StandIn> found = StandInFor(configuration, *space_);
  // That a value beyond this space fails says little about the closest one in it.
  if (!found || (observation.kind == Kind::kFailed && !found->exact)) return;
  const auto [place, is_new] = member_of_source_.try_emplace(source.id, members_.size());
  if (is_new) AddMember(source, space_);
  Member& member = members_[place->second];
  if (member.ledger.entries().size() >= kMostSourcePoints) return;
  if (const Ledger::Entry* known = member.ledger.Find(found->point)) {
    const std::pair held(!member.inexact.contains(found->point), SpeedOf(*known->observation));
    if (std::pair(found->exact, SpeedOf(observation)) <= held) return;
  }
  if (found->exact) member.inexact.erase(found->point);
  if (!found->exact) member.inexact.insert(found->point);
  Record(place->second, found->point, observation);
  refit_at_ = 0;
}

size_t WorkloadModel::Comparisons() const {
  size_t count = 0;
  for (const Member& member : members_) {
    const auto& ranked = member.ledger.Ranked();
    const auto timed = [](const Ledger::Entry* entry) { return entry->Is(Kind::kTimed); };
    count += std::max<size_t>(std::ranges::partition_point(ranked, timed) - ranked.begin(), 1) - 1;
  }
  return count;
}

void WorkloadModel::Refresh() {
  const bool refits = observed_ >= refit_at_;
  if (refits) {
    describer_.GuessEstimate();
    std::vector<EstimateModel::Timing> timings;
    for (size_t m = 0; m < members_.size() && describer_.has_estimate(); ++m) {
      const size_t most = std::max<size_t>(2 * kFitRows / (members_.size() + 1), 4);
      for (const Ledger::Entry* entry : Thinned(members_[m].ledger.Ranked(), most)) {
        if (entry->Is(Kind::kTimed))
          timings.push_back({m, entry->point, std::log(entry->observation->time_us)});
      }
    }
    describer_.Fit(timings);
    Encode();
  }
  if (refits || observed_ >= rescore_at_) {
    FitFailures();
    Rescore();
    rescore_at_ = observed_ + observed_ / kFitRows;
  }
  if (!refits) return;
  Refit();
  const auto grown = static_cast<double>(std::min(observed_, kMostOwnRows * cases_));
  refit_at_ = observed_ + 1 + static_cast<size_t>(kGrowth * grown);
}

void WorkloadModel::FitFailures() {
  if (!any_failed_) return;
  Description description;
  std::vector<bool> failed;
  const size_t most = std::max<size_t>(kMostFailureRows / members_.size(), kLeastRows);
  for (size_t m = 0; m < members_.size(); ++m) {
    const Member& member = members_[m];
    if (member.source.device != 0 || member.traits.noise > 0.5) continue;
    const std::vector<const Ledger::Entry*>& ranked = member.ledger.Ranked();
    const size_t count = std::min(ranked.size(), most);
    for (size_t i = 0; i < count; ++i) {
      const Ledger::Entry* entry = ranked[(2 * i + 1) * ranked.size() / (2 * count)];
      describer_.Append(m, entry->point, description);
      failed.push_back(entry->Is(Kind::kFailed));
    }
  }
  failures_.Fit(description.rows, failed);
}

double WorkloadModel::ChanceOfRunning(const Point& point, const float* row) const {
  if (!any_failed_) return 1;
  const double chance = failures_.ChanceOfRunning(row);
  const auto tally = tallies_.find(space_->BuildOf(point));
  if (tally == tallies_.end()) return chance;
  const auto [ran, failed] = tally->second;
  return (ran + kFailurePriorTrials * chance) / (ran + failed + kFailurePriorTrials);
}

// A case on which configurations differ much has much to gain. A few results of its own say little
// about that, so its kin have a say.
Scale WorkloadModel::ScaleOf(size_t member) const {
  double say = members_.size() > 1 ? 1 : 0;
  double sum = say * kUsualWidth;
  std::vector<std::pair<double, size_t>> kin = Kin(member);
  kin.emplace_back(1, member);
  for (const auto& [alike, other] : kin) {
    const Spread spread = Spread::Of(members_[other].ledger);
    const double own_say =
        std::pow(alike * (other == member ? 1 : members_[member].traits.trust), kKinshipPower) *
        spread.results;
    sum += own_say * spread.width;
    say += own_say;
  }
  return {say > 0 ? sum / say : kUsualWidth, Guidance()};
}

double WorkloadModel::Guidance() const {
  return describer_.has_estimate() ? Fading(observed_, kGuidedTrials) : 0;
}

void WorkloadModel::Rescore() {
  for (size_t m = 0; m < members_.size(); ++m) members_[m].scale = ScaleOf(m);
  std::vector<double> scores;
  double beliefs = 0;
  for (size_t m = 0; m < members_.size(); ++m) {
    const size_t most = m < cases_ ? std::max(kMostFailureRows / cases_, kLeastRows) : kLeastRows;
    const Ledger& ledger = members_[m].ledger;
    if (ledger.Best() == nullptr) continue;
    for (const Ledger::Entry* entry : Thinned(ledger.Ranked(), most)) {
      Description row;
      describer_.Append(m, entry->point, row);
      if (entry->Is(Kind::kFailed) && failures_.ChanceOfRunning(row.rows.data()) < kForeseen)
        continue;
      scores.push_back(
          members_[m].scale.ScoreOf(*entry->observation, ledger.Best()->observation->time_us));
      beliefs += row.beliefs[0];
    }
  }
  standard_ = Standard::Of(scores, Guidance());
  usual_belief_ = beliefs / static_cast<double>(std::max<size_t>(scores.size(), 1));
  slope_ = kBeliefTrust * Guidance() / standard_.deviation;
}

void WorkloadModel::Encode() {
  std::vector<Source> sources;
  sources.reserve(members_.size());
  for (const Member& member : members_) sources.push_back(member.source);
  case_encoder_ = CaseEncoder(sources);
  for (Member& member : members_) member.traits.features = case_encoder_.Encode(member.source);
  std::vector<Feature> features = describer_.features();
  for (Feature& feature : features) {
    if (members_.size() > 1 && feature.categorical && feature.weight > 0)
      feature.effect = kValueEffect;
  }
  medians_ = CovarianceFunction(features, case_encoder_.features());
  if (features.size() != covariance_.features.size()) failures_ = FailureModel(features);
  if (features.size() != covariance_.features.size() ||
      case_encoder_.features().size() != covariance_.case_features.size())
    covariance_ = medians_;
}

void WorkloadModel::Refit() {
  covariance_ = medians_;
  ++generation_;

  // Earlier searches may have seen another side of the space, so their say fades as the cases' own
  // results come in.
  const size_t centres = observed_ < kLeastRows ? members_.size() : cases_;
  const size_t most =
      std::min(std::max(observed_ * 3 / 2, kFitRows - std::min(3 * observed_, kFitRows)), kFitRows);
  const size_t most_own = members_.size() > 1 ? kFitRows * 3 / 4 : kFitRows;
  const size_t count = std::min({(recorded_ + kFitRows - 1) / kFitRows, centres, kMostFitSamples});
  // Each sample is centred on the member that the earlier ones say least about.
  std::vector<double> covered(members_.size());
  std::vector<Sample> samples;
  for (size_t centre = 0; samples.size() < count;) {
    samples.push_back(SampleOf(Shares(centre, most_own, most)));
    for (size_t m = 0; m < members_.size(); ++m) {
      const double alike =
          medians_.Correlation({members_[centre].traits.features}, {members_[m].traits.features});
      covered[m] = m == centre ? 1 : std::max(covered[m], alike);
    }
    const auto among = cases_ > samples.size() ? cases_ : members_.size();
    centre = std::min_element(covered.begin(), covered.begin() + among) - covered.begin();
  }
  covariance_ = FitCovariance(medians_, samples);
}

std::vector<std::pair<double, size_t>> WorkloadModel::Kin(size_t member) const {
  std::vector<std::pair<double, size_t>> kin;
  const CaseTraits own{members_[member].traits.features};
  for (size_t m = 0; m < members_.size(); ++m) {
    if (m == member || members_[m].ledger.Best() == nullptr) continue;
    // One that is not trusted keeps a few rows, and so its chance to be judged again.
    const CaseTraits& traits = members_[m].traits;
    kin.emplace_back(covariance_.Correlation(own, {traits.features, std::max(traits.trust, 0.5)}),
                     m);
  }
  std::ranges::stable_sort(kin, std::greater(), [](const auto& one) { return one.first; });
  kin.resize(std::min(kin.size(), kMostKin));
  return kin;
}

std::vector<WorkloadModel::Share> WorkloadModel::Shares(size_t member, size_t most_own,
                                                        size_t most) const {
  std::vector<Share> shares = {{member, Thinned(members_[member].ledger.Ranked(), most_own)}};
  const std::vector<std::pair<double, size_t>> kin = Kin(member);
  // The rows are dealt out one by one, in proportion to what each member can say.
  std::vector<size_t> quotas(kin.size());
  const auto claim = [&](size_t k) {
    return std::pair(1 / (1.02 - kin[k].first * kin[k].first) / (quotas[k] + 1.0), k);
  };
  std::priority_queue<std::pair<double, size_t>> claims;
  for (size_t k = 0; k < kin.size(); ++k) claims.push(claim(k));
  for (size_t left = most - std::min(shares[0].entries.size(), most * 3 / 4);
       left > 0 && !claims.empty(); --left) {
    const size_t k = claims.top().second;
    claims.pop();
    if (++quotas[k] < members_[kin[k].second].ledger.Ranked().size()) claims.push(claim(k));
  }
  // The same configuration on two members says most about how they differ.
  std::vector<const Point*> wanted;
  for (const Ledger::Entry* entry : shares[0].entries) wanted.push_back(&entry->point);
  for (const auto& [alike, m] : kin) wanted.push_back(&members_[m].ledger.Best()->point);
  for (size_t k = 0; k < kin.size(); ++k) {
    if (quotas[k] == 0) continue;
    const Ledger& ledger = members_[kin[k].second].ledger;
    std::vector<const Ledger::Entry*> entries;
    const auto add = [&](const Ledger::Entry* entry) {
      if (entry != nullptr && entry->observation && !entry->Is(Kind::kUnknown) &&
          std::ranges::find(entries, entry) == entries.end())
        entries.push_back(entry);
    };
    add(ledger.Best());
    for (size_t i = 0; i < wanted.size() && entries.size() < quotas[k] / 2; ++i) {
      add(ledger.Find(*wanted[i]));
    }
    const size_t left =
        quotas[k] < ledger.Ranked().size() ? quotas[k] + 1 - entries.size() : quotas[k];
    std::ranges::for_each(Thinned(ledger.Ranked(), left), add);
    shares.push_back({kin[k].second, std::move(entries)});
  }
  return shares;
}

Sample WorkloadModel::SampleOf(const std::vector<Share>& shares,
                               const std::vector<Point>* pending) {
  Sample sample;
  Description scored;
  // Their case in the sample, and their point.
  std::vector<std::pair<uint32_t, const Point*>> unscored;
  if (pending != nullptr) {
    for (const Point& point : *pending) unscored.emplace_back(0, &point);
  }
  const size_t width = describer_.features().size();
  for (const auto& [member, entries] : shares) {
    const auto place = static_cast<uint32_t>(sample.cases.size());
    const Ledger& ledger = members_[member].ledger;
    CaseTraits& traits = sample.cases.emplace_back(members_[member].traits);
    // A member that is unlike its kin may yet be like one of which nothing is known.
    if (members_[shares[0].member].ledger.Ranked().size() < 2)
      traits.trust = std::max(traits.trust, 1 - traits.noise);
    if (members_.size() > 1 && ledger.Best() != nullptr) {
      // The best of a few results may be far from the member's true best.
      traits.level = std::pow(kUnsureBest / standard_.deviation, 2) /
                     static_cast<double>(ledger.Ranked().size());
    }
    for (const Ledger::Entry* entry : entries) {
      describer_.Append(member, entry->point, scored);
      const float* row = &scored.rows[scored.rows.size() - width];
      // The best configurations often lie right beside a limit, so a failure that the failure model
      // accounts for must not count against them.
      if (ledger.Best() == nullptr ||
          (entry->Is(Kind::kFailed) && failures_.ChanceOfRunning(row) < kForeseen)) {
        scored.rows.resize(scored.rows.size() - width);
        if (place == 0) unscored.emplace_back(0, &entry->point);
        continue;
      }
      sample.case_of_row.push_back(place);
      sample.targets.push_back(standard_.TargetOf(members_[member].scale.ScoreOf(
                                   *entry->observation, ledger.Best()->observation->time_us)) -
                               slope_ * (scored.beliefs.back() - usual_belief_));
    }
    if (place == 0 || pending == nullptr || ledger.observed() == ledger.entries().size()) continue;
    for (const Ledger::Entry& entry : ledger.entries()) {
      if (!entry.observation) unscored.emplace_back(place, &entry.point);
    }
  }
  unscored.resize(pending != nullptr ? std::min(unscored.size(), kMostUnscoredRows) : 0);
  for (const auto& [place, point] : unscored) {
    describer_.Append(shares[place].member, *point, scored);
    sample.case_of_row.push_back(place);
  }
  sample.rows = std::move(scored.rows);
  return sample;
}

void WorkloadModel::Judge(size_t member) {
  Member& judged = members_[member];
  const size_t results = judged.ledger.Ranked().size();
  if (members_.size() == 1 || results < 2 ||
      (judged.judged_generation == generation_ && 4 * results < 5 * judged.judged_results))
    return;
  judged.judged_generation = generation_;
  judged.judged_results = results;
  judged.traits =
      Judged(covariance_, SampleOf(Shares(member, kFitRows / 3, kFitRows)), judged.traits);
}

WorkloadModel::Forecast WorkloadModel::ForecastFor(size_t member, std::span<const Point> coming) {
  return ForecastFor(member, coming, kForecastRows);
}

WorkloadModel::Forecast WorkloadModel::ForecastFor(size_t member, std::span<const Point> coming,
                                                   size_t most_rows) {
  for (const auto& [alike, other] : Kin(member)) Judge(other);
  Judge(member);
  const Ledger& own = members_[member].ledger;
  std::vector<Point> pending;
  for (const Ledger::Entry& entry : own.entries()) {
    if (!entry.observation) pending.push_back(entry.point);
  }
  std::ranges::copy_if(coming, std::back_inserter(pending), [&](const Point& point) {
    return own.Find(point) == nullptr && own.space().IsLegal(point);
  });
  const std::vector<Share> shares = Shares(member, kMostOwnRows, most_rows);
  Forecast forecast(*this, member, Posterior(covariance_, SampleOf(shares, &pending)));
  for (size_t s = 1; s < shares.size(); ++s) {
    const auto& ranked = members_[shares[s].member].ledger.Ranked();
    const size_t count = std::min(ranked.size(), 1 + shares[s].entries.size() / 8);
    for (size_t i = 0; i < count; ++i) forecast.leaders_.push_back(ranked[i]->point);
  }
  // Pending trials count as if they came out as predicted, so that proposals spread out.
  Description standing;
  for (const Point& point : pending) describer_.Append(member, point, standing);
  for (const Ledger::Entry* entry : shares[0].entries | std::views::take(kMostUnscoredRows / 4)) {
    if (entry->Is(Kind::kTimed)) describer_.Append(member, entry->point, standing);
  }
  forecast.has_result_ = own.Best() != nullptr;
  for (const float mean : forecast.Predict(standing, false).means) {
    forecast.best_ = std::max<double>(forecast.best_, mean);
  }
  return forecast;
}

std::vector<double> WorkloadModel::Fractions(const Values& case_values,
                                             std::span<const Point> points) {
  Refresh();
  // In a fixed order, so that no answer rests on what was asked before.
  for (size_t m = 0; m < members_.size(); ++m) Judge(m);
  for (size_t m = 0; m < members_.size(); ++m) {
    if (members_[m].source.case_values == case_values) return ForecastFor(m, {}).Fractions(points);
  }
  const size_t guest = AddMember({.case_values = case_values}, space_);
  members_[guest].traits.features = case_encoder_.Encode(members_[guest].source);
  members_[guest].scale = ScaleOf(guest);
  std::vector<double> fractions = ForecastFor(guest, {}, kGuestRows).Fractions(points);
  members_.pop_back();
  describer_.RemoveLastMember();
  return fractions;
}

}  // namespace tuner
