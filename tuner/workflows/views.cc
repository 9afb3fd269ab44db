#include "tuner/workflows/views.h"

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/catalogue/portfolio.h"
#include "tuner/report/search_charts.h"
#include "tuner/source/diff.h"
#include "tuner/study/stored_source.h"

namespace tuner {
namespace {

constexpr size_t kMostTrialsDrawn = 10'000;

std::vector<v1::KeySummary> NewestOfEachCase(std::vector<v1::KeySummary> keys) {
  std::ranges::sort(keys, std::greater(), &v1::KeySummary::updated_unix_us);
  std::set<std::pair<std::string, std::string>> seen;
  std::erase_if(keys, [&](const v1::KeySummary& one) {
    return !seen.emplace(one.key().device_model(), FromWire(one.key().case_values()).Identity())
                .second;
  });
  return keys;
}

}  // namespace

absl::StatusOr<std::vector<v1::KeySummary>> ListTriedCases(const Context& context,
                                                           const std::string& study) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(auto keys, store->ListKeys(study));
  return NewestOfEachCase(std::move(keys));
}

absl::StatusOr<v1::KeySummary> NewestKey(const Context& context, const std::string& study,
                                         const std::string& device_model,
                                         const Values& case_values) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  v1::ListKeysRequest request;
  request.set_study(study);
  *request.mutable_only_case()->mutable_values() = ToWire(case_values);
  ASSIGN_OR_RETURN(auto keys, store->ListKeys(request));
  for (const v1::KeySummary& one : NewestOfEachCase(std::move(keys))) {
    if (one.key().device_model() == device_model) return one;
  }
  return NotFound("study '{}' has no trial of '{}' on '{}'", study, FormatPairs(case_values),
                  device_model);
}

absl::StatusOr<AnsweredCases> ListAnsweredCases(const Context& context, Catalogue::Query query) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const auto release,
                   Release::Choose(*store, query.study, query.served.value_or(ReleaseChoice())));
  AnsweredCases answered;
  if (release == nullptr) {
    ASSIGN_OR_RETURN(const auto keys, store->ListKeys(query.study));
    answered.device_models = ModelsOf(keys);
  } else {
    answered.release = release->name();
    for (const Release::Target& target : release->content().targets())
      answered.device_models.insert(target.search().device_model());
  }
  if (answered.device_models.empty()) return answered;
  if (query.device_model.empty()) query.device_model = *answered.device_models.begin();
  answered.device_model = query.device_model;
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(*store, query));
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
  answered.cases = StoredCases(catalogue, study, /*with_forgotten=*/true);
  return answered;
}

absl::StatusOr<std::vector<std::pair<std::string, v1::Round>>> ListEveryonesRounds(
    const Context& context, const std::string& study, size_t most) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const auto records, store->ListSearches(study, "", {v1::PURPOSE_JUDGE}));
  std::vector<std::pair<std::string, v1::Round>> rounds;
  for (const v1::Search& record : records) {
    if (record.round_verdict() == v1::ROUND_UNJUDGED || rounds.size() == most) continue;
    absl::StatusOr<v1::Round> round = ReadRound(*store, record.round_hash());
    // A repaired database may have lost it.
    if (absl::IsNotFound(round.status())) continue;
    RETURN_IF_ERROR(round.status());
    rounds.emplace_back(record.study().source_dir(), *std::move(round));
  }
  return rounds;
}

absl::StatusOr<std::string> DiffOfTrial(const Context& context, const v1::Trial& trial) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  const v1::Key& key = trial.key();
  ASSIGN_OR_RETURN(const auto searches, store->ListSearches(key.study(), key.device_model()));
  const auto search = std::ranges::find(searches, trial.search_id(), &v1::Search::id);
  if (search == searches.end() || trial.configuration().empty()) return "";
  ASSIGN_OR_RETURN(const StoredCode code, StoredCodeOf(*store, *search, FromWire(key.case_values()),
                                                       FromWire(trial.configuration())));
  return UnifiedDiff(code.originals, code.shipped);
}

absl::StatusOr<CaseCharts> DrawCase(const Context& context, const v1::Key& key, Language language,
                                    bool of_parameters) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const Phrases say, Phrases::Load(language));
  v1::ListTrialsRequest request;
  *request.mutable_key() = key;
  request.set_newest_first(true);
  std::deque<v1::Trial> trials;
  RETURN_IF_ERROR(store->ForEachTrialWhile(request, [&](const v1::Trial& trial) {
    trials.push_front(trial);
    return trials.size() < kMostTrialsDrawn;
  }));
  KeyRecord record{key};
  for (const v1::Trial& trial : trials) record.Add(trial);
  CaseCharts charts{trials.size()};
  if (!of_parameters) {
    std::vector<std::pair<Prose, double>> levels;
    if (const auto time_us = record.ReadingOf(record.baseline.value_or(Values())).time_us;
        time_us && record.baseline)
      levels.emplace_back(say("baseline"), *time_us);
    if (const auto time_us = record.ReferenceUs()) levels.emplace_back(say("reference"), *time_us);
    if (const auto chart = ChartOfProgress(record, levels, say)) charts.groups = {{{*chart}}};
  } else if (const std::optional<Importance> importance = ImportanceOf(record)) {
    charts.groups = {{{ChartOfImportance(*importance, say)}}, {EffectCharts(*importance), true}};
    if (importance->effects.size() > 1)
      charts.groups.front().charts.push_back({say("chart_heat_map"), HeatMap(*importance)});
  }
  return charts;
}

}  // namespace tuner
