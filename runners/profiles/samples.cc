#include "runners/profiles/samples.h"

#include <algorithm>

#include "common/records/outcome.h"
#include "common/values/median.h"

namespace tuner {

bool Samples::Add(double time_us) {
  if (!IsUsableTime(time_us)) return false;
  least_us_ = count_ == 0 ? time_us : std::min(least_us_, time_us);
  ++count_;
  if (kept_us_.size() < kMaxKept) {
    kept_us_.push_back(time_us);
  } else if (const uint64_t place = random_() % count_; place < kMaxKept) {
    kept_us_[place] = time_us;
  }
  return true;
}

double Samples::MedianUs() const { return kept_us_.empty() ? 0 : Median(kept_us_); }

}  // namespace tuner
