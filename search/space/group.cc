#include "search/space/group.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

namespace tuner {
namespace {

using Verdict = Frame::Verdict;

// Combinations tried while listing: for any group, and for one in which legal ones are rare.
constexpr double kListingWork = 1 << 17;
constexpr double kRareListingWork = 1 << 22;
constexpr size_t kMaxListedCells = 1 << 22;
// Draws after which legal combinations count as rare, and as too rare for blind draws.
constexpr int kRareTries = 1 << 13;
constexpr int kSparseTries = 1 << 20;
constexpr int64_t kWalkWork = 1 << 25;
// Combinations judged in the study's order, to meet errors that early pruning would hide.
constexpr double kProbes = 1024;
constexpr double kMaxCounted = 1 << 24;
constexpr int kCountSamples = 1 << 19;

bool Has(const std::vector<uint32_t>& list, uint32_t item) {
  return std::ranges::find(list, item) != list.end();
}

// Again and again, the parameters of the constraint that adds the fewest combinations.
std::vector<uint32_t> OrderForPruning(const Rules& rules, std::vector<uint32_t> constraints) {
  std::vector<uint32_t> order;
  std::vector<bool> placed(rules.parameters.size());
  const auto added = [&](uint32_t constraint) {
    double combinations = 1;
    for (const uint32_t p : rules.constraints[constraint].parameters) {
      if (!placed[p]) combinations *= static_cast<double>(rules.parameters[p].values.size());
    }
    return combinations;
  };
  while (!constraints.empty()) {
    const auto next = std::ranges::min_element(constraints, {}, added);
    for (const uint32_t p : rules.constraints[*next].parameters) {
      if (!placed[p]) order.push_back(p);
      placed[p] = true;
    }
    constraints.erase(next);
  }
  return order;
}

}  // namespace

Group::Group(const Rules& rules, std::vector<uint32_t> constraints,
             std::vector<uint32_t> parameters)
    : parameters_(std::move(parameters)),
      constraints_(std::move(constraints)),
      due_(parameters_.size() + 1) {
  for (const uint32_t p : parameters_) sizes_.push_back(rules.parameters[p].values.size());
  for (uint32_t place = 0; place < constraints_.size(); ++place) {
    const std::vector<uint32_t>& read = rules.constraints[constraints_[place]].parameters;
    size_t depth = parameters_.size();
    while (depth > 0 && !Has(read, parameters_[depth - 1])) --depth;
    due_[depth].push_back(place);
  }
}

std::vector<Group> Group::Split(const Rules& rules) {
  // Each parameter is labelled with the first one that it is tied to.
  std::vector<uint32_t> labels(rules.parameters.size());
  std::iota(labels.begin(), labels.end(), 0);
  for (const Formula& constraint : rules.constraints) {
    for (const uint32_t p : constraint.parameters) {
      const auto [low, high] = std::minmax({labels[p], labels[constraint.parameters[0]]});
      std::ranges::replace(labels, high, low);
    }
  }
  // The last entry is for the constraints that read no parameter.
  std::vector<std::vector<uint32_t>> constraints(labels.size() + 1);
  for (uint32_t c = 0; c < rules.constraints.size(); ++c) {
    const std::vector<uint32_t>& read = rules.constraints[c].parameters;
    constraints[read.empty() ? labels.size() : labels[read[0]]].push_back(c);
  }
  std::vector<Group> groups;
  for (uint32_t label = 0; label < constraints.size(); ++label) {
    if (!constraints[label].empty()) {
      groups.push_back(
          Group(rules, constraints[label], OrderForPruning(rules, constraints[label])));
    } else if (label < labels.size() && labels[label] == label) {
      groups.push_back(Group(rules, {}, {label}));
    }
  }
  return groups;
}

Group Group::Listing(const Rules& rules, std::vector<Point> points) {
  std::vector<uint32_t> parameters(rules.parameters.size());
  std::iota(parameters.begin(), parameters.end(), 0);
  Group group(rules, {}, std::move(parameters));
  std::ranges::sort(points);
  points.erase(std::unique(points.begin(), points.end()), points.end());
  for (const Point& point : points)
    group.rows_.insert(group.rows_.end(), point.begin(), point.end());
  group.depth_ = group.parameters_.size();
  group.row_count_ = points.size();
  group.empty_ = points.empty();
  return group;
}

double Group::CombinationsFrom(size_t level) const {
  return std::accumulate(sizes_.begin() + level, sizes_.end(), 1.0, std::multiplies<>());
}

void Group::SetRow(size_t row, Frame& frame) const {
  for (size_t level = 0; level < depth_; ++level) frame.Set(parameters_[level], Row(row)[level]);
}

void Group::Spell(uint64_t number, Frame& frame) const {
  for (size_t level = 0; level < sizes_.size(); number /= sizes_[level++]) {
    frame.Set(parameters_[level], number % sizes_[level]);
  }
}

void Group::Scatter(Frame& frame, Random& random) const {
  for (size_t level = 0; level < sizes_.size(); ++level) {
    frame.Set(parameters_[level], RandomIndex(sizes_[level], random));
  }
}

size_t Group::LowerBound(const Frame& frame) const {
  const auto value = [&](uint32_t parameter) { return frame.point()[parameter]; };
  const auto rows = std::views::iota(size_t{0}, row_count_);
  return *std::ranges::partition_point(rows, [&](size_t row) {
    return std::ranges::lexicographical_compare(Row(row), std::span(parameters_).first(depth_), {},
                                                {}, value);
  });
}

bool Group::PassesInOrder(Frame& frame, absl::Status& error) const {
  for (const uint32_t constraint : constraints_) {
    const Verdict verdict = frame.Judge(constraint);
    if (verdict == Verdict::kError && error.ok()) error = frame.Error();
    if (verdict != Verdict::kHolds) return false;
  }
  return true;
}

bool Group::Passes(size_t depth, Frame& frame, absl::Status& error) const {
  for (const uint32_t place : due_[depth]) {
    const Verdict verdict = frame.Judge(constraints_[place]);
    if (verdict == Verdict::kHolds) continue;
    // An earlier constraint at a deeper level may guard this one, so the whole order decides, with
    // whatever values those levels hold. The combination is illegal either way.
    if (verdict == Verdict::kError && error.ok()) PassesInOrder(frame, error);
    return false;
  }
  return true;
}

void Group::ListMore(double work, Frame& frame, absl::Status& error) {
  while (!listed()) {
    work -= static_cast<double>(row_count_) * sizes_[depth_];
    if (work < 0) return;
    std::vector<uint32_t> longer;
    for (size_t row = 0; row < row_count_; ++row) {
      SetRow(row, frame);
      for (uint32_t index = 0; index < sizes_[depth_]; ++index) {
        frame.Set(parameters_[depth_], index);
        if (!Passes(depth_ + 1, frame, error)) continue;
        longer.insert(longer.end(), Row(row).begin(), Row(row).end());
        longer.push_back(index);
      }
      if (longer.size() > kMaxListedCells) return;
    }
    longer.shrink_to_fit();
    rows_ = std::move(longer);
    row_count_ = rows_.size() / ++depth_;
  }
}

bool Group::TryOnce(Frame& frame, Random& random, absl::Status& error) const {
  SetRow(RandomIndex(row_count_, random), frame);
  for (size_t level = depth_; level < sizes_.size(); ++level) {
    frame.Set(parameters_[level], RandomIndex(sizes_[level], random));
    if (!Passes(level + 1, frame, error)) return false;
  }
  return true;
}

int Group::CountHits(int tries, int enough, Frame& frame, absl::Status& error) const {
  Random random(tries);
  int hits = 0;
  for (; tries > 0 && hits < enough; --tries) hits += TryOnce(frame, random, error) ? 1 : 0;
  return hits;
}

void Group::Survey(Frame& frame, absl::Status& error) {
  Random random(0);
  const double combinations = constraints_.empty() ? 0 : CombinationsFrom(0);
  for (int probe = 0; probe < std::min(combinations, kProbes) && error.ok(); ++probe) {
    if (combinations <= kProbes) {
      Spell(probe, frame);
    } else {
      Scatter(frame, random);
    }
    PassesInOrder(frame, error);
  }
  if (!error.ok()) return;

  if (!Passes(0, frame, error)) row_count_ = 0;
  ListMore(kListingWork, frame, error);
  constexpr int kEnoughHits = 64;
  if (!listed() && CountHits(kRareTries, kEnoughHits, frame, error) < kEnoughHits) {
    ListMore(kRareListingWork, frame, error);
    sparse_ = !listed() && CountHits(kSparseTries, 2, frame, error) < 2;
  }
  int64_t work = kSparseTries * 4;
  empty_ = row_count_ == 0 || (sparse_ && !Sample(frame, random, work, error));
}

bool Group::Allows(Frame& frame, absl::Status& error) const {
  if (!listed()) return PassesInOrder(frame, error);
  const size_t row = LowerBound(frame);
  return row < row_count_ && std::ranges::equal(
                                 Row(row), parameters_, {}, {},
                                 [&](uint32_t parameter) { return frame.point()[parameter]; });
}

bool Group::Backtrack(size_t level, Frame& frame, Random& random, int64_t& work,
                      absl::Status& error) const {
  if (level == sizes_.size()) return true;
  const uint32_t start = RandomIndex(sizes_[level], random);
  // Few branches a level, so that a hopeless early choice is soon given up.
  int branches = 2;
  for (uint32_t i = 0; i < sizes_[level] && branches > 0 && --work > 0; ++i) {
    frame.Set(parameters_[level], (start + i) % sizes_[level]);
    if (!Passes(level + 1, frame, error)) continue;
    if (Backtrack(level + 1, frame, random, work, error)) return true;
    --branches;
  }
  return false;
}

bool Group::Sample(Frame& frame, Random& random, int64_t& work, absl::Status& error) const {
  while (row_count_ > 0 && --work > 0) {
    if (sparse_) {
      SetRow(RandomIndex(row_count_, random), frame);
      if (Backtrack(depth_, frame, random, work, error)) return true;
    } else if (TryOnce(frame, random, error)) {
      return true;
    }
  }
  return false;
}

bool Group::Walk(size_t level, bool resume, Frame& frame, int64_t& work,
                 absl::Status& error) const {
  // When resuming, the frame's own combination is the one to pass over.
  if (level == sizes_.size()) return !resume;
  for (uint32_t index = resume ? frame.point()[parameters_[level]] : 0;
       index < sizes_[level] && --work > 0; ++index, resume = false) {
    frame.Set(parameters_[level], index);
    if (Passes(level + 1, frame, error) && Walk(level + 1, resume, frame, work, error)) return true;
  }
  return false;
}

bool Group::WalkRows(size_t row, bool resume, Frame& frame, absl::Status& error) const {
  for (int64_t work = kWalkWork; row < row_count_ && work > 0; ++row, resume = false) {
    SetRow(row, frame);
    if (Walk(depth_, resume, frame, work, error)) return true;
  }
  return false;
}

bool Group::First(Frame& frame, absl::Status& error) const {
  return WalkRows(0, false, frame, error);
}

bool Group::Next(Frame& frame, absl::Status& error) const {
  return WalkRows(LowerBound(frame), true, frame, error);
}

void Group::Tally(std::span<const Verdict> verdicts, double weight, Counts& counts) {
  int broken = 0;
  size_t last = 0;
  for (size_t place = 0; place < verdicts.size(); ++place) {
    // An error counts only where no earlier constraint guards against it.
    if (verdicts[place] == Verdict::kHolds) continue;
    if (verdicts[place] == Verdict::kError && broken > 0) continue;
    counts.breaking[place] += weight;
    ++broken;
    last = place;
  }
  if (broken == 0) counts.legal += weight;
  if (broken == 1) counts.breaking_alone[last] += weight;
}

void Group::CountAll(size_t depth, Frame& frame, std::vector<Verdict>& verdicts,
                     Counts& counts) const {
  for (const uint32_t place : due_[depth]) verdicts[place] = frame.Judge(constraints_[place]);
  if (depth == sizes_.size()) return Tally(verdicts, 1, counts);
  for (uint32_t index = 0; index < sizes_[depth]; ++index) {
    frame.Set(parameters_[depth], index);
    CountAll(depth + 1, frame, verdicts, counts);
  }
}

Group::Counts Group::Count(Frame& frame) const {
  Counts counts{.combinations = CombinationsFrom(0),
                .breaking = std::vector<double>(constraints_.size()),
                .breaking_alone = std::vector<double>(constraints_.size())};
  std::vector<Verdict> verdicts(constraints_.size());
  if (constraints_.empty()) {
    counts.legal = listed() ? static_cast<double>(row_count_) : counts.combinations;
    return counts;
  }
  if (counts.combinations <= kMaxCounted) {
    CountAll(0, frame, verdicts, counts);
    return counts;
  }
  counts.exact = false;
  Random random(0);
  for (int sample = 0; sample < kCountSamples; ++sample) {
    Scatter(frame, random);
    std::ranges::transform(constraints_, verdicts.begin(),
                           [&](uint32_t c) { return frame.Judge(c); });
    Tally(verdicts, counts.combinations / kCountSamples, counts);
  }
  // Draws that start from the rows hit far more often than blind ones.
  counts.legal = static_cast<double>(row_count_) * CombinationsFrom(depth_);
  if (!listed()) {
    absl::Status ignored;
    counts.legal *= CountHits(kSparseTries, kSparseTries, frame, ignored) / double{kSparseTries};
    counts.legal = std::max(std::round(counts.legal), empty_ ? 0.0 : 1.0);
  }
  return counts;
}

}  // namespace tuner
