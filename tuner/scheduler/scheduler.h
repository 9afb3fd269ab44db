// The loop of `tuner search`: hands each case's tasks to idle devices and stores what comes back.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "search/confirmation/answer.h"
#include "store/service/store_client.h"
#include "tuner/fleet/event_loop.h"
#include "tuner/fleet/fleet.h"
#include "tuner/fleet/runners.h"
#include "tuner/scheduler/case_search.h"
#include "tuner/scheduler/planner.h"
#include "tuner/scheduler/time_split.h"

namespace tuner {

// How one case ended on one device model.
struct CaseSummary {
  StudyCase study_case;
  std::string device_model;
  // What `tuner best` now answers.
  std::optional<Choice> answer;
  // Distinct configurations, in all and by outcome.
  int trials = 0;
  std::map<v1::Outcome, int> outcomes;
  // kNone if the search was cut off first.
  StopReason stop_reason = StopReason::kNone;
  // From the search; a verdict has its own.
  std::optional<double> baseline_time_us;
  // For a regression case, the other cases' winners that fail on it.
  std::vector<Values> failed_winners;
  std::vector<std::string> warnings;
};

struct SearchSummary {
  // Why it was cut off, if it was; kCancelled for an interrupt.
  absl::Status ending;
  std::vector<CaseSummary> cases;
  TimeSplit time;
};

// Called on the thread of RunSearch.
class SearchObserver {
 public:
  virtual ~SearchObserver() = default;
  // The case lives until RunSearch returns.
  virtual void OnCase(const CaseSearch& /*search*/) {}
  // The trial is on disk.
  virtual void OnTrial(const CaseSearch& /*search*/, const v1::Trial& /*trial*/) {}
  virtual void OnNotice(const std::string& /*text*/) {}
  // Several times a second.
  virtual void OnDevices(const std::deque<Fleet::Device>& /*devices*/) {}
  // Several times a second, with about how many seconds are left if that is known.
  virtual void OnTick(std::optional<double> /*seconds_left*/) {}
};

// Handles SIGINT while it runs. Whatever ends it, no job is left running. The budget's seconds
// count from the making of the loop.
SearchSummary RunSearch(EventLoop& loop, Planner& planner, const Runners& runners,
                        const StoreClient& store, const SearchOptions& options,
                        SearchObserver& observer);

}  // namespace tuner
