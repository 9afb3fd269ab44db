#include "tuner/catalogue/catalogue.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "common/status/suggest.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/catalogue/acceptance.h"
#include "tuner/study/revision.h"

namespace tuner {
namespace {

using Keys = std::vector<v1::KeySummary>;

absl::StatusOr<std::string> ChooseModel(const Keys& keys, const Catalogue::Query& query) {
  const std::set<std::string> models = ModelsOf(keys);
  const std::string& wanted = query.device_model;
  if (wanted.empty() && models.size() == 1) return *models.begin();
  if (models.contains(wanted)) return wanted;
  const std::string known = Listed({models.begin(), models.end()});
  if (wanted.empty()) return BadInput("several device models are stored; give --device: {}", known);
  return NotFound("study '{}' has no trials on '{}', only on {}", query.study, wanted, known);
}

absl::StatusOr<bool> AnyIsConfirmed(const StoreClient& store, const Keys& keys,
                                    const v1::Search& search) {
  for (const v1::KeySummary& summary : keys) {
    const v1::Key& key = summary.key();
    if (key.revision() != search.revision() || key.device_model() != search.device_model())
      continue;
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store.GetLeaders(key, 0));
    if (leaders.has_verdict()) return true;
  }
  return false;
}

// Whether any is imported or confirmed, and so more than the trace of an experiment.
absl::StatusOr<bool> AnyIsSettled(const StoreClient& store, const std::vector<v1::Key>& keys) {
  for (const v1::Key& key : keys) {
    if (key.revision() == kImportRevision) return true;
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store.GetLeaders(key, 0));
    if (leaders.has_verdict()) return true;
  }
  return false;
}

// An experiment on a second model must not make the question ambiguous.
absl::Status KeepOnlySettledModel(const StoreClient& store, Keys& keys) {
  std::map<std::string, std::vector<v1::Key>> by_model;
  for (const v1::KeySummary& one : keys) by_model[one.key().device_model()].push_back(one.key());
  if (by_model.size() < 2) return absl::OkStatus();
  std::vector<std::string> settled;
  for (const auto& [model, of_model] : by_model) {
    ASSIGN_OR_RETURN(const bool is_settled, AnyIsSettled(store, of_model));
    if (is_settled) settled.push_back(model);
  }
  if (settled.size() == 1)
    std::erase_if(keys, [&](const auto& one) { return one.key().device_model() != settled[0]; });
  return absl::OkStatus();
}

// A case that only experiments with other files have tried would displace inferred answers.
absl::Status DropUnsettledCases(Catalogue& catalogue) {
  std::vector<Catalogue::Case> kept;
  for (Catalogue::Case& one : catalogue.cases) {
    bool stays = std::ranges::count(one.keys, catalogue.revision, &v1::Key::revision) > 0;
    if (!stays) {
      ASSIGN_OR_RETURN(stays, AnyIsSettled(*catalogue.store, one.keys));
    }
    if (stays) kept.push_back(std::move(one));
  }
  catalogue.cases = std::move(kept);
  return absl::OkStatus();
}

// The current search, unless its revision has no confirmed answer and an earlier one has. A look at
// `some_keys` mostly spares listing them all.
absl::StatusOr<v1::Search> SettledSearch(const StoreClient& store, v1::Search current,
                                         Acceptance acceptance, const Keys& some_keys) {
  if (current.purpose() != v1::PURPOSE_SEARCH || current.part_of_round()) return current;
  ASSIGN_OR_RETURN(const bool is_settled, AnyIsConfirmed(store, some_keys, current));
  if (is_settled) return current;
  const std::string& study = current.study().name();
  ASSIGN_OR_RETURN(const auto runs, store.ListSearches(study, current.device_model(),
                                                       {v1::PURPOSE_SEARCH, v1::PURPOSE_RECHECK}));
  // With nothing else to choose, a look at every case would only cost time.
  const auto is_alike = [&](const v1::Search& run) { return run.revision() == current.revision(); };
  if (std::ranges::all_of(runs, is_alike) && !acceptance.Current(current.device_model()))
    return current;
  ASSIGN_OR_RETURN(const Keys keys, store.ListKeys(study));
  std::set<std::string> unconfirmed;
  const v1::Search* settled = nullptr;
  for (const v1::Search& run : runs) {
    ASSIGN_OR_RETURN(const bool confirmed, AnyIsConfirmed(store, keys, run));
    if (!confirmed) unconfirmed.insert(run.id());
    if (!confirmed) continue;
    settled = &run;
    break;
  }
  acceptance.PassOver(unconfirmed);
  return acceptance.Current(current.device_model()).value_or(settled ? *settled : current);
}

