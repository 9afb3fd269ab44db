#include "search/strategies/strategy.h"

#include "common/status/suggest.h"
#include "search/strategies/bayesian.h"
#include "search/strategies/coordinate.h"
#include "search/strategies/ledger.h"

namespace tuner {
namespace {

class RandomStrategy : public LedgerStrategy {
 public:
  RandomStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : LedgerStrategy(std::move(space), seed) {}

 private:
  std::optional<Proposal> Choose() override { return ProposalOf(ledger().DrawUntaken(random())); }
};

class ExhaustiveStrategy : public LedgerStrategy {
 public:
  ExhaustiveStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : LedgerStrategy(std::move(space), seed) {}

 private:
  std::optional<Proposal> Choose() override {
    if (auto point = ledger().NextUntaken()) return ProposalOf(std::move(point));
    // The walk gives up at a vast gap, beyond which a draw may still find points.
    return ProposalOf(ledger().DrawUntaken(random()));
  }
};

}  // namespace

std::vector<std::string> StrategyNames() {
  return {"bayesian", "coordinate", "random", "exhaustive"};
}

absl::StatusOr<std::unique_ptr<Strategy>> MakeStrategy(std::shared_ptr<const Space> space,
                                                       const StrategyOptions& options) {
  const std::string& name = options.name;
  if (name == "bayesian") return MakeBayesian(std::move(space), options);
  if (name == "coordinate") return MakeCoordinate(std::move(space), options);
  if (name == "random") return std::make_unique<RandomStrategy>(std::move(space), options.seed);
  if (name == "exhaustive") {
    return std::make_unique<ExhaustiveStrategy>(std::move(space), options.seed);
  }
  const std::string near = DidYouMean(name, StrategyNames());
  return BadInput("unknown strategy '{}'{}", name,
                  near.empty() ? "; choose bayesian, coordinate, random or exhaustive" : near);
}

}  // namespace tuner
