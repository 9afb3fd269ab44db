#include "tuner/scheduler/warm_start.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/models/history.h"

namespace tuner {
namespace {

// So that a study of a thousand cases does not teach each of them everything.
constexpr size_t kMostFeeds = 24;

bool SameRevision(const v1::Key& a, const v1::Key& b) {
  return a.revision() == b.revision() && a.toolchain() == b.toolchain();
}

}  // namespace

absl::StatusOr<WarmStart> WarmStart::Begin(const StoreClient& store,
                                           const std::vector<v1::Key>& running) {
  WarmStart warm(store);
  std::set<std::string> running_cases;
  for (const v1::Key& key : running) {
    warm.feeds_.push_back({key, FromWire(key.case_values()), std::numeric_limits<int64_t>::max()});
    running_cases.insert(warm.feeds_.back().case_values.Identity());
  }
  const v1::Key& ours = running.front();
  ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> stored, store.ListKeys(ours.study()));
  for (const v1::KeySummary& summary : stored) {
    const v1::Key& key = summary.key();
    const Values values = FromWire(key.case_values());
    if (!SameRevision(key, ours) || key.device_model() != ours.device_model() ||
        !running_cases.contains(values.Identity())) {
      warm.feeds_.push_back({key, values, summary.updated_unix_us()});
    }
  }
  return warm;
}

std::vector<size_t> WarmStart::NearestFeeds(size_t index) const {
  std::vector<std::tuple<double, int64_t, size_t>> ranked;
  for (size_t other = 0; other < feeds_.size(); ++other) {
    if (other == index) continue;
    const double distance = CaseRemoteness(feeds_[index].case_values, feeds_[other].case_values);
    ranked.emplace_back(distance, -feeds_[other].updated_unix_us, other);
  }
  std::ranges::sort(ranked);
  std::vector<size_t> nearest(std::min(ranked.size(), kMostFeeds));
  for (size_t i = 0; i < nearest.size(); ++i) nearest[i] = std::get<size_t>(ranked[i]);
  return nearest;
}

Source WarmStart::SourceOf(size_t feed) const {
  const v1::Key& key = feeds_[feed].key;
  const v1::Key& ours = feeds_.front().key;
  return {.id = std::to_string(feed),
          .case_values = feeds_[feed].case_values,
          .same_device = key.device_model() == ours.device_model(),
          .same_revision = SameRevision(key, ours)};
}

absl::Status WarmStart::Load(Feed& feed) const {
  if (feed.stored != nullptr) return absl::OkStatus();
  std::map<std::string, CaseLedger::Entry> entries;
  v1::ListTrialsRequest request;
  *request.mutable_key() = feed.key;
  RETURN_IF_ERROR(store_->ForEachTrial(request, [&](const v1::Trial& trial) {
    if (!AffectsStanding(trial)) return;
    CaseLedger::Entry& entry = entries[FromWire(trial.configuration()).Identity()];
    AddToStanding(trial, entry.standing);
    if (trial.outcome() == v1::OUTCOME_TOO_SLOW) entry.lower_bound_us = trial.time_us();
  }));
  std::vector<Result> results;
  results.reserve(entries.size());
  for (const auto& [identity, entry] : entries) {
    results.push_back({FromWire(entry.standing.configuration()), entry.ToObservation()});
  }
  feed.stored = std::make_shared<const std::vector<Result>>(std::move(results));
  return absl::OkStatus();
}

absl::Status WarmStart::Subscribe(size_t index, CaseSearch& search) {
  feed_of_search_[&search] = index;
  if (!search.searching() || search.plan().study_case().regression_only) return absl::OkStatus();
  for (const size_t nearby : NearestFeeds(index)) {
    Feed& feed = feeds_[nearby];
    RETURN_IF_ERROR(Load(feed));
    feed.listeners.push_back(&search);
    search.strategy().Tell([source = SourceOf(nearby), results = feed.stored](Strategy& strategy) {
      for (const Result& result : *results) {
        strategy.Learn(source, result.configuration, result.observation);
      }
    });
  }
  return absl::OkStatus();
}

void WarmStart::Publish(const CaseSearch& search, const Values& configuration) {
  const CaseLedger::Entry* entry = search.ledger().Find(configuration);
  if (entry == nullptr || entry->standing.outcome() == v1::OUTCOME_UNSPECIFIED) return;
  const size_t feed = feed_of_search_.at(&search);
  const Observation observation = entry->ToObservation();
  const bool built =
      search.plan().shares_builds() && observation.kind != Observation::Kind::kFailed;
  const AsyncStrategy::Update update = [=, source = SourceOf(feed)](Strategy& strategy) {
    strategy.Learn(source, configuration, observation);
    if (built) strategy.NoteBuilt(configuration);
  };
  for (CaseSearch* listener : feeds_[feed].listeners) {
    if (listener->searching()) listener->strategy().Tell(update);
  }
}

}  // namespace tuner
