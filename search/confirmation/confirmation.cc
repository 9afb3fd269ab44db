#include "search/confirmation/confirmation.h"

#include <algorithm>

#include "common/values/wire.h"
#include "search/confirmation/rounds.h"

namespace tuner {
namespace {

// A device that has slowed down makes every finalist look slow, so heats that no failure calls for
// are limited: tightly for a lesser place, loosely while a newcomer might still come first.
constexpr int kHeatsForAnyPlace = 2;
constexpr int kHeatsForFirstPlace = 6;
// A gain that noise hides is worth this many further sets of rounds.
constexpr int kMostExtensions = 2;
constexpr double kGainWorthProving = 1.02;

// The benefit of the doubt for a finalist, short of believing one lucky round.
double SecondFastest(std::vector<double> times_us) {
  std::ranges::sort(times_us);
  return times_us[std::min<size_t>(1, times_us.size() - 1)];
}

}  // namespace

Confirmation::Confirmation(std::vector<Candidate> candidates, Options options)
    : options_(std::move(options)), random_(options_.seed), candidate_count_(candidates.size()) {
  std::ranges::stable_sort(candidates, {}, &Candidate::time_us);
  for (Candidate& candidate : candidates) {
    entrants_.push_back({std::move(candidate.configuration), candidate.time_us});
  }
  if (options_.baseline) {
    baseline_ = entrants_.size();
    entrants_.push_back({*options_.baseline});
  }
  if (entrants_.empty()) return;
  if (options_.has_reference) {
    reference_ = entrants_.size();
    entrants_.push_back({options_.baseline.value_or(entrants_.front().configuration)});
  }
  Plan();
}

std::optional<Confirmation::Run> Confirmation::Next() const {
  if (turns_.empty()) return std::nullopt;
  const auto& [entrant, round] = turns_.front();
  return Run{entrants_[entrant].configuration, entrant == reference_, round};
}

void Confirmation::Record(v1::Outcome outcome, double time_us, bool checked) {
  const size_t index = turns_.front().entrant;
  turns_.pop_front();
  Entrant& entrant = entrants_[index];
  entrant.outcome = outcome;
  if (entrant.alive()) {
    entrant.times_us.push_back(time_us);
    entrant.always_checked &= checked;
  } else {
    std::erase_if(turns_, [&](const Turn& turn) { return turn.entrant == index; });
    heat_had_failure_ |= index < candidate_count_;
  }
  if (turns_.empty()) Plan();
}

void Confirmation::Plan() {
  std::vector<size_t> field = Joiners();
  std::vector<size_t> best = BestSoFar();
  const bool best_sat_out = !best.empty() && entrants_[best.front()].last_heat != heat_;
  if (heat_ == 0 || !field.empty() || (heat_had_failure_ && best_sat_out)) {
    best.resize(std::min<size_t>(best.size(), 2));
    field.insert(field.end(), best.begin(), best.end());
    for (const std::optional<size_t> fixed : {baseline_, reference_}) {
      if (Living(fixed) != nullptr) field.push_back(*fixed);
    }
    ++heat_;
    heat_had_failure_ = false;
    for (const size_t index : field) {
      entrants_[index].last_heat = heat_;
      entrants_[index].times_us.clear();
    }
    AddRounds();
  } else if (extensions_ < kMostExtensions && IsTooCloseToCall()) {
    ++extensions_;
    AddRounds();
  }
}

// The candidates that have not run, yet belong among the finalists by what is now known.
std::vector<size_t> Confirmation::Joiners() const {
  struct Claim {
    double time_us;
    bool is_new;
    size_t index;
    auto operator<=>(const Claim&) const = default;
  };
  std::vector<Claim> claims;
  for (size_t i = 0; i < candidate_count_; ++i) {
    const Entrant& entrant = entrants_[i];
    if (!entrant.alive()) continue;
    const bool is_new = entrant.last_heat == 0;
    claims.push_back(
        {is_new ? entrant.search_time_us : SecondFastest(entrant.times_us), is_new, i});
  }
  std::ranges::sort(claims);
  claims.resize(std::min(claims.size(), options_.finalists));
  const bool leader_in_doubt = !claims.empty() && claims.front().is_new;
  if (!heat_had_failure_ && heat_ >= (leader_in_doubt ? kHeatsForFirstPlace : kHeatsForAnyPlace)) {
    return {};
  }
  std::vector<size_t> joiners;
  for (const Claim& claim : claims) {
    if (claim.is_new) joiners.push_back(claim.index);
  }
  return joiners;
}

// The living candidates that have run, by the median of their last heat.
std::vector<size_t> Confirmation::BestSoFar() const {
  std::vector<size_t> best;
  for (size_t i = 0; i < candidate_count_; ++i) {
    if (entrants_[i].alive() && entrants_[i].last_heat > 0) best.push_back(i);
  }
  std::ranges::stable_sort(best, {}, [&](size_t i) { return Median(entrants_[i].times_us); });
  return best;
}

std::optional<size_t> Confirmation::Challenger() const {
  for (const size_t index : BestSoFar()) {
    if (entrants_[index].last_heat == heat_) return index;
  }
  return std::nullopt;
}

bool Confirmation::IsTooCloseToCall() const {
  const Entrant* baseline = Living(baseline_);
  const Entrant* challenger = Living(Challenger());
  if (baseline == nullptr || challenger == nullptr) return false;
  const Ratio gain = CompareRounds(baseline->times_us, challenger->times_us);
  return gain.low <= 1 && gain.value > kGainWorthProving;
}

void Confirmation::AddRounds() {
  std::vector<size_t> field;
  for (size_t i = 0; i < entrants_.size(); ++i) {
    if (entrants_[i].alive() && entrants_[i].last_heat == heat_) field.push_back(i);
  }
  for (int i = 0; i < options_.rounds; ++i) {
    ++round_;
    std::ranges::shuffle(field, random_);
    for (const size_t index : field) turns_.push_back({index, round_});
  }
}

const Confirmation::Entrant* Confirmation::Living(std::optional<size_t> index) const {
  return index && entrants_[*index].alive() ? &entrants_[*index] : nullptr;
}

std::optional<v1::Verdict> Confirmation::Result() const {
  const Entrant* baseline = Living(baseline_);
  const Entrant* winner = Living(Challenger());
  if (baseline != nullptr && options_.baseline_may_win &&
      (winner == nullptr || CompareRounds(baseline->times_us, winner->times_us).low <= 1)) {
    winner = baseline;
  }
  if (winner == nullptr) return std::nullopt;

  v1::Verdict verdict;
  *verdict.mutable_winner() = ToWire(winner->configuration);
  verdict.set_time_us(Median(winner->times_us));
  verdict.set_verified(winner->always_checked);
  if (baseline != nullptr) {
    const Ratio gain =
        winner == baseline ? Ratio() : CompareRounds(baseline->times_us, winner->times_us);
    verdict.set_baseline_time_us(Median(baseline->times_us));
    verdict.mutable_speedup()->set_ratio(gain.value);
    verdict.mutable_speedup()->set_low(gain.low);
    verdict.mutable_speedup()->set_high(gain.high);
  }
  if (const Entrant* reference = Living(reference_)) {
    verdict.set_reference_time_us(Median(reference->times_us));
  }
  for (size_t i = 0; i < entrants_.size(); ++i) {
    const Entrant& entrant = entrants_[i];
    if (entrant.last_heat == 0 || i == reference_) continue;
    v1::Verdict::Finalist& finalist = *verdict.add_finalists();
    *finalist.mutable_configuration() = ToWire(entrant.configuration);
    finalist.mutable_round_times_us()->Add(entrant.times_us.begin(), entrant.times_us.end());
    finalist.set_outcome(entrant.outcome);
    finalist.set_baseline(i == baseline_);
  }
  return verdict;
}

}  // namespace tuner
