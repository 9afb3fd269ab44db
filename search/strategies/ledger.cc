#include "search/strategies/ledger.h"

namespace tuner {

const Ledger::Entry* Ledger::Find(const Point& point) const {
  const auto found = places_.find(point);
  return found == places_.end() ? nullptr : &entries_[found->second];
}

Ledger::Entry& Ledger::Take(const Point& point) {
  const auto [place, added] = places_.emplace(point, entries_.size());
  if (added) entries_.push_back({point});
  return entries_[place->second];
}

std::optional<Point> Ledger::DrawUntaken(Random& random) {
  // A resumed search with the same seed draws all of its old points again first.
  for (size_t tries = entries_.size() + 64; tries > 0; --tries) {
    std::optional<Point> point = space_->Sample(random);
    if (!point) break;
    if (Find(*point) == nullptr) return point;
  }
  return NextUntaken();
}

std::optional<Point> Ledger::NextUntaken() {
  if (!walking_) cursor_ = space_->First();
  walking_ = true;
  while (cursor_ && Find(*cursor_) != nullptr) cursor_ = space_->Next(*cursor_);
  return cursor_;
}

std::optional<Proposal> LedgerStrategy::Propose() {
  if (space_->empty()) return std::nullopt;
  std::optional<Proposal> proposal = Choose();
  if (proposal) ledger_.Take(proposal->point);
  return proposal;
}

}  // namespace tuner
