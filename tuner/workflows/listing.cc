#include <algorithm>
#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/catalogue/catalogue.h"
#include "tuner/workflows/records.h"

namespace tuner {
namespace {

constexpr size_t kShortId = 8;

class TrialFilter {
 public:
  static absl::StatusOr<TrialFilter> From(const TrialsOptions& options,
                                          const std::vector<StudyCase>& named) {
    TrialFilter filter(options);
    ASSIGN_OR_RETURN(filter.values_, ParsePairArguments(options.values));
    ASSIGN_OR_RETURN(filter.cases_, CaseFilter::Parse(options.cases, named));
    for (const std::string& name : options.outcomes) {
      ASSIGN_OR_RETURN(const v1::Outcome outcome, ParseOutcome(name));
      filter.outcomes_.insert(outcome);
    }
    for (const std::string& name : options.purposes) {
      ASSIGN_OR_RETURN(const v1::Purpose purpose, ParsePurpose(name));
      filter.purposes_.insert(purpose);
    }
    return filter;
  }

  bool Passes(const v1::Trial& trial) const {
    return (outcomes_.empty() || outcomes_.contains(trial.outcome())) &&
           (purposes_.empty() || purposes_.contains(trial.purpose())) &&
           (!options_.fastest || (trial.outcome() == v1::OUTCOME_OK && trial.time_us() > 0)) &&
           options_.label.value_or(trial.label()) == trial.label() && Passes(trial.key()) &&
           HoldsValues(trial);
  }

  bool IsSelective() const {
    return !values_.empty() || !outcomes_.empty() || !purposes_.empty() || options_.label ||
           !options_.cases.empty() || !options_.device_model.empty() || !options_.revision.empty();
  }

  bool Passes(const v1::Key& key) const {
    return (options_.device_model.empty() || options_.device_model == key.device_model()) &&
           key.revision().starts_with(options_.revision) &&
           (options_.cases.empty() || cases_.Passes(FromWire(key.case_values())));
  }

 private:
  explicit TrialFilter(const TrialsOptions& options) : options_(options) {}

  bool HoldsValues(const v1::Trial& trial) const {
    if (values_.empty()) return true;
    Values values = FromWire(trial.key().case_values());
    values.SetAll(FromWire(trial.configuration()));
    return values.Includes(values_);
  }

  const TrialsOptions& options_;
  Values values_;
  CaseFilter cases_;
  std::set<v1::Outcome> outcomes_;
  std::set<v1::Purpose> purposes_;
};

// A key's trials lie together, and so are read several times as fast as the study's in their order.
absl::Status ListNewestByKey(const StoreClient& store, v1::ListTrialsRequest request,
                             const TrialFilter& filter, size_t limit,
                             const std::function<void(const v1::Trial&)>& on_trial) {
  ASSIGN_OR_RETURN(auto keys, store.ListKeys(request.study()));
  std::ranges::sort(keys, std::greater(), &v1::KeySummary::updated_unix_us);
  std::map<std::pair<int64_t, std::string>, v1::Trial, std::greater<>> newest;
  const auto is_too_old = [&](int64_t unix_us) {
    return newest.size() == limit && unix_us < newest.rbegin()->first.first;
  };
  for (const v1::KeySummary& summary : keys) {
    if (is_too_old(summary.updated_unix_us()) || !filter.Passes(summary.key())) continue;
    *request.mutable_key() = summary.key();
    RETURN_IF_ERROR(store.ForEachTrialWhile(request, [&](const v1::Trial& trial) {
      if (filter.Passes(trial)) newest[{trial.finished_unix_us(), trial.id()}] = trial;
      if (newest.size() > limit) newest.erase(std::prev(newest.end()));
      return !is_too_old(trial.finished_unix_us());
    }));
  }
  for (const auto& [place, trial] : newest) on_trial(trial);
  return absl::OkStatus();
}

}  // namespace

absl::Status ListTrials(const Context& context, const TrialsOptions& options,
                        const std::function<void(const v1::Trial&)>& on_trial) {
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kRead, options.study));
  ASSIGN_OR_RETURN(const auto named, CurrentCases(*store, options.study, options.device_model));
  ASSIGN_OR_RETURN(const TrialFilter filter, TrialFilter::From(options, named));
  v1::ListTrialsRequest request;
  request.set_study(options.study);
  request.set_with_samples(options.samples);
  request.set_newest_first(options.newest_first);
  request.set_after_id(options.after_id);
  if (options.newest_first && !options.fastest && filter.IsSelective())
    return ListNewestByKey(*store, request, filter, options.limit, on_trial);
  std::vector<v1::Trial> trials;
  size_t listed = 0;
  RETURN_IF_ERROR(store->ForEachTrialWhile(request, [&](const v1::Trial& trial) {
    if (!filter.Passes(trial)) return true;
    options.fastest ? trials.push_back(trial) : on_trial(trial);
    return options.fastest || ++listed < options.limit;
  }));
  if (options.fastest) {
    const auto other =
        std::ranges::adjacent_find(trials, std::not_equal_to(), &v1::Trial::timing_method);
    if (other != trials.end()) {
      return BadInput(
          "times by {} and by {} cannot be ranked together; choose with --revision {} or {}",
          other[0].timing_method(), other[1].timing_method(),
          other[0].key().revision().substr(0, kShortId),
          other[1].key().revision().substr(0, kShortId));
    }
    std::ranges::stable_sort(trials, {}, &v1::Trial::time_us);
    trials.resize(std::min(trials.size(), *options.fastest));
  }
  std::ranges::for_each(trials, on_trial);
  return absl::OkStatus();
}

absl::StatusOr<v1::LoggedTrial> ReadLog(const Context& context, const std::string& study,
                                        const std::string& id_prefix) {
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kRead, study));
  return store->GetTrial(study, id_prefix);
}

absl::StatusOr<std::vector<StudyOverview>> ListStudies(const Context& context) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store->ListStudies());
  std::vector<StudyOverview> overviews;
  for (const v1::StudySummary& study : studies) {
    ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> keys, store->ListKeys(study.name()));
    std::set<std::string> cases;
    std::set<std::string> revisions;
    for (const v1::KeySummary& summary : keys) {
      cases.insert(FromWire(summary.key().case_values()).Identity());
      revisions.insert(summary.key().revision());
    }
    ASSIGN_OR_RETURN(const ReleaseHistory history, ReleaseHistory::Read(*store, study.name()));
    const v1::Publication* release = history.Current();
    overviews.push_back(
        {study, cases.size(), revisions.size(), ModelsOf(keys), release ? release->name() : ""});
  }
  return overviews;
}

}  // namespace tuner
