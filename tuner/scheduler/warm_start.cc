#include "tuner/scheduler/warm_start.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/models/cases.h"
#include "tuner/scheduler/case_ledger.h"

namespace tuner {
namespace {

// So that a study of a thousand stored cases does not teach everything: the nearest searches for
// all running cases together, and the least for each.
constexpr size_t kNearestInAll = 24;
constexpr size_t kLeastNearest = 2;

struct StoredSearch {
  v1::Key key;
  int64_t updated_unix_us = 0;
  Source source;
  std::vector<std::pair<Values, Observation>> results;
};

// Those that are not running.
absl::StatusOr<std::vector<StoredSearch>> ListOthers(const StoreClient& store,
                                                     const std::vector<v1::Key>& running) {
  std::set<std::string> running_cases;
  for (const v1::Key& key : running) running_cases.insert(FromWire(key.case_values()).Identity());
  const v1::Key& ours = running.front();
  std::map<std::string, int> devices = {{ours.device_model(), 0}};
  std::map<std::pair<std::string, std::string>, int> revisions = {
      {{ours.revision(), ours.toolchain()}, 0}};
  ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> stored, store.ListKeys(ours.study()));
  std::vector<StoredSearch> others;
  for (const v1::KeySummary& summary : stored) {
    const v1::Key& key = summary.key();
    const Source source{
        .id = std::to_string(others.size()),
        .case_values = FromWire(key.case_values()),
        .device = devices.emplace(key.device_model(), devices.size()).first->second,
        .revision = revisions.try_emplace({key.revision(), key.toolchain()}, revisions.size())
                        .first->second};
    if (source.device != 0 || source.revision != 0 ||
        !running_cases.contains(source.case_values.Identity())) {
      others.push_back({key, summary.updated_unix_us(), source});
    }
  }
  return others;
}

std::set<size_t> NearestOf(const std::vector<StoredSearch>& others,
                           const std::vector<v1::Key>& running) {
  std::set<size_t> nearest;
  const size_t each =
      std::min(std::max(kNearestInAll / running.size(), kLeastNearest), others.size());
  for (const v1::Key& key : running) {
    const Values values = FromWire(key.case_values());
    std::vector<std::tuple<double, int64_t, size_t>> ranked;
    ranked.reserve(others.size());
    for (const StoredSearch& other : others) {
      ranked.emplace_back(CaseRemoteness(values, other.source.case_values), -other.updated_unix_us,
                          ranked.size());
    }
    std::ranges::sort(ranked);
    for (size_t i = 0; i < each; ++i) nearest.insert(std::get<size_t>(ranked[i]));
  }
  return nearest;
}

absl::Status ReadResults(const StoreClient& store, StoredSearch& search) {
  std::map<std::string, CaseLedger::Entry> entries;
  v1::ListTrialsRequest request;
  *request.mutable_key() = search.key;
  RETURN_IF_ERROR(store.ForEachTrial(request, [&](const v1::Trial& trial) {
    if (!AffectsStanding(trial)) return;
    CaseLedger::Entry& entry = entries[FromWire(trial.configuration()).Identity()];
    AddToStanding(trial, entry.standing);
    if (trial.outcome() == v1::OUTCOME_TOO_SLOW) entry.lower_bound_us = trial.time_us();
  }));
  for (const auto& [identity, entry] : entries) {
    search.results.emplace_back(FromWire(entry.standing.configuration()), entry.ToObservation());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<StrategyLink::Update> ReadWarmStart(const StoreClient& store,
                                                   const std::vector<v1::Key>& running) {
  ASSIGN_OR_RETURN(std::vector<StoredSearch> others, ListOthers(store, running));
  for (const size_t place : NearestOf(others, running)) {
    RETURN_IF_ERROR(ReadResults(store, others[place]));
  }
  return [searches = std::move(others)](Strategy& strategy) {
    for (const StoredSearch& search : searches) {
      for (const auto& [configuration, observation] : search.results) {
        strategy.Learn(search.source, configuration, observation);
      }
    }
  };
}

}  // namespace tuner
