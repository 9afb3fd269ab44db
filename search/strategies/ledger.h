// What every strategy keeps: the points that are taken, and what is known of them.
#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "search/strategies/strategy.h"

namespace tuner {

class Ledger {
 public:
  struct Entry {
    Point point;
    // Nothing while it is pending.
    std::optional<Observation> observation;

    bool Is(Observation::Kind kind) const { return observation && observation->kind == kind; }
  };

  explicit Ledger(std::shared_ptr<const Space> space) : space_(std::move(space)) {}

  // In the order in which they were taken.
  const std::vector<Entry>& entries() const { return entries_; }
  // Null if the point is neither pending nor observed. Valid until the next change.
  const Entry* Find(const Point& point) const;

  // Makes the point pending, unless it is taken already.
  Entry& Take(const Point& point);

  // A legal point that is not taken, at random or in the space's order. Nothing if none is left.
  std::optional<Point> DrawUntaken(Random& random);
  std::optional<Point> NextUntaken();

 private:
  std::shared_ptr<const Space> space_;
  std::vector<Entry> entries_;
  std::unordered_map<Point, size_t, PointHash> places_;
  bool walking_ = false;
  // Every point before it is taken.
  std::optional<Point> cursor_;
};

// A strategy that writes all that it is told into a ledger, and only has to choose.
class LedgerStrategy : public Strategy {
 public:
  std::optional<Proposal> Propose() final;
  void MarkPending(const Point& point) final { ledger_.Take(point); }
  void Observe(const Point& point, const Observation& observation) final {
    ledger_.Take(point).observation = observation;
  }

 protected:
  LedgerStrategy(std::shared_ptr<const Space> space, uint64_t seed)
      : space_(space), ledger_(std::move(space)), random_(seed) {}

  // As Propose, but leaves the ledger alone. The space is not empty.
  virtual std::optional<Proposal> Choose() = 0;

  const Space& space() const { return *space_; }
  Ledger& ledger() { return ledger_; }
  const Ledger& ledger() const { return ledger_; }
  Random& random() { return random_; }

 private:
  std::shared_ptr<const Space> space_;
  Ledger ledger_;
  Random random_;
};

inline std::optional<Proposal> ProposalOf(std::optional<Point> point) {
  if (!point) return std::nullopt;
  return Proposal{*std::move(point)};
}

}  // namespace tuner
