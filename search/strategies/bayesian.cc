#include "search/strategies/bayesian.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "search/strategies/prices.h"
#include "search/strategies/shortlist.h"

namespace tuner {
namespace {

// Trials before the model takes over, how many of them go to one case, and the draws that each is
// the best of.
constexpr size_t kStarts = 6;
constexpr size_t kStartsTogether = 3;
constexpr size_t kStartDraws = 6;
constexpr size_t kGuidedDraws = 50;
// The starts of a workload must differ more, since its other cases try them too.
constexpr size_t kGuidedDrawsInWorkload = 12;
// One more case gets its first trial whenever so many have been begun. Where builds take most of
// the time, the device has time to spare.
constexpr double kTrialsForEachAnswer = 4;
constexpr double kTrialsForEachAnswerAmidBuilds = 1.5;
// With so few trials left, a case keeps what its kin have found for its last one, and explores.
constexpr double kFewTrials = 4;
// A case's gains count by this power of the share of its own limit that it has left.
constexpr double kPatience = 3;
// Looks at cases for one proposal.
constexpr int kMostLooks = 4;
// The share of a case's trials, at their end, that goes to the neighbours of its best.
constexpr double kSweepShare = 0.1;
// A case settles only after so many results, and so many in a row without a gain.
constexpr size_t kLeastToSettle = 40;
constexpr size_t kQuietToSettle = 30;
// And once its most promising trials together are expected to gain less than is asked for.
constexpr size_t kForeseenTrials = 20;

std::vector<std::shared_ptr<const Space>> SpacesOf(const std::vector<WorkloadCase>& cases) {
  std::vector<std::shared_ptr<const Space>> spaces;
  spaces.reserve(cases.size());
  for (const WorkloadCase& one : cases) spaces.push_back(one.space);
  return spaces;
}

class Bayesian : public Strategy {
 public:
  Bayesian(const std::vector<WorkloadCase>& cases, const StrategyOptions& options)
      : model_(SpacesOf(cases), options.estimate),
        costs_(cases.size()),
        least_gain_(options.least_gain),
        random_(options.seed) {
    for (const WorkloadCase& one : cases) cases_.push_back({one.weight, Shortlist(cases.size())});
  }

  void MarkPending(size_t c, const Point& point) override {
    if (model_.ledger(c).Find(point) != nullptr) return;
    model_.ledger(c).Take(point);
    costs_.Start(c, SpaceOf(c).BuildOf(point), point);
  }

  void Observe(size_t c, const Point& point, const Observation& observation) override {
    model_.Record(c, point, observation);
    costs_.Finish(c, SpaceOf(c).BuildOf(point), point);
  }

  void NoteCost(size_t c, const Point& point, const TrialCost& cost) override {
    costs_.Note(c, point, cost);
  }

  void NoteFacts(size_t /*case_index*/, const Point& point, const BuildFacts& facts) override {
    model_.describer().NoteFacts(point, facts);
  }

  void Learn(const Source& source, const Values& configuration,
             const Observation& observation) override {
    model_.Learn(source, configuration, observation);
  }

  Decision Propose(const Allowance& allowance) override {
    Turn turn{allowance};
    for (size_t c = 0; c < cases_.size(); ++c) {
      turn.begun += model_.ledger(c).entries().size();
      if (allowance.trials[c] <= 0) continue;
      (SpaceOf(c).empty() ? turn.decision.idle : turn.open).push_back(c);
    }
    if (turn.open.empty()) return std::move(turn.decision);
    const size_t comparisons = model_.Comparisons();
    const bool starts = comparisons == 0 || std::max(turn.begun, comparisons) < kStarts;
    starts ? Start(turn) : Choose(turn);
    if (const auto& proposal = turn.decision.proposal)
      MarkPending(proposal->case_index, proposal->point);
    return std::move(turn.decision);
  }

 private:
  struct Case {
    double weight = 1;
    Shortlist shortlist;
    // The choice for which it was last looked at; 0 for none.
    size_t looked = 0;
  };

  // The making of one decision.
  struct Turn {
    const Allowance& allowance;
    std::vector<size_t> open;
    size_t begun = 0;
    Decision decision;
  };

  struct Pick {
    size_t case_index = 0;
    const Shortlist::Option* option = nullptr;
    // The weighted gain for each second.
    double rate = -1;
  };

  const Space& SpaceOf(size_t c) { return model_.ledger(c).space(); }

