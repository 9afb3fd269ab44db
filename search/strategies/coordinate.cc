#include "search/strategies/coordinate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "search/space/nearby.h"

namespace tuner {
namespace {

constexpr double kNoTime = std::numeric_limits<double>::max();

// A few numbers that include zero, such as 0, 1 and 2, are more likely modes than sizes.
bool IsSize(const Parameter& parameter) {
  constexpr size_t kMostModes = 8;
  const auto is_number = [](const Value& v) { return AsNumber(v).has_value(); };
  if (!std::ranges::all_of(parameter.values, is_number)) return false;
  return parameter.values.size() > kMostModes ||
         std::ranges::all_of(parameter.values, [](const Value& v) { return *AsNumber(v) > 0; });
}

class Coordinate : public CaseStrategy {
 public:
  Coordinate(const WorkloadCase& searched, const StrategyOptions& options)
      : CaseStrategy(searched.space, options.seed),
        baseline_(searched.baseline),
        keep_no_slower_(options.keep_no_slower) {}

 private:
  // Where a sweep stands.
  struct Cursor {
    size_t parameter = 0;
    // For a size, 0 is up and 1 is down. Otherwise the value to try.
    uint32_t turn = 0;
    bool moved = false;
  };

  std::optional<Proposal> Choose() override {
    while (true) {
      if (!move_) move_ = NextMove();
      if (!move_) return std::nullopt;
      const Ledger::Entry* entry = ledger().Find(move_->point);
      if (entry == nullptr) return move_;
      if (!entry->observation) return std::nullopt;
      Conclude(*move_);
      move_.reset();
    }
  }

  double TimeOf(const Point& point) const {
    const Ledger::Entry* entry = ledger().Find(point);
    return entry->Is(Observation::Kind::kTimed) ? entry->observation->time_us : kNoTime;
  }

  bool WasKept(const Point& point) const { return std::ranges::find(path_, point) != path_.end(); }

  // The fastest point kept so far, which is the last one unless a re-timing has said otherwise.
  const Point& Current() const {
    return *std::ranges::min_element(path_.rbegin(), path_.rend(), {},
                                     [&](const Point& point) { return TimeOf(point); });
  }

  double KeepBelow(const Point& from) const {
    const double time = TimeOf(from);
    return keep_no_slower_ ? std::nextafter(time, kNoTime) : time;
  }

  void Conclude(const Proposal& move) {
    if (!move.step) {
      path_.push_back(move.point);
      return;
    }
    const double time = TimeOf(move.point);
    const bool kept = time < KeepBelow(move.step->from) && !WasKept(move.point);
    if (kept) {
      gained_ = gained_ || time < TimeOf(move.step->from);
      path_.push_back(move.point);
    }
    if (!IsSize(space().parameters()[cursor_.parameter])) {
      ++cursor_.turn;
    } else if (kept) {
      cursor_.moved = true;
    } else {
      cursor_.turn += cursor_.moved ? 2 : 1;
    }
  }

  std::optional<Proposal> NextMove() {
    while (!path_.empty()) {
      if (cursor_.parameter < space().parameters().size()) {
        const Point& from = Current();
        if (auto to = NextChange(from)) return Proposal{*to, Proposal::Step{from, KeepBelow(from)}};
        cursor_ = {.parameter = cursor_.parameter + 1};
      } else if (gained_ || !fine_) {
        fine_ = !gained_;
        gained_ = false;
        cursor_ = {};
      } else if (TimeOf(Current()) < kNoTime) {
        return std::nullopt;
      } else {
        // Nothing near the start runs, so start somewhere else.
        path_.clear();
        cursor_ = {};
        fine_ = false;
      }
    }
    return ProposalOf(Start());
  }

  std::optional<Point> Start() {
    if (const std::optional<Values> baseline = std::exchange(baseline_, std::nullopt)) {
      if (auto nearest = LegalPointNear(space(), *baseline)) return nearest;
    }
    // A draw that is taken already serves too, so that a resumed search starts where it did before.
    if (++draws_ <= ledger().entries().size()) return space().Sample(random());
    return ledger().DrawUntaken(random());
  }

  // Moves the cursor on to the next turn of its parameter that has a legal change.
  std::optional<Point> NextChange(const Point& from) {
    const size_t p = cursor_.parameter;
    const Parameter& parameter = space().parameters()[p];
    const bool size = IsSize(parameter);
    for (; cursor_.turn < (size ? 2 : parameter.values.size()); ++cursor_.turn) {
      std::vector<uint32_t> choices = size ? SizeChoices(from[p]) : std::vector{cursor_.turn};
      std::erase(choices, from[p]);
      if (auto to = Change(from, choices)) return to;
      if (size && cursor_.moved) break;
    }
    return std::nullopt;
  }

  // The values in the cursor's direction, those closest to where a step aims first.
  std::vector<uint32_t> SizeChoices(uint32_t from) const {
    const std::vector<Value>& values = space().parameters()[cursor_.parameter].values;
    const double own = *AsNumber(values[from]);
    const bool up = cursor_.turn == 0;
    const double aim = fine_ ? own : own * (up ? 2 : 0.5);
    std::vector<uint32_t> choices(values.size());
    std::iota(choices.begin(), choices.end(), 0);
    std::erase_if(choices, [&](uint32_t i) { return (*AsNumber(values[i]) > own) != up; });
    std::ranges::stable_sort(choices, {},
                             [&](uint32_t i) { return std::abs(*AsNumber(values[i]) - aim); });
    return choices;
  }

  // The first choice that is legal by itself. Only where constraints block every change of the
  // parameter do others move with it.
  std::optional<Point> Change(const Point& from, const std::vector<uint32_t>& choices) const {
    const size_t p = cursor_.parameter;
    Point to = from;
    for (const uint32_t choice : choices) {
      to[p] = choice;
      if (space().IsLegal(to)) return to;
    }
    if (choices.empty()) return std::nullopt;
    for (to[p] = 0; to[p] < space().parameters()[p].values.size(); ++to[p]) {
      if (to[p] != from[p] && space().IsLegal(to)) return std::nullopt;
    }
    constexpr size_t kMostRepairs = 4;
    for (size_t i = 0; i < std::min(choices.size(), kMostRepairs); ++i) {
      to[p] = choices[i];
      if (auto together = NearestLegal(space(), to, p)) return together;
    }
    return std::nullopt;
  }

  // Until it has been used.
  std::optional<Values> baseline_;
  bool keep_no_slower_;
  size_t draws_ = 0;
  // The start, and every point kept since.
  std::vector<Point> path_;
  // The move that waits for its result.
  std::optional<Proposal> move_;
  Cursor cursor_;
  // Whether this sweep has gained, and whether it moves sizes to their adjacent values.
  bool gained_ = false;
  bool fine_ = false;
};

}  // namespace

std::unique_ptr<CaseStrategy> MakeCoordinate(const WorkloadCase& searched,
                                             const StrategyOptions& options) {
  return std::make_unique<Coordinate>(searched, options);
}

}  // namespace tuner