// Null unless a release answers the query.
absl::StatusOr<std::shared_ptr<const Release>> ReleaseFor(const StoreClient& store,
                                                          const Catalogue::Query& query) {
  if (!query.served) return nullptr;
  ReleaseChoice choice = *query.served;
  choice.latest |= query.on_disk != nullptr;
  return Release::Choose(store, query.study, choice);
}

absl::StatusOr<Catalogue> OfRelease(const StoreClient& store, const Catalogue::Query& query,
                                    std::shared_ptr<const Release> release) {
  ASSIGN_OR_RETURN(const Release::Target* target,
                   release->TargetFor(query.device_model, query.served->toolchain));
  Catalogue catalogue{&store, target->search(), target->search().revision()};
  for (const Release::Case& one : target->cases()) {
    const v1::Key& key = one.verdict().key();
    catalogue.cases.push_back({FromWire(key.case_values()), {key}});
  }
  std::ranges::sort(catalogue.cases, {},
                    [](const Catalogue::Case& one) { return one.values.Identity(); });
  catalogue.release = std::move(release);
  return catalogue;
}

absl::StatusOr<Catalogue> Arrange(const StoreClient& store, const Catalogue::Query& query,
                                  Keys keys) {
  const bool prefers_confirmed = query.served && query.on_disk == nullptr;
  if (prefers_confirmed && query.device_model.empty())
    RETURN_IF_ERROR(KeepOnlySettledModel(store, keys));
  ASSIGN_OR_RETURN(const std::string model, ChooseModel(keys, query));
  ASSIGN_OR_RETURN(const Acceptance acceptance, Acceptance::Read(store, query.study));
  std::erase_if(keys, [&](const auto& summary) { return acceptance.Bars(summary.key()); });
  std::erase_if(keys, [&](const auto& summary) { return summary.key().device_model() != model; });
  ASSIGN_OR_RETURN(std::optional<v1::Search> search, CurrentSearch(store, query.study, model));
  if (query.current != nullptr) {
    search = *query.current;
  } else if (search && prefers_confirmed) {
    ASSIGN_OR_RETURN(search, SettledSearch(store, *search, acceptance, keys));
  }
  Catalogue catalogue{&store, std::move(search).value_or(v1::Search())};
  catalogue.current.mutable_study()->set_name(query.study);
  catalogue.current.set_device_model(model);
  catalogue.revision = catalogue.current.revision();
  catalogue.prefers_confirmed = prefers_confirmed;
  if (query.on_disk != nullptr) {
    catalogue.revision = query.on_disk->revision;
    *catalogue.current.mutable_study() = query.on_disk->SelfContained();
  }
  std::ranges::stable_sort(keys, std::greater(), [&](const v1::KeySummary& summary) {
    return std::tuple(catalogue.IsCurrent(summary.key()),
                      summary.key().revision() != kImportRevision, summary.updated_unix_us());
  });
  std::map<std::string, Catalogue::Case> cases;
  for (v1::KeySummary& summary : keys) {
    const Values values = FromWire(summary.key().case_values());
    cases.try_emplace(values.Identity(), Catalogue::Case{values})
        .first->second.keys.push_back(std::move(*summary.mutable_key()));
  }
  for (auto& [identity, one] : cases) catalogue.cases.push_back(std::move(one));
  return catalogue;
}

}  // namespace

std::set<std::string> ModelsOf(const Keys& keys) {
  std::set<std::string> models;
  for (const v1::KeySummary& summary : keys) models.insert(summary.key().device_model());
  return models;
}

absl::Status RequireStudy(const StoreClient& store, const std::string& study) {
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store.ListStudies());
  std::vector<std::string> names;
  for (const v1::StudySummary& summary : studies) {
    if (summary.name() == study) return absl::OkStatus();
    names.push_back(summary.name());
  }
  std::string hint = DidYouMean(study, names);
  if (hint.empty() && !names.empty()) hint = "; it has " + Listed(names);
  if (study.ends_with(".pb")) hint += ". This command takes a study's name, and not its file";
  return BadInput("the database has no study '{}'{}", study, hint);
}

