// The points of one case that are taken, and what is known of them.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "search/models/observation.h"
#include "search/space/space.h"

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
  Ledger(const Ledger&) = delete;

  const Space& space() const { return *space_; }
  // In the order in which they were taken.
  const std::deque<Entry>& entries() const { return entries_; }
  // Those that are not pending.
  size_t observed() const { return observed_; }
  // Null if the point is neither pending nor observed.
  const Entry* Find(const Point& point) const;
  // Those that were timed, fastest first; then those that were cut short; then the failures.
  const std::vector<const Entry*>& Ranked() const;
  // Null if none was timed.
  const Entry* Best() const;

  // Makes the point pending, unless it is taken already.
  void Take(const Point& point);
  // Replaces what was known of it.
  void Record(const Point& point, const Observation& observation);

  // A legal point that is not taken, at random or in the space's order. Nothing if none is left.
  std::optional<Point> DrawUntaken(Random& random);
  std::optional<Point> NextUntaken();

 private:
  std::shared_ptr<const Space> space_;
  std::deque<Entry> entries_;
  std::unordered_map<Point, size_t, PointHash> places_;
  size_t observed_ = 0;
  mutable std::optional<std::vector<const Entry*>> ranked_;
  bool walking_ = false;
  // Every point before it is taken.
  std::optional<Point> cursor_;
};

}  // namespace tuner
