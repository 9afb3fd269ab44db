#include "search/strategies/strategy.h"

#include <algorithm>
#include <set>

#include "common/status/suggest.h"
#include "search/strategies/bayesian.h"
#include "search/strategies/case_strategy.h"
#include "search/strategies/coordinate.h"

namespace tuner {
namespace {

class RandomStrategy : public CaseStrategy {
 public:
  RandomStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : CaseStrategy(std::move(space), seed) {}

 private:
  std::optional<Proposal> Choose() override { return ProposalOf(ledger().DrawUntaken(random())); }
};

class ExhaustiveStrategy : public CaseStrategy {
 public:
  ExhaustiveStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : CaseStrategy(std::move(space), seed) {}

 private:
  std::optional<Proposal> Choose() override {
    if (auto point = ledger().NextUntaken()) return ProposalOf(std::move(point));
    // The walk gives up at a vast gap, beyond which a draw may still find points.
    return ProposalOf(ledger().DrawUntaken(random()));
  }
};

std::unique_ptr<Strategy> MakeForOneCase(const WorkloadCase& one, const StrategyOptions& options) {
  if (options.name == "bayesian") return MakeBayesian({one}, options);
  if (options.name == "coordinate") return MakeCoordinate(one, options);
  if (options.name == "random") return std::make_unique<RandomStrategy>(one.space, options.seed);
  return std::make_unique<ExhaustiveStrategy>(one.space, options.seed);
}

// A strategy for each case. The case that has had the fewest trials for its weight goes first.
class CasesApart : public Strategy {
 public:
  CasesApart(const std::vector<WorkloadCase>& cases, const StrategyOptions& options) {
    for (const WorkloadCase& one : cases)
      parts_.push_back({MakeForOneCase(one, options), one.weight});
  }

  Decision Propose(const Allowance& allowance) override {
    std::vector<std::pair<double, size_t>> order;
    for (size_t c = 0; c < parts_.size(); ++c) {
      if (allowance.trials[c] > 0)
        order.emplace_back(static_cast<double>(parts_[c].taken.size()) / parts_[c].weight, c);
    }
    std::ranges::sort(order);
    Decision decision;
    for (const auto& [progress, c] : order) {
      Decision own = parts_[c].strategy->Propose(
          {{allowance.trials[c]}, allowance.total_trials, allowance.build_jobs});
      if (!own.idle.empty()) decision.idle.push_back(c);
      if (!own.settled.empty()) decision.settled.push_back(c);
      if (!own.proposal) continue;
      parts_[c].taken.insert(own.proposal->point);
      decision.proposal = std::move(own.proposal);
      decision.proposal->case_index = c;
      break;
    }
    return decision;
  }

  void MarkPending(size_t c, const Point& point) override {
    parts_[c].taken.insert(point);
    parts_[c].strategy->MarkPending(0, point);
  }

  void Observe(size_t c, const Point& point, const Observation& observation) override {
    parts_[c].taken.insert(point);
    parts_[c].strategy->Observe(0, point, observation);
  }

  void NoteCost(size_t c, const Point& point, const TrialCost& cost) override {
    parts_[c].strategy->NoteCost(0, point, cost);
  }

  void NoteFacts(size_t c, const Point& point, const BuildFacts& facts) override {
    parts_[c].strategy->NoteFacts(0, point, facts);
  }

 private:
  struct Part {
    std::unique_ptr<Strategy> strategy;
    double weight = 1;
    std::set<Point> taken;
  };

  std::vector<Part> parts_;
};

}  // namespace

std::vector<std::string> StrategyNames() {
  return {"bayesian", "coordinate", "random", "exhaustive"};
}

absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(const std::vector<WorkloadCase>& cases,
                                                       const StrategyOptions& options) {
  if (std::ranges::count(StrategyNames(), options.name) == 0) {
    const std::string near = DidYouMean(options.name, StrategyNames());
    return BadInput("unknown strategy '{}'{}", options.name,
                    near.empty() ? "; choose bayesian, coordinate, random or exhaustive" : near);
  }
  if (options.name == "bayesian" && !options.cases_apart) return MakeBayesian(cases, options);
  return std::make_unique<CasesApart>(cases, options);
}

}  // namespace tuner