  // Two times of one case say more than one time each of two, so the starts come in small groups.
  size_t CaseToStart(const Turn& turn) {
    std::vector<size_t> open = turn.open;
    std::ranges::shuffle(open, random_);
    const size_t most_together =
        std::clamp<int64_t>(std::ranges::max(turn.allowance.trials) * 2 / 5, 2, kStartsTogether);
    const size_t group =
        std::cmp_greater(turn.allowance.total_trials, kStartsTogether * open.size()) ? most_together
                                                                                     : 1;
    return std::ranges::min(open, {}, [&](size_t c) {
      const size_t taken = model_.ledger(c).entries().size();
      return std::tuple(taken / group, taken % group == 0, -cases_[c].weight);
    });
  }

  // The best of a few draws: believed to be fast, or else with sizes that are powers of two.
  std::optional<Point> DrawStart(size_t c) {
    Ledger& ledger = model_.ledger(c);
    Describer& describer = model_.describer();
    // Where so little runs, the preferences may be what is wrong.
    if (ledger.observed() >= 3 * kStarts) return ledger.DrawUntaken(random_);
    const size_t guided_draws = cases_.size() > 1 ? kGuidedDrawsInWorkload : kGuidedDraws;
    std::vector<Point> drawn =
        ledger.space().SampleMany(describer.has_estimate() ? guided_draws : kStartDraws, random_);
    std::erase_if(drawn, [&](const Point& point) { return ledger.Find(point) != nullptr; });
    if (drawn.empty()) return ledger.DrawUntaken(random_);
    return std::ranges::max(drawn, {}, [&](const Point& point) {
      Description description;
      describer.Append(c, point, description);
      return description.beliefs[0] - 0.1 * describer.encoder().OddSizes(point);
    });
  }

  void Start(Turn& turn) {
    // A guess is not worth a dear build while results are about to come.
    const size_t builds = costs_.UnderWay().size();
    if (Prices(costs_, turn.allowance, turn.open).builds_matter() && builds > 0 &&
        turn.begun >= kStarts && turn.begun < 2 * kStarts + 2 * builds)
      return;
    while (!turn.open.empty()) {
      const size_t c = CaseToStart(turn);
      if (const std::optional<Point> point = DrawStart(c)) {
        turn.decision.proposal = {.point = *point, .case_index = c};
        return;
      }
      std::erase(turn.open, c);
      turn.decision.idle.push_back(c);
    }
  }

  // Each case needs a time of its own, but its first trial is worth more once others have shown
  // where to look. Nothing while no such case is due.
  std::optional<size_t> CaseDueForAnswer(const Turn& turn, const Prices& prices) {
    std::vector<size_t> lacking;
    std::ranges::copy_if(turn.open, std::back_inserter(lacking), [&](size_t c) {
      const Ledger& ledger = model_.ledger(c);
      return ledger.Best() == nullptr && ledger.observed() == ledger.entries().size();
    });
    if (lacking.empty()) return std::nullopt;
    const auto failures = [&](size_t c) { return model_.ledger(c).entries().size(); };
    std::ranges::shuffle(lacking, random_);
    const size_t c = std::ranges::min(
        lacking, {}, [&](size_t one) { return std::pair(failures(one), -cases_[one].weight); });
    const auto answered = static_cast<double>(cases_.size() - lacking.size());
    const double pace =
        prices.builds_matter() ? kTrialsForEachAnswerAmidBuilds : kTrialsForEachAnswer;
    const bool due = std::cmp_less_equal(turn.allowance.total_trials, lacking.size() * 5 / 4 + 1) ||
                     static_cast<double>(turn.begun) >= pace * answered + kStarts;
    // A case on which everything fails gets no more than its share.
    return due && failures(c) * cases_.size() <= turn.begun ? std::optional(c) : std::nullopt;
  }

  // Whether more trials on the case are unlikely to gain as much as is asked for.
  bool SeemsSettled(size_t c) {
    const Ledger& ledger = model_.ledger(c);
    if (least_gain_ == 0 || ledger.observed() < kLeastToSettle || ledger.Best() == nullptr)
      return false;
    const double enough_us = ledger.Best()->observation->time_us * (1 + least_gain_);
    const auto first_good = std::ranges::find_if(ledger.entries(), [&](const Ledger::Entry& entry) {
      return entry.Is(Observation::Kind::kTimed) && entry.observation->time_us <= enough_us;
    });
    const size_t before = first_good - ledger.entries().begin();
    if (ledger.observed() < before + std::max(before, kQuietToSettle)) return false;
    double gain = 0;
    for (const Shortlist::Option& option :
         cases_[c].shortlist.options() | std::views::take(kForeseenTrials)) {
      gain += option.gain;
    }
    return gain < least_gain_;
  }

