#include "search/strategies/prices.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>
#include <utility>

namespace tuner {
namespace {

// With this many trials left for each case, a trial of the budget is worth as much as a build.
constexpr double kScarceTrials = 4;

}  // namespace

Prices::Prices(const Costs& costs, const Allowance& allowance, std::span<const size_t> open)
    : costs_(costs), building_(1.0 / allowance.build_jobs) {
  const auto cases = static_cast<double>(open.size());
  double left = 0;
  double device_seconds = 0;
  for (const size_t c : open) {
    left += static_cast<double>(allowance.trials[c]);
    device_seconds += costs.DeviceSeconds(c) / cases;
  }
  left = std::min(left, static_cast<double>(allowance.total_trials)) / cases;
  const double build = building_ * costs.NewBuildSeconds();
  trial_ = (build + device_seconds) * std::pow(kScarceTrials / left, 2);
  builds_matter_ = build > device_seconds + trial_;
  if (!builds_matter_) return;
  std::vector<Point> under_way = costs.UnderWay();
  builder_is_free_ = std::ssize(under_way) < allowance.build_jobs;
  if (costs.BuildsAreShared()) coming_ = std::move(under_way);
}

void Prices::Bid(const Shortlist& shortlist, double weight) {
  if (!costs_.BuildsAreShared()) return;
  std::unordered_set<size_t> met;
  for (const Shortlist::Option& option : shortlist.options()) {
    if (!costs_.IsMade(option.build) && met.insert(option.build).second)
      bids_[option.build] += weight * option.gain;
  }
}

double Prices::Of(size_t case_index, const Shortlist::Option& option, double weight) const {
  const auto bid = bids_.find(option.build);
  const double share =
      bid != bids_.end() && bid->second > 0 ? std::min(weight * option.gain / bid->second, 1.0) : 1;
  return Least(case_index) + share * building_ * costs_.BuildSeconds(case_index, option.build);
}

}  // namespace tuner
