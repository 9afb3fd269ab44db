#include "tuner/answers/best.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/status/suggest.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

using Keys = std::vector<v1::KeySummary>;

constexpr size_t kItemsListed = 10;

std::string Listed(std::vector<std::string> items) {
  if (const size_t count = items.size(); count > kItemsListed) {
    items.resize(kItemsListed);
    return fmt::format("'{}' and {} more", absl::StrJoin(items, "', '"), count - kItemsListed);
  }
  return "'" + absl::StrJoin(items, "', '") + "'";
}

absl::StatusOr<Keys> KeysOfCase(const StoreClient& store, const std::string& study,
                                const Values& case_values) {
  v1::ListKeysRequest request;
  request.set_study(study);
  *request.mutable_only_case()->mutable_values() = ToWire(case_values);
  return store.ListKeys(request);
}

// For a query whose case is not stored: the only case, if it gave none, and else the reason.
absl::StatusOr<Values> OnlyCase(const StoreClient& store, const BestQuery& query) {
  RETURN_IF_ERROR(RequireStudy(store, query.study));
  v1::ListKeysRequest request;
  request.set_study(query.study);
  ASSIGN_OR_RETURN(const Keys keys, store.ListKeys(request));
  std::map<std::string, Values> cases;
  for (const v1::KeySummary& summary : keys) {
    const Values values = FromWire(summary.key().case_values());
    cases.emplace(values.Identity(), values);
  }
  if (cases.empty()) return NotFound("study '{}' has no trials yet", query.study);
  if (query.case_values.empty() && cases.size() == 1) return cases.begin()->second;

  std::vector<std::string> tuned;
  bool names_are_known = false;
  for (const auto& [identity, values] : cases) {
    tuned.push_back(FormatPairs(values));
    names_are_known |= std::ranges::is_permutation(values.Names(), query.case_values.Names());
  }
  if (names_are_known) {
    return NotFound("study '{}' was not tuned for '{}'; it has {}", query.study,
                    FormatPairs(query.case_values), Listed(tuned));
  }
  return BadInput("name a case of study '{}' by all of its values; it has {}", query.study,
                  Listed(tuned));
}

absl::StatusOr<std::string> ChooseModel(const Keys& keys, const std::string& wanted) {
  std::set<std::string> models;
  for (const v1::KeySummary& summary : keys) models.insert(summary.key().device_model());
  if (wanted.empty() && models.size() == 1) return *models.begin();
  if (models.contains(wanted)) return wanted;
  const std::string known = Listed({models.begin(), models.end()});
  if (wanted.empty()) return BadInput("several device models are stored; give --device: {}", known);
  return NotFound("this case has no trials on '{}', only on {}", wanted, known);
}

absl::StatusOr<std::set<std::string>> WrongUnder(const StoreClient& store, const v1::Key& key) {
  v1::ListTrialsRequest request;
  *request.mutable_key() = key;
  std::set<std::string> wrong;
  RETURN_IF_ERROR(store.ForEachTrial(request, [&](const v1::Trial& trial) {
    if (trial.outcome() == v1::OUTCOME_WRONG_RESULT) {
      wrong.insert(FromWire(trial.configuration()).Identity());
    }
  }));
  return wrong;
}

}  // namespace

absl::Status RequireStudy(const StoreClient& store, const std::string& study) {
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store.ListStudies());
  std::vector<std::string> names;
  for (const v1::StudySummary& summary : studies) {
    if (summary.name() == study) return absl::OkStatus();
    names.push_back(summary.name());
  }
  std::string hint = DidYouMean(study, names);
  if (hint.empty() && !names.empty()) hint = "; it has " + Listed(names);
  return BadInput("the database has no study '{}'{}", study, hint);
}

absl::StatusOr<std::optional<v1::Search>> CurrentSearch(const StoreClient& store,
                                                        const std::string& study,
                                                        const std::string& device_model) {
  v1::ListSearchesRequest request;
  request.set_study(study);
  request.set_device_model(device_model);
  request.set_limit(1);
  request.add_purposes(v1::PURPOSE_SEARCH);
  ASSIGN_OR_RETURN(std::vector<v1::Search> searches, store.ListSearches(request));
  if (searches.empty()) {
    request.clear_purposes();
    ASSIGN_OR_RETURN(searches, store.ListSearches(request));
  }
  return searches.empty() ? std::nullopt : std::optional(std::move(searches.front()));
}

absl::StatusOr<Answer> FindBest(const StoreClient& store, const BestQuery& query) {
  ASSIGN_OR_RETURN(Keys keys, KeysOfCase(store, query.study, query.case_values));
  if (keys.empty()) {
    ASSIGN_OR_RETURN(const Values only, OnlyCase(store, query));
    ASSIGN_OR_RETURN(keys, KeysOfCase(store, query.study, only));
  }
  ASSIGN_OR_RETURN(const std::string model, ChooseModel(keys, query.device_model));
  std::erase_if(keys, [&](const auto& summary) { return summary.key().device_model() != model; });
  ASSIGN_OR_RETURN(const auto search, CurrentSearch(store, query.study, model));
  const auto is_current = [&](const v1::Key& key) {
    return search && key.revision() == query.revision.value_or(search->revision()) &&
           key.toolchain() == search->toolchain();
  };
  std::ranges::sort(keys, std::greater(), [&](const v1::KeySummary& summary) {
    return std::pair(is_current(summary.key()), summary.updated_unix_us());
  });

  // What is wrong under a newer key is not offered from an older one.
  std::set<std::string> wrong;
  for (const v1::KeySummary& summary : keys) {
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store.GetLeaders(summary.key(), wrong.size() + 1));
    if (const std::optional<Choice> choice = ChooseAnswer(leaders, wrong)) {
      return Answer{*choice, summary.key(), !is_current(summary.key())};
    }
    ASSIGN_OR_RETURN(std::set<std::string> more, WrongUnder(store, summary.key()));
    wrong.merge(more);
  }
  return NotFound("no trial of this case succeeded; see `tuner trials {}`", query.study);
}

}  // namespace tuner
