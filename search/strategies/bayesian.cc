#include "search/strategies/bayesian.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "search/strategies/shortlist.h"

namespace tuner {
namespace {

// Trials before the model takes over, and the draws that each is the best of.
constexpr size_t kStarts = 6;
constexpr size_t kStartDraws = 6;
constexpr size_t kGuidedDraws = 50;
constexpr size_t kStartsTogether = 2;
// One more case gets its first trial whenever so many have been begun.
constexpr size_t kTrialsForEachAnswer = 3;
// With this many trials left for each case, a trial of the budget is worth as much as a build.
constexpr double kScarceTrials = 10;
// The power of the share of its trials that a case has left, by which its gains count.
constexpr double kPatience = 1;
// What a second of building counts for, where builds run beside the device.
constexpr double kIdleBuilderPrice = 1;
// Looks at cases for one proposal.
constexpr int kMostLooks = 3;

std::vector<std::shared_ptr<const Space>> SpacesOf(const std::vector<WorkloadCase>& cases) {
  std::vector<std::shared_ptr<const Space>> spaces;
  spaces.reserve(cases.size());
  for (const WorkloadCase& one : cases) spaces.push_back(one.space);
  return spaces;
}

class Bayesian : public Strategy {
 public:
  Bayesian(const std::vector<WorkloadCase>& cases, const StrategyOptions& options)
      : model_(SpacesOf(cases), options.estimate), costs_(cases.size()), random_(options.seed) {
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
    const size_t comparisons = model_.Comparisons();
    if (comparisons == 0 || std::max(turn.begun, comparisons) < kStarts) {
      Start(turn);
    } else {
      Choose(turn);
    }
    if (const auto& proposal = turn.decision.proposal)
      MarkPending(proposal->case_index, proposal->point);
    return std::move(turn.decision);
  }

 private:
  struct Case {
    double weight = 1;
    Shortlist shortlist;
    // The proposal for which it was last looked at; 0 for none.
    size_t looked = 0;
  };

  // The making of one decision.
  struct Turn {
    const Allowance& allowance;
    std::vector<size_t> open;
    size_t begun = 0;
    Decision decision;

    void Close(size_t c) {
      std::erase(open, c);
      decision.idle.push_back(c);
    }
  };

  struct Pick {
    size_t case_index = 0;
    const Shortlist::Option* option = nullptr;
    double rate = -1;
  };

  const Space& SpaceOf(size_t c) { return model_.ledger(c).space(); }

  // Two times of one case say more than one time each of two, so the starts come in small groups.
  size_t CaseToStart(const Turn& turn) {
    const std::vector<size_t>& open = turn.open;
    const size_t group =
        std::cmp_greater(turn.allowance.total_trials, 2 * open.size()) ? kStartsTogether : 1;
    const size_t first = RandomIndex(open.size(), random_);
    const auto rank = [&](size_t i) {
      const size_t c = open[(first + i) % open.size()];
      const size_t taken = model_.ledger(c).entries().size();
      return std::tuple(taken / group, taken % group == 0, -cases_[c].weight);
    };
    return open[(first + std::ranges::min(std::views::iota(size_t{0}, open.size()), {}, rank)) %
                open.size()];
  }

  // The best of a few draws: believed to be fast, or else with sizes that are powers of two.
  void Start(Turn& turn) {
    while (!turn.open.empty()) {
      const size_t c = CaseToStart(turn);
      Ledger& ledger = model_.ledger(c);
      Describer& describer = model_.describer();
      // Where so little runs, the preferences may be what is wrong.
      const size_t draws = ledger.observed() >= 3 * kStarts ? 0
                           : describer.has_estimate()       ? kGuidedDraws
                                                            : kStartDraws;
      std::vector<Point> drawn = ledger.space().SampleMany(draws, random_);
      std::erase_if(drawn, [&](const Point& point) { return ledger.Find(point) != nullptr; });
      const auto merit = [&](const Point& point) {
        Description description;
        describer.Append(c, point, description);
        return description.beliefs[0] - 0.1 * describer.encoder().OddSizes(point);
      };
      const std::optional<Point> point =
          drawn.empty() ? ledger.DrawUntaken(random_) : std::ranges::max(drawn, {}, merit);
      if (point) {
        turn.decision.proposal = {.point = *point, .case_index = c};
        return;
      }
      turn.Close(c);
    }
  }

  bool LacksAnswer(size_t c) {
    const Ledger& ledger = model_.ledger(c);
    return ledger.Best() == nullptr && ledger.observed() == ledger.entries().size();
  }

  // Each case needs a time of its own, but its first trial is worth more once others have shown
  // where to look. Nothing while no such case is due.
  std::optional<size_t> CaseDueForAnswer(const Turn& turn) {
    std::vector<size_t> lacking;
    std::ranges::copy_if(turn.open, std::back_inserter(lacking),
                         [&](size_t c) { return LacksAnswer(c); });
    if (lacking.empty()) return std::nullopt;
    const auto failures = [&](size_t c) { return model_.ledger(c).entries().size(); };
    const size_t c = std::ranges::min(
        lacking, {}, [&](size_t one) { return std::pair(failures(one), -cases_[one].weight); });
    const size_t answered = cases_.size() - lacking.size();
    const bool due = std::cmp_less_equal(turn.allowance.total_trials, lacking.size() * 5 / 4 + 1) ||
                     turn.begun >= kTrialsForEachAnswer * answered + kStarts;
    // A case on which everything fails gets no more than its share.
    return due && failures(c) * cases_.size() <= turn.begun ? std::optional(c) : std::nullopt;
  }

