#include "search/models/ledger.h"

#include <algorithm>

namespace tuner {

const Ledger::Entry* Ledger::Find(const Point& point) const {
  const auto found = places_.find(point);
  return found == places_.end() ? nullptr : &entries_[found->second];
}

void Ledger::Take(const Point& point) {
  if (places_.emplace(point, entries_.size()).second) entries_.push_back({point});
}

void Ledger::Record(const Point& point, const Observation& observation) {
  Take(point);
  std::optional<Observation>& known = entries_[places_.at(point)].observation;
  if (!known) ++observed_;
  known = observation;
  ranked_.reset();
}

const std::vector<const Ledger::Entry*>& Ledger::Ranked() const {
  if (ranked_) return *ranked_;
  ranked_.emplace();
  for (const Entry& entry : entries_) {
    if (entry.observation && !entry.Is(Observation::Kind::kUnknown)) ranked_->push_back(&entry);
  }
  std::ranges::stable_sort(*ranked_, {}, [](const Entry* entry) {
    const Observation& seen = *entry->observation;
    return std::pair(seen.kind, seen.kind == Observation::Kind::kFailed ? 0 : seen.time_us);
  });
  return *ranked_;
}

const Ledger::Entry* Ledger::Best() const {
  return !Ranked().empty() && Ranked()[0]->Is(Observation::Kind::kTimed) ? Ranked()[0] : nullptr;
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

}  // namespace tuner
