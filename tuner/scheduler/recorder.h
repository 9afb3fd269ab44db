// Turns tasks into jobs, and their results into stored records, for one run on one device model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "store/service/store_client.h"
#include "tuner/fleet/fleet.h"
#include "tuner/scheduler/task.h"

namespace tuner {

class Recorder {
 public:
  // Stores `search` with what it lacks filled in, and the files that it refers to. It must come
  // with its purpose, and for a search its strategy and seed.
  static absl::StatusOr<Recorder> Begin(const StoreClient& store, const Study& study,
                                        const Fleet::Device& device, v1::Search search,
                                        const std::vector<std::string>& command_line);

  const v1::Search& search() const { return search_; }
  v1::Key KeyOf(const Values& case_values) const;

  // Takes the case's trials, oldest first. The first in which the baseline succeeded sets the
  // study's limits on metrics.
  void Learn(const CasePlan& plan, const v1::Trial& trial);
  // Sets those limits instead, for the baseline too.
  void HoldTo(const MetricLimits& limits);
  const MetricLimits& limits() const { return limits_; }
  // Whether the study has limits that the baseline has yet to set, and this is not the baseline.
  bool LacksLimits(const CasePlan& plan, const Task& task) const;

  absl::StatusOr<Work> WorkFor(const CasePlan& plan, const Task& task,
                               const Fleet::Device& device) const;
  // The edit probe, in the workers that the trials use.
  absl::StatusOr<Work> ProbeWork(const CasePlan& plan, const Fleet::Device& device) const;
  v1::Trial TrialOf(const CasePlan& plan, const Task& task, const Fleet::Device& device,
                    const JobReport& report) const;

  // A record that voids the timings of the trial's configuration so far.
  static v1::Trial VoidingOf(v1::Trial trial, const std::string& reason);

  // Synced when they return. With `set_aside`, a record that says so follows in the same write.
  absl::Status Store(const v1::Trial& trial, const JobReport& report, bool set_aside) const;
  absl::Status Store(v1::Verdict verdict, const Values& case_values) const;

 private:
  Recorder(const StoreClient& store, v1::Search search)
      : store_(&store), search_(std::move(search)) {}

  // Says who asks, and which caches the job may use.
  void Sign(v1::Job& job, const Study& study, const Fleet::Device& device) const;

  const StoreClient* store_;
  v1::Search search_;
  MetricLimits limits_;
  bool baseline_is_bound_ = false;
};

// Lines that say why the trials of the last search on this model do not count for this one, naming
// the files that changed. None if they do count.
absl::StatusOr<std::vector<std::string>> ExplainFreshStart(const StoreClient& store,
                                                           const Study& study,
                                                           const Fleet::Device& device);

}  // namespace tuner
