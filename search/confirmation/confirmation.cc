#include "search/confirmation/confirmation.h"

#include <algorithm>
#include <cmath>

#include "common/values/wire.h"

namespace tuner {
namespace {

// A median needs three timings to survive one bad one.
constexpr int kLeastTimings = 3;
// One timing this much slower than the leader's is enough to lose, if the search agrees.
constexpr double kClearLoss = 1.10;
// A dropped finalist returns if it is ahead by so many standard errors.
constexpr double kErrorsToReturn = 2.5;
// A candidate that was left out enters if its time in the search beats the leader's by this share
// and by the noise. A device that has slowed down makes all look so, hence the limit.
constexpr double kLeastLeadToEnter = 0.05;
constexpr double kMostLeadToEnter = 0.3;
constexpr int kMostLateEntries = 15;
// A gain that noise hides is worth further sets of repeats, if it is this large and this likely.
constexpr int kMostExtensions = 2;
constexpr double kGainWorthProving = 0.02;
constexpr double kErrorsWorthProving = 1.5;
// The chance of a false gain in one look at one finalist. Three finalists and all looks together
// stay under 1%; tests/search/confirmation_test.cc measures that.
constexpr double kRiskOfOneLook = 0.001;
// The same for the test by ranks, which survives a few wild timings but needs more repeats.
constexpr double kRankQuantile = 3.3;
constexpr int kLeastTimingsForRanks = 10;
// A rival that scatters so much had a wild timing, which says nothing about the others' noise.
constexpr double kLeastWildDeviation = 0.25;
constexpr double kWildTimesNoise = 4;
constexpr double kSlowerWhenFresh = 1.25;

}  // namespace

Confirmation::Confirmation(std::vector<Candidate> candidates, Options options)
    : options_(std::move(options)), random_(options_.seed), candidate_count_(candidates.size()) {
  std::ranges::stable_sort(candidates, {}, &Candidate::time_us);
  entrants_.reserve(candidate_count_ + 2);
  for (Candidate& candidate : candidates) {
    entrants_.push_back({std::move(candidate.configuration), candidate.time_us});
  }
  if (options_.baseline) {
    baseline_ =
        &entrants_.emplace_back(Entrant{.configuration = *options_.baseline, .entered = true});
  }
  if (options_.has_reference && !entrants_.empty()) {
    const Values in_build_of = options_.baseline.value_or(entrants_.front().configuration);
    reference_ = &entrants_.emplace_back(Entrant{.configuration = in_build_of, .entered = true});
  }
  PlanRepeat();
}

int Confirmation::UsualRuns(const Options& options) {
  const auto finalists = static_cast<int>(options.finalists);
  return options.rounds + (options.times_all ? options.rounds : 2) * std::max(finalists - 1, 0) +
         kLeastTimings * (options.baseline.has_value() + options.has_reference);
}

int Confirmation::RunsLeft() const {
  return std::max<int>(turns_.size(), UsualRuns(options_) - runs_);
}

std::optional<Confirmation::Run> Confirmation::Next() const {
  if (turns_.empty()) return std::nullopt;
  const auto& [entrant, fresh] = turns_.front();
  return Run{entrant->configuration, entrant == reference_, repeat_, entrant->times_us.empty(),
             fresh || only_fresh_};
}

void Confirmation::Record(v1::Outcome outcome, double time_us, bool checked) {
  const Turn turn = turns_.front();
  turns_.pop_front();
  ++runs_;
  Entrant& entrant = *turn.entrant;
  entrant.outcome = outcome;
  if (entrant.alive()) {
    if (turn.fresh && !only_fresh_ && !entrant.times_us.empty() &&
        time_us > kSlowerWhenFresh * std::ranges::max(entrant.times_us)) {
      StartAgainInFreshWorkers();
    }
    entrant.times_us.push_back(time_us);
    entrant.always_checked &= checked;
    entrant.ran_fresh |= turn.fresh || only_fresh_;
  }
  for (Entrant** role : {&leader_, &baseline_, &reference_}) {
    if (*role != nullptr && !(*role)->alive()) *role = nullptr;
  }
  if (turns_.empty()) PlanRepeat();
}

// For all, since times from used and from fresh workers cannot be compared.
void Confirmation::StartAgainInFreshWorkers() {
  only_fresh_ = true;
  for (Entrant& one : entrants_) one.times_us.clear();
  leader_ = nullptr;
  turns_.clear();
}

void Confirmation::PlanRepeat() {
  ++repeat_;
  ChooseLeader();
  EnterCandidates();
  int most_of_rival = -1;
  for (Entrant& rival : candidates()) {
    if (!rival.alive() || &rival == leader_ || !StillContends(rival)) continue;
    turns_.push_back({&rival});
    most_of_rival = std::max(most_of_rival, rival.timings());
  }
  if (turns_.empty()) {
    PlanFinal();
  } else {
    if (leader_ != nullptr && leader_->timings() <= most_of_rival) turns_.push_back({leader_});
    if (baseline_ != nullptr && baseline_->timings() < (options_.times_all ? options_.rounds : 2))
      turns_.push_back({baseline_});
  }
  if (reference_ != nullptr && reference_->timings() < kLeastTimings)
    turns_.push_back({reference_});
  std::ranges::shuffle(turns_, random_);
}

// Among those that are still in the race. So the leader does not change by luck once it is alone.
void Confirmation::ChooseLeader() {
  const auto rank = [](const Entrant& one) { return std::pair(one.dropped, Median(one.times_us)); };
  if (leader_ == nullptr) {
    for (Entrant& one : candidates()) one.dropped = false;
  }
  for (Entrant& one : candidates()) {
    if (!one.alive() || one.times_us.empty()) continue;
    if (leader_ == nullptr || rank(one) < rank(*leader_)) leader_ = &one;
  }
}

// The first finalists, one for each that fails, and those that the leader's repeats make look fast.
void Confirmation::EnterCandidates() {
  size_t in_race = std::ranges::count_if(candidates(), &Entrant::alive);
  const double lead = std::clamp(3 * Noise().deviation(), kLeastLeadToEnter, kMostLeadToEnter);
  size_t late = 0;
  for (Entrant& one : candidates()) {
    if (one.entered) continue;
    const bool fills_gap = in_race < (hurried_ && !options_.times_all ? 1 : options_.finalists);
    const bool looks_faster = leader_ != nullptr && leader_->timings() > 1 &&
                              one.search_time_us * (1 + lead) < Median(leader_->times_us);
    if (!fills_gap && (!looks_faster || hurried_ || late == options_.finalists ||
                       late_entries_ == kMostLateEntries))
      return;
    one.entered = true;
    ++in_race;
    if (fills_gap) continue;
    ++late;
    ++late_entries_;
  }
}

bool Confirmation::StillContends(Entrant& rival) {
  if (rival.timings() >= LeastRepeats()) {
    // It has had all its repeats. Only its median can still make it the leader.
    return false;
  }
  if (rival.times_us.empty() || options_.times_all) return true;
  const LogGain lead(leader_->times_us, rival.times_us, Noise());
  if (rival.dropped) {
    rival.dropped = lead.value <= options_.tolerance + kErrorsToReturn * lead.error;
  } else if (rival.timings() == 1) {
    rival.dropped = hurried_ || std::min(rival.times_us[0], rival.search_time_us) >
                                    kClearLoss * Median(leader_->times_us);
  } else {
    rival.dropped = hurried_ || lead.ExpectedLoss() <= options_.tolerance;
  }
  return !rival.dropped;
}

void Confirmation::PlanFinal() {
  int of_leader = LeastRepeats() * (1 + extensions_);
  int of_baseline = of_leader;
  bool leader_wins = leader_ != nullptr;
  if (leader_ != nullptr && baseline_ != nullptr && !baseline_->times_us.empty() &&
      options_.baseline_may_win && !options_.times_all) {
    const LogGain gain(baseline_->times_us, leader_->times_us, Noise());
    leader_wins = LeadersGain().low > 1;
    const bool promising =
        gain.value > kGainWorthProving && gain.value > kErrorsWorthProving * gain.error;
    if (leader_wins) {
      of_baseline = kLeastTimings;
    } else if (gain.value <= gain.error) {
      // It shows no sign of being faster.
      of_leader = kLeastTimings;
    } else if (promising && !hurried_ && extensions_ < kMostExtensions &&
               leader_->timings() >= of_leader && baseline_->timings() >= of_baseline) {
      of_leader = of_baseline = LeastRepeats() * (1 + ++extensions_);
    }
  }
  const Entrant* likely_winner = options_.times_all ? Winner() : leader_wins ? leader_ : baseline_;
  for (const auto& [entrant, wanted] : {std::pair(leader_, of_leader), {baseline_, of_baseline}}) {
    if (entrant == nullptr) continue;
    // Its last run, so that a finalist that loses costs no worker.
    const bool fresh = options_.has_worker && entrant == likely_winner && !entrant->ran_fresh &&
                       entrant->timings() + 1 >= wanted;
    if (fresh || entrant->timings() < wanted) turns_.push_back({entrant, fresh});
  }
}

int Confirmation::LeastRepeats() const { return hurried_ ? kLeastTimings : options_.rounds; }

TimingNoise Confirmation::Noise() const {
  TimingNoise noise;
  for (const Entrant* one : {leader_, baseline_}) {
    if (one != nullptr) noise.Add(one->times_us);
  }
  const double wild = std::max(kLeastWildDeviation, kWildTimesNoise * noise.deviation());
  for (const Entrant& rival : std::span(entrants_).first(candidate_count_)) {
    TimingNoise own;
    own.Add(rival.times_us);
    if (rival.alive() && &rival != leader_ && own.deviation() < wild) noise.Add(rival.times_us);
  }
  return noise;
}

Ratio Confirmation::LeadersGain() const {
  const std::vector<double>& before = baseline_->times_us;
  const std::vector<double>& after = leader_->times_us;
  const Ratio by_means = CompareMeans(before, after, Noise(), kRiskOfOneLook / (1 + extensions_));
  if (by_means.low > 1 ||
      std::min(baseline_->timings(), leader_->timings()) < kLeastTimingsForRanks)
    return by_means;
  const Ratio by_ranks = CompareRepeats(before, after, kRankQuantile);
  return by_ranks.low > 1 ? by_ranks : by_means;
}

const Confirmation::Entrant* Confirmation::Winner() const {
  if (baseline_ == nullptr || baseline_->times_us.empty() || !options_.baseline_may_win)
    return leader_;
  return leader_ != nullptr && LeadersGain().low > 1 ? leader_ : baseline_;
}

std::optional<v1::Verdict> Confirmation::Result() const {
  const Entrant* winner = Winner();
  if (winner == nullptr) return std::nullopt;

  v1::Verdict verdict;
  *verdict.mutable_winner() = ToWire(winner->configuration);
  verdict.set_time_us(Median(winner->times_us));
  verdict.set_verified(winner->always_checked);
  verdict.set_noise(Noise().deviation());
  if (baseline_ != nullptr) {
    const Ratio gain = winner == baseline_ ? Ratio() : LeadersGain();
    verdict.set_baseline_time_us(Median(baseline_->times_us));
    verdict.mutable_speedup()->set_ratio(gain.value);
    verdict.mutable_speedup()->set_low(gain.low);
    verdict.mutable_speedup()->set_high(gain.high);
  }
  if (reference_ != nullptr) verdict.set_reference_time_us(Median(reference_->times_us));
  const size_t reference_place = candidate_count_ + options_.baseline.has_value();
  for (size_t i = 0; i < std::min(entrants_.size(), reference_place); ++i) {
    const Entrant& entrant = entrants_[i];
    if (!entrant.entered) continue;
    v1::Verdict::Finalist& finalist = *verdict.add_finalists();
    *finalist.mutable_configuration() = ToWire(entrant.configuration);
    finalist.mutable_round_times_us()->Add(entrant.times_us.begin(), entrant.times_us.end());
    finalist.set_outcome(entrant.outcome);
    finalist.set_baseline(i == candidate_count_);
  }
  return verdict;
}

}  // namespace tuner