absl::StatusOr<std::optional<v1::Search>> CurrentSearch(const StoreClient& store,
                                                        const std::string& study,
                                                        const std::string& device_model) {
  ASSIGN_OR_RETURN(const Acceptance acceptance, Acceptance::Read(store, study));
  if (auto accepted = acceptance.Current(device_model)) return accepted;
  const std::vector<std::vector<v1::Purpose>> by_rank = {
      {v1::PURPOSE_SEARCH, v1::PURPOSE_RECHECK}, {v1::PURPOSE_TRY}, {}};
  for (const std::vector<v1::Purpose>& purposes : by_rank) {
    ASSIGN_OR_RETURN(auto search, store.NewestSearch(study, device_model, purposes));
    if (search) return search;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<StudyCase>> CurrentCases(const StoreClient& store,
                                                    const std::string& study,
                                                    const std::string& device_model) {
  ASSIGN_OR_RETURN(const auto search, CurrentSearch(store, study, device_model));
  return ReadWrittenCases(search.value_or(v1::Search()).study());
}

absl::StatusOr<Catalogue> Catalogue::Read(const StoreClient& store, const Query& query) {
  RETURN_IF_ERROR(RequireStudy(store, query.study));
  ASSIGN_OR_RETURN(auto release, ReleaseFor(store, query));
  if (release != nullptr) return OfRelease(store, query, std::move(release));
  ASSIGN_OR_RETURN(Keys keys, store.ListKeys(query.study));
  if (keys.empty()) return NotFound("study '{}' has no trials yet", query.study);
  ASSIGN_OR_RETURN(Catalogue catalogue, Arrange(store, query, keys));
  const auto is_of_other_source = [&](const v1::KeySummary& summary) {
    return summary.key().revision() != catalogue.revision;
  };
  if (catalogue.prefers_confirmed && std::ranges::any_of(keys, is_of_other_source)) {
    ASSIGN_OR_RETURN(const bool is_confirmed, AnyIsConfirmed(store, keys, catalogue.current));
    if (is_confirmed) RETURN_IF_ERROR(DropUnsettledCases(catalogue));
  }
  if (!catalogue.cases.empty()) return catalogue;
  return NotFound("study '{}' has only trials of source that was not accepted", query.study);
}

absl::StatusOr<std::optional<Catalogue>> Catalogue::ReadCase(const StoreClient& store,
                                                             const Query& query,
                                                             const Values& case_values) {
  if (query.served) {
    const auto& [name, latest, toolchain] = *query.served;
    if (!name.empty() || !toolchain.empty()) return std::nullopt;
    ASSIGN_OR_RETURN(const ReleaseHistory history, ReleaseHistory::Read(store, query.study));
    if (history.Current() != nullptr && !latest && query.on_disk == nullptr) return std::nullopt;
  }
  v1::ListKeysRequest request;
  request.set_study(query.study);
  *request.mutable_only_case()->mutable_values() = ToWire(case_values);
  ASSIGN_OR_RETURN(Keys keys, store.ListKeys(request));
  if (query.device_model.empty() ? keys.empty() : !ModelsOf(keys).contains(query.device_model))
    return std::nullopt;
  ASSIGN_OR_RETURN(Catalogue catalogue, Arrange(store, query, std::move(keys)));
  if (catalogue.prefers_confirmed) RETURN_IF_ERROR(DropUnsettledCases(catalogue));
  if (catalogue.cases.empty()) return std::nullopt;
  return catalogue;
}

bool Catalogue::IsCurrent(const v1::Key& key) const {
  return key.revision() == revision && key.toolchain() == current.toolchain();
}

const Catalogue::Case* Catalogue::Find(const Values& case_values) const {
  const auto found = std::ranges::lower_bound(
      cases, case_values.Identity(), {}, [](const Case& one) { return one.values.Identity(); });
  return found != cases.end() && found->values == case_values ? &*found : nullptr;
}

std::string Catalogue::ListedCases() const {
  std::vector<std::string> tuned;
  tuned.reserve(cases.size());
  for (const Case& one : cases) tuned.push_back(FormatPairs(one.values));
  return Listed(tuned);
}

absl::Status Catalogue::RequireKnownNames(const Values& asked) const {
  const std::string& study = current.study().name();
  const std::vector<std::string> given = asked.Names();
  std::vector<std::string> known;
  for (const Case& one : cases) {
    const std::vector<std::string> names = one.values.Names();
    if (std::ranges::is_permutation(names, given)) return absl::OkStatus();
    for (const std::string& name : names) {
      if (std::ranges::count(known, name) == 0) known.push_back(name);
    }
  }
  if (known.empty()) return BadInput("study '{}' has one case, with no values", study);
  const auto unknown = std::ranges::find_if(
      given, [&](const auto& name) { return std::ranges::count(known, name) == 0; });
  const std::string slip =
      unknown == given.end() ? "" : fmt::format("no case has a value '{}'; ", *unknown);
  return BadInput("{}name a case of study '{}' by all of its values ({}); it has {}", slip, study,
                  absl::StrJoin(known, ", "), ListedCases());
}

absl::StatusOr<v1::Leaders> Catalogue::LeadersOf(const v1::Key& key, size_t limit) const {
  return release != nullptr ? release->LeadersOf(key, limit) : store->GetLeaders(key, limit);
}

absl::StatusOr<std::vector<v1::Standing>> Catalogue::StandingsOf(const v1::Key& key) const {
  if (release != nullptr) return release->StandingsOf(key);
  std::vector<v1::Standing> standings;
  RETURN_IF_ERROR(store->ForEachStanding(key, [&](const auto& one) { standings.push_back(one); }));
  return standings;
}

absl::StatusOr<std::vector<v1::Standing>> Catalogue::CurrentStandingsOf(
    const Values& case_values) const {
  const Case* tuned = Find(case_values);
  if (tuned == nullptr || !IsCurrent(tuned->keys.front())) return std::vector<v1::Standing>();
  return StandingsOf(tuned->keys.front());
}

absl::StatusOr<std::vector<bool>> Catalogue::AreWrong(
    const std::vector<Values>& configurations,
    const std::vector<v1::Key>& also_revisions_of) const {
  if (release != nullptr) {
    std::vector<bool> wrong;
    wrong.reserve(configurations.size());
    for (const Values& one : configurations) wrong.push_back(release->IsWrong(one));
    return wrong;
  }
  std::set<std::string> revisions = {revision};
  for (const v1::Key& key : also_revisions_of) revisions.insert(key.revision());
  v1::FindWrongRequest request;
  request.set_study(current.study().name());
  request.mutable_revisions()->Add(revisions.begin(), revisions.end());
  for (const Values& configuration : configurations) {
    *request.add_configurations()->mutable_values() = ToWire(configuration);
  }
  ASSIGN_OR_RETURN(const v1::FindWrongReply reply, store->FindWrong(request));
  return std::vector<bool>(reply.wrong().begin(), reply.wrong().end());
}

absl::StatusOr<StudyKnowledge> StudyKnowledge::Read(const v1::Search& search) {
  ASSIGN_OR_RETURN(StoredStudy study, StoredStudy::Read(search));
  ASSIGN_OR_RETURN(StudyFormulas formulas, StudyFormulas::Read(study.settings, study.hardware));
  return StudyKnowledge{std::move(study), std::move(formulas)};
}

std::optional<std::string> StudyKnowledge::Broken(const Values& case_values,
                                                  const Values& configuration) const {
  std::optional<std::string> constraint = formulas.Broken(case_values, configuration);
  return constraint && configuration == study.BaselineOf(case_values) ? std::nullopt : constraint;
}

ResultTable StudyKnowledge::EmptyTable() const {
  std::vector<std::string> names;
  names.reserve(study.parameters.size());
  for (const Parameter& parameter : study.parameters) names.push_back(parameter.name);
  return ResultTable(names);
}

ShapeHints StudyKnowledge::Hints() const {
  ShapeHints hints;
  for (const auto& [name, value] : study.hardware) {
    const bool counts_cores = name.ends_with("_cores") || name == "multiprocessors";
    if (counts_cores && AsNumber(value).value_or(0) >= 1)
      hints.core_counts.push_back(*AsNumber(value));
  }
  if (formulas.estimate)
    hints.log_estimate = std::bind_front(&StudyFormulas::LogEstimate, &formulas);
  return hints;
}

}  // namespace tuner
