// A strategy for one case, which writes all that it is told into a ledger and only has to choose.
#pragma once

#include "search/models/ledger.h"
#include "search/strategies/strategy.h"

namespace tuner {

class CaseStrategy : public Strategy {
 public:
  Decision Propose(const Allowance& /*allowance*/) final {
    std::optional<Proposal> proposal = space().empty() ? std::nullopt : Choose();
    if (!proposal) return {.idle = {0}};
    ledger_.Take(proposal->point);
    return {std::move(proposal)};
  }
  void MarkPending(size_t /*case_index*/, const Point& point) final { ledger_.Take(point); }
  void Observe(size_t /*case_index*/, const Point& point, const Observation& observation) final {
    ledger_.Record(point, observation);
  }

 protected:
  CaseStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : ledger_(std::move(space)), random_(seed) {}

  // As Propose, but leaves the ledger alone. The space is not empty.
  virtual std::optional<Proposal> Choose() = 0;

  const Space& space() const { return ledger_.space(); }
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }
  Random& random() { return random_; }

 private:
  Ledger ledger_;
  Random random_;
};

inline std::optional<Proposal> ProposalOf(std::optional<Point> point) {
  if (!point) return std::nullopt;
  return Proposal{*std::move(point)};
}

}  // namespace tuner