  // The model can miss a cliff's edge or a lone peak, so a search ends with the best's neighbours.
  void Look(size_t c, Turn& turn, const Prices& prices) {
    Case& one = cases_[c];
    one.looked = choices_;
    WorkloadModel::Forecast forecast = model_.ForecastFor(c, prices.coming());
    if (const auto own_left = static_cast<double>(turn.allowance.trials[c]);
        cases_.size() > 1 && own_left > 1)
      forecast.Defer(std::min(kFewTrials / own_left, 1.0));
    one.shortlist.Look(model_.ledger(c), std::move(forecast), costs_, random_);
    const Ledger& ledger = model_.ledger(c);
    const auto left = std::min(
        static_cast<double>(turn.allowance.trials[c]),
        static_cast<double>(turn.allowance.total_trials) / static_cast<double>(turn.open.size()));
    const bool settles = SeemsSettled(c);
    const bool ends = settles || left <= kSweepShare * static_cast<double>(ledger.entries().size());
    const bool sweeps = ends && one.shortlist.NarrowToNeighbours();
    if (one.shortlist.options().empty()) {
      turn.decision.idle.push_back(c);
    } else if (settles && !sweeps) {
      // A pending trial may yet unsettle it.
      if (ledger.observed() == ledger.entries().size()) turn.decision.settled.push_back(c);
    } else {
      return;
    }
    std::erase(turn.open, c);
  }

  bool IsFresh(size_t c) const { return cases_[c].looked == choices_; }

  // The option with the highest gain for each second.
  Pick BestOf(std::span<const size_t> among, const Turn& turn, const Prices& prices,
              bool may_build = true) {
    Pick best;
    for (const size_t c : among) {
      const Ledger& ledger = model_.ledger(c);
      // A case near its limit waits, since its last trials are worth more after the others'.
      const auto left = static_cast<double>(turn.allowance.trials[c]);
      const double weight =
          cases_[c].weight *
          std::pow(left / (left + static_cast<double>(ledger.entries().size())), kPatience);
      for (const Shortlist::Option& option : cases_[c].shortlist.options()) {
        if (weight * option.gain / prices.Least(c) <= best.rate) break;
        if (ledger.Find(option.point) != nullptr ||
            (!may_build && costs_.NeedsBuild(c, option.build)) ||
            (prices.builds_matter() && costs_.Awaits(c, option.build)))
          continue;
        const double rate = weight * option.gain / prices.Of(c, option, cases_[c].weight);
        if (rate > best.rate) best = {c, &option, rate};
      }
    }
    return best;
  }

  // Gains change as results arrive, so the case that was seen longest ago gets a look, and then
  // those that seem best.
  void LookAround(Turn& turn, const Prices& prices) {
    Look(std::ranges::min(turn.open, {}, [&](size_t c) { return cases_[c].looked; }), turn, prices);
    for (int looks = 1; looks < kMostLooks; ++looks) {
      const Pick seeming = BestOf(turn.open, turn, prices, !prices.builders_are_busy());
      if (seeming.option == nullptr || IsFresh(seeming.case_index)) return;
      Look(seeming.case_index, turn, prices);
    }
  }

  Pick PickAmongFresh(const Turn& turn, const Prices& prices) {
    std::vector<size_t> fresh;
    std::ranges::copy_if(turn.open, std::back_inserter(fresh),
                         [&](size_t c) { return IsFresh(c); });
    return BestOf(fresh, turn, prices, !prices.builders_are_busy());
  }

  void Choose(Turn& turn) {
    model_.Refresh();
    ++choices_;
    Prices prices(costs_, turn.allowance, turn.open);
    for (const size_t c : turn.open) prices.Bid(cases_[c].shortlist, cases_[c].weight);
    Pick pick;
    if (const std::optional<size_t> due = CaseDueForAnswer(turn, prices)) {
      Look(*due, turn, prices);
      pick = PickAmongFresh(turn, prices);
    }
    if (pick.option == nullptr) {
      while (pick.option == nullptr &&
             !std::ranges::all_of(turn.open, [&](size_t c) { return IsFresh(c); })) {
        LookAround(turn, prices);
        pick = PickAmongFresh(turn, prices);
        if (prices.builders_are_busy()) break;
      }
      // The device would be idle, but a trial of the budget may be worth more after the next build.
      if (pick.option != nullptr && prices.builders_are_busy() &&
          pick.rate < prices.IdleShare(pick.case_index) * BestOf(turn.open, turn, prices).rate)
        return;
    }
    if (pick.option != nullptr)
      turn.decision.proposal = {.point = pick.option->point, .case_index = pick.case_index};
  }

  WorkloadModel model_;
  Costs costs_;
  double least_gain_;
  Random random_;
  std::vector<Case> cases_;
  size_t choices_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> MakeBayesian(const std::vector<WorkloadCase>& cases,
                                       const StrategyOptions& options) {
  return std::make_unique<Bayesian>(cases, options);
}

}  // namespace tuner
