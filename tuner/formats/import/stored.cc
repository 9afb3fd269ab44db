#include "tuner/formats/import/stored.h"

#include <algorithm>
#include <cmath>

#include "common/files/hash.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/space/parameters.h"
#include "store/service/store_client.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

constexpr size_t kTrialIdDigits = 20;
// A spreadsheet saves about ten digits of a number.
constexpr double kSameTime = 1e-6;

std::string Likeness(const std::string& case_identity, const std::string& device_model,
                     const Values& configuration, const v1::Trial& trial) {
  return fmt::format("{}\n{}\n{}\n{} {}", case_identity, device_model, configuration.Identity(),
                     static_cast<int>(trial.outcome()), trial.checked());
}

std::multiset<double>::const_iterator FindSame(const std::multiset<double>& times, double time) {
  auto nearest = times.lower_bound(time);
  if (nearest != times.begin() &&
      (nearest == times.end() || time - *std::prev(nearest) < *nearest - time)) {
    --nearest;
  }
  const bool is_same = nearest != times.end() && std::abs(*nearest - time) <= kSameTime * time;
  return is_same ? nearest : times.end();
}

}  // namespace

absl::StatusOr<ImportTarget> ImportTarget::Read(const StoreClient* store, const std::string& name) {
  ImportTarget stored;
  stored.store_ = store;
  if (store == nullptr) return stored;
  ASSIGN_OR_RETURN(stored.keys_, store->ListKeys(name));
  KnownStudy& known = stored.known_;
  for (const v1::KeySummary& summary : stored.keys_) {
    known.device_models.insert(summary.key().device_model());
  }

  for (const std::string& model : known.device_models) {
    ASSIGN_OR_RETURN(const auto last, store->NewestSearch(name, model, {v1::PURPOSE_IMPORT}));
    if (last) stored.last_imports_[model] = *last;
  }
  ASSIGN_OR_RETURN(
      auto search,
      store->NewestSearch(name, "", {v1::PURPOSE_SEARCH, v1::PURPOSE_TRY, v1::PURPOSE_RECHECK}));
  known.is_declared = search.has_value();
  if (!search) {
    ASSIGN_OR_RETURN(search, store->NewestSearch(name, "", {v1::PURPOSE_IMPORT}));
  }
  if (!search) return stored;
  const v1::Study& study = search->study();
  ASSIGN_OR_RETURN(known.parameters, ReadParameters(WithDefaults(study)));
  for (const v1::Case& each : study.cases()) {
    ASSIGN_OR_RETURN(known.cases.emplace_back(), ParsePairs(each.values()));
  }
  return stored;
}

const v1::Search* ImportTarget::LastImport(const std::string& device_model) const {
  const auto found = last_imports_.find(device_model);
  return found == last_imports_.end() ? nullptr : &found->second;
}

absl::Status ImportTarget::LoadTrials(const std::set<std::string>& cases) {
  for (const v1::KeySummary& summary : keys_) {
    const std::string identity = FromWire(summary.key().case_values()).Identity();
    if (!cases.contains(identity)) continue;
    v1::ListTrialsRequest request;
    *request.mutable_key() = summary.key();
    RETURN_IF_ERROR(store_->ForEachTrial(request, [&](const v1::Trial& trial) {
      times_[Likeness(identity, trial.key().device_model(), FromWire(trial.configuration()), trial)]
          .insert(trial.time_us());
      ids_.insert(trial.id());
    }));
  }
  return absl::OkStatus();
}

bool ImportTarget::Has(const ForeignResult& result, const std::string& device_model) const {
  const auto alike = times_.find(
      Likeness(result.case_values.Identity(), device_model, result.configuration, result.trial));
  return alike != times_.end() &&
         FindSame(alike->second, result.trial.time_us()) != alike->second.end();
}

std::optional<std::string> ImportTarget::NewId(const ForeignResult& result) {
  const std::string likeness = Likeness(result.case_values.Identity(), result.device_model,
                                        result.configuration, result.trial);
  if (const auto alike = times_.find(likeness); alike != times_.end()) {
    if (const auto same = FindSame(alike->second, result.trial.time_us());
        same != alike->second.end()) {
      alike->second.erase(same);
      return std::nullopt;
    }
  }
  // So that two databases which imported one file merge without doubles.
  const std::string content = fmt::format("{}\n{}", likeness, result.trial.time_us());
  for (size_t& repeat = repeats_[content];;) {
    std::string id = HashOf(fmt::format("{}\n{}", content, repeat++)).substr(0, kTrialIdDigits);
    if (!ids_.contains(id)) return id;
  }
}

}  // namespace tuner
