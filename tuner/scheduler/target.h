// All cases of a search on one device model. Models are tuned side by side and never compared.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "tuner/fleet/fleet.h"
#include "tuner/scheduler/proposer.h"
#include "tuner/scheduler/recorder.h"

namespace tuner {

absl::StatusOr<std::unique_ptr<Proposer>> MakeProposer(const std::deque<CasePlan>& plans,
                                                       const SearchOptions& options);

struct Target {
  bool Any(bool (CaseSearch::*holds)() const) const;
  // How many builds its usable devices can have in flight.
  int BuildJobs() const;

  // Once all cases have started.
  absl::Status AddStartingPoints(const StoreClient& store);
  absl::Status StartWarm(const StoreClient& store);
  // Does nothing until every other case is done.
  void PassWinnersToRegressionCases();

  Recorder recorder;
  std::unique_ptr<Proposer> proposer;
  std::deque<CaseSearch> cases;
  std::set<const Fleet::Device*> devices;
  // By a configuration's identity, the runner that last built it.
  std::map<std::string, const RunnerClient*> built_on;
  enum { kProbeWanted, kProbeRunning, kProbed } probe = kProbeWanted;
  int probe_faults = 0;
  uint32_t builds_ahead = 0;
};

}  // namespace tuner