  // What the options cost, for one decision.
  struct Prices {
    // Seconds that stand for the use of one trial of the budget.
    double trial = 0;
    // For each second of building.
    double building = 0;
    bool builds_matter = false;
    bool builder_free = true;
    // For each new build, what all cases together would gain by it.
    std::unordered_map<size_t, double> pooled;
  };

  Prices PricesFor(const Turn& turn, size_t builds_under_way) {
    double left = 0;
    double device_seconds = 0;
    const auto open = static_cast<double>(turn.open.size());
    for (const size_t c : turn.open) {
      left += static_cast<double>(turn.allowance.trials[c]);
      device_seconds += costs_.DeviceSeconds(c) / open;
    }
    left = std::min(left, static_cast<double>(turn.allowance.total_trials)) / open;
    Prices prices{.building = 1.0 / turn.allowance.build_jobs};
    const double build = prices.building * costs_.NewBuildSeconds();
    prices.trial = (build + device_seconds) * std::pow(kScarceTrials / left, 2);
    prices.builds_matter = build > device_seconds + prices.trial;
    prices.builder_free = std::cmp_less(builds_under_way, turn.allowance.build_jobs);
    if (turn.allowance.build_jobs > 1) prices.building *= kIdleBuilderPrice;
    return prices;
  }

  void Pool(const Turn& turn, Prices& prices) {
    prices.pooled.clear();
    if (!costs_.BuildsAreShared() || cases_.size() == 1) return;
    std::unordered_map<size_t, size_t> last_case;
    for (const size_t c : turn.open) {
      for (const Shortlist::Option& option : cases_[c].shortlist.options()) {
        const auto [last, is_new] = last_case.try_emplace(option.build, c);
        if (is_new || std::exchange(last->second, c) != c)
          prices.pooled[option.build] += cases_[c].weight * option.gain;
      }
    }
  }

  // The case's option with the highest gain for each second.
  Pick BestOf(size_t c, const Turn& turn, const Prices& prices) {
    Pick best{c};
    const Ledger& ledger = model_.ledger(c);
    // A case near its limit waits, since its last trials are worth more after the others'.
    const auto left = static_cast<double>(turn.allowance.trials[c]);
    const double weight =
        cases_[c].weight * std::pow(left / (left + ledger.entries().size()), kPatience);
    const double least_price = costs_.DeviceSeconds(c) + prices.trial;
    for (const Shortlist::Option& option : cases_[c].shortlist.options()) {
      if (weight * option.gain / least_price <= best.rate) break;
      if (ledger.Find(option.point) != nullptr) continue;
      if (prices.builds_matter && costs_.Awaits(c, option.build)) continue;
      double building = prices.building * costs_.BuildSeconds(c, option.build);
      const auto pooled = prices.pooled.find(option.build);
      if (!costs_.IsMade(option.build) && pooled != prices.pooled.end() && pooled->second > 0)
        building *= std::min(cases_[c].weight * option.gain / pooled->second, 1.0);
      const double rate = weight * option.gain / (least_price + building);
      if (rate > best.rate) best = {c, &option, rate};
    }
    return best;
  }

  void Choose(Turn& turn) {
    if (turn.open.empty()) return;
    model_.Refresh();
    ++proposals_;
    const std::vector<Point> under_way = costs_.UnderWay();
    Prices prices = PricesFor(turn, under_way.size());
    const bool coming = prices.builds_matter && costs_.BuildsAreShared();
    const auto look = [&](size_t c) {
      cases_[c].looked = proposals_;
      cases_[c].shortlist.Look(c, model_, costs_,
                               coming ? std::span(under_way) : std::span<const Point>(), random_);
      if (cases_[c].shortlist.options().empty()) turn.Close(c);
    };
    const auto fresh = [&](size_t c) { return cases_[c].looked == proposals_; };
    const auto best_among = [&](const std::vector<size_t>& among, bool only_fresh) {
      Pick best;
      for (const size_t c : among) {
        if (only_fresh && !fresh(c)) continue;
        if (const Pick pick = BestOf(c, turn, prices); pick.rate > best.rate) best = pick;
      }
      return best;
    };
    Pick pick;
    if (const std::optional<size_t> due = CaseDueForAnswer(turn)) {
      look(*due);
      Pool(turn, prices);
      pick = BestOf(*due, turn, prices);
    }
    // Gains change as results arrive, so the case that was seen longest ago gets a look, and then
    // those that seem best.
    while (pick.option == nullptr && !std::ranges::all_of(turn.open, fresh)) {
      look(std::ranges::min(turn.open, {}, [&](size_t c) { return cases_[c].looked; }));
      Pool(turn, prices);
      for (int looks = 1; looks < kMostLooks; ++looks) {
        const Pick seeming = best_among(turn.open, false);
        if (seeming.option == nullptr || fresh(seeming.case_index)) break;
        look(seeming.case_index);
      }
      pick = best_among(turn.open, true);
    }
    if (pick.option == nullptr) return;
    const bool builds =
        2 * costs_.BuildSeconds(pick.case_index, pick.option->build) >= costs_.NewBuildSeconds();
    if (prices.builds_matter && builds && !prices.builder_free) return;
    turn.decision.proposal = {.point = pick.option->point, .case_index = pick.case_index};
  }

  WorkloadModel model_;
  Costs costs_;
  Random random_;
  std::vector<Case> cases_;
  size_t proposals_ = 0;
};

}  // namespace

std::unique_ptr<Strategy> MakeBayesian(const std::vector<WorkloadCase>& cases,
                                       const StrategyOptions& options) {
  return std::make_unique<Bayesian>(cases, options);
}

}  // namespace tuner
