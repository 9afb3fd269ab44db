#include "search/strategies/costs.h"

#include <algorithm>
#include <cmath>

#include "common/values/median.h"

namespace tuner {
namespace {

constexpr size_t kLatestKept = 15;
// What no trial is quicker than.
constexpr double kLeastSeconds = 0.01;

}  // namespace

void Costs::Latest::Add(double seconds) {
  seconds_.push_back(std::max(seconds, kLeastSeconds));
  if (seconds_.size() > kLatestKept) seconds_.pop_front();
  usual_ = std::exp2(std::round(std::log2(Median({seconds_.begin(), seconds_.end()}))));
}

Costs::Novelty Costs::NoveltyOf(size_t case_index, size_t build) const {
  const auto made = made_on_.find(build);
  if (made == made_on_.end()) return kNew;
  return made->second.contains(case_index) ? kSameCase : kOtherCase;
}

void Costs::Start(size_t case_index, size_t build, const Point& point) {
  pending_.try_emplace({case_index, point},
                       Pending{build, NoveltyOf(case_index, build), Awaits(case_index, build)});
}

void Costs::Finish(size_t case_index, size_t build, const Point& point) {
  pending_.erase({case_index, point});
  if (!IsMade(build)) made_.push_back(point);
  made_on_[build].insert(case_index);
}

void Costs::Note(size_t case_index, const Point& point, const TrialCost& cost) {
  const auto pending = pending_.find({case_index, point});
  if (pending == pending_.end()) return;
  if (!pending->second.waits) building_[pending->second.novelty].Add(cost.build_seconds);
  if (cost.device_seconds == 0) return;
  device_[case_index].Add(cost.device_seconds);
  any_device_.Add(cost.device_seconds);
}

double Costs::DeviceSeconds(size_t case_index) const {
  const double own = device_[case_index].Usual();
  return own > 0 ? own : std::max(any_device_.Usual(), kLeastSeconds);
}

double Costs::BuildSeconds(size_t case_index, size_t build) const {
  return building_[NoveltyOf(case_index, build)].Usual();
}

bool Costs::Awaits(size_t case_index, size_t build) const {
  if (NoveltyOf(case_index, build) != kNew) return false;
  return std::ranges::any_of(pending_, [&](const auto& one) { return one.second.build == build; });
}

std::vector<Point> Costs::UnderWay() const {
  std::vector<Point> points;
  for (const auto& [trial, pending] : pending_) {
    if (!pending.waits && IsDear(pending.novelty)) points.push_back(trial.second);
  }
  return points;
}

}  // namespace tuner
