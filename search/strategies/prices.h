// What each option costs, in seconds, for one decision.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "search/strategies/costs.h"
#include "search/strategies/shortlist.h"

namespace tuner {

// A trial costs its seconds on the device, its share of a build if it needs one, and something for
// using up a trial of the budget. So a search with few trials left spends them on the largest
// gains, and one with many on the quickest.
class Prices {
 public:
  // `open` are the cases that may get a trial; at least one. `costs` outlives this.
  Prices(const Costs& costs, const Allowance& allowance, std::span<const size_t> open);

  // Whether a new build costs more than all else of a trial.
  bool builds_matter() const { return builds_matter_; }
  // Whether a trial that needs a build would have to wait for others to end.
  bool builders_are_busy() const { return builds_matter_ && !builder_is_free_; }
  // Builds under way that the other cases will try too.
  std::span<const Point> coming() const { return coming_; }

  // Where a build serves all cases, each pays for it in proportion to its gain. Call it once for
  // each case.
  void Bid(const Shortlist& shortlist, double weight);

  // With no build.
  double Least(size_t case_index) const { return costs_.DeviceSeconds(case_index) + trial_; }
  double Of(size_t case_index, const Shortlist::Option& option, double weight) const;
  // Of the price of a trial with no build, the share that is left while the device has nothing to
  // do.
  double IdleShare(size_t case_index) const { return trial_ / Least(case_index); }

 private:
  const Costs& costs_;
  // For a trial of the budget, and for a second of building.
  double trial_ = 0;
  double building_ = 0;
  bool builds_matter_ = false;
  bool builder_is_free_ = true;
  std::vector<Point> coming_;
  // By build.
  std::unordered_map<size_t, double> bids_;
};

}  // namespace tuner
