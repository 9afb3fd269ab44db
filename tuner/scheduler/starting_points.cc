#include "tuner/scheduler/starting_points.h"

#include <algorithm>

#include "common/records/outcome.h"
#include "common/values/wire.h"
#include "search/models/cases.h"
#include "search/space/nearby.h"
#include "tuner/study/moe_names.h"
#include "tuner/study/revision.h"

namespace tuner {
namespace {

// For each case that is searched.
constexpr size_t kImportsLookedAt = 24;
constexpr size_t kMostStartingPoints = 4;

}  // namespace

absl::StatusOr<StartingPoints> StartingPoints::Find(const StoreClient& store,
                                                    const std::string& study,
                                                    const std::string& device_model) {
  StartingPoints points(store);
  ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> stored, store.ListKeys(study));
  for (const v1::KeySummary& summary : stored) {
    if (summary.key().revision() != kImportRevision) continue;
    points.imports_.push_back({summary.key(), AsMoeCase(FromWire(summary.key().case_values()))});
  }
  std::ranges::stable_partition(
      points.imports_, [&](const Import& one) { return one.key.device_model() == device_model; });
  return points;
}

absl::Status StartingPoints::Load(Import& import) const {
  if (import.configurations) return absl::OkStatus();
  std::vector<Values>& found = import.configurations.emplace();
  v1::ListTrialsRequest request;
  *request.mutable_key() = import.key;
  // An import with times may be large, and serves the warm start instead.
  return store_->ForEachTrialWhile(request, [&](const v1::Trial& trial) {
    if (trial.outcome() != v1::OUTCOME_OK || IsUsableTime(trial.time_us())) return false;
    found.insert(found.begin(), FromWire(trial.configuration()));
    found.resize(std::min(found.size(), kMostStartingPoints));
    return true;
  });
}

absl::StatusOr<std::vector<Values>> StartingPoints::For(const Space& space,
                                                        const std::optional<Values>& baseline) {
  if (imports_.empty()) return std::vector<Values>();
  // The import may have come before the study, and then has the file's own names.
  const Values ours = AsMoeCase(space.case_values());
  std::vector<std::string> names;
  for (const Parameter& parameter : space.parameters()) names.push_back(parameter.name);
  std::vector<std::pair<double, size_t>> ranked;
  ranked.reserve(imports_.size());
  for (const Import& import : imports_) {
    ranked.emplace_back(CaseRemoteness(ours, import.case_values), ranked.size());
  }
  std::ranges::sort(ranked);
  std::vector<Values> legal;
  for (size_t i = 0; i < std::min(ranked.size(), kImportsLookedAt) && legal.empty(); ++i) {
    Import& import = imports_[ranked[i].second];
    RETURN_IF_ERROR(Load(import));
    for (const Values& configuration : *import.configurations) {
      Values whole = baseline.value_or(Values());
      whole.SetAll(InStudyNames(configuration, names, MoeParameterName));
      if (const auto point = LegalPointNear(space, whole)) {
        legal.push_back(space.ConfigurationAt(*point));
      }
    }
  }
  return legal;
}

}  // namespace tuner
