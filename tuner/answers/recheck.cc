#include "tuner/answers/recheck.h"

#include <algorithm>
#include <set>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/selection/rounds.h"
#include "tuner/import/importer.h"

namespace tuner {
namespace {

using Finalist = v1::Verdict::Finalist;

const Finalist* FindFinalist(const v1::Verdict& verdict, const Values& configuration) {
  const auto found = std::ranges::find_if(verdict.finalists(), [&](const Finalist& one) {
    return FromWire(one.configuration()) == configuration;
  });
  return found == verdict.finalists().end() ? nullptr : &*found;
}

std::vector<double> RoundsOf(const Finalist& finalist) {
  return {finalist.round_times_us().begin(), finalist.round_times_us().end()};
}

bool IsSlower(const std::vector<double>& rounds, const std::vector<double>& than,
              double threshold) {
  const Ratio ratio = CompareRounds(rounds, than);
  return ratio.value > 1 + threshold && ratio.low > 1;
}

// The runs that tuned, as against those that only timed again.
struct Tunings {
  std::set<std::string> search_ids;
  // Revision and toolchain.
  std::set<std::pair<std::string, std::string>> keys;
};

absl::StatusOr<std::vector<EarlierWinner>> EarlierWinnersOf(const Catalogue& catalogue,
                                                            Catalogue::Case tuned,
                                                            const Tunings& tunings,
                                                            bool regression_only) {
  std::erase_if(tuned.keys, [&](const v1::Key& key) {
    return !tunings.keys.contains({key.revision(), key.toolchain()});
  });
  v1::Verdict newest;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(const std::vector<v1::Verdict> verdicts, catalogue.store->ListVerdicts(key));
    for (const v1::Verdict& verdict : verdicts) {
      if (tunings.search_ids.contains(verdict.search_id()) &&
          verdict.finished_unix_us() > newest.finished_unix_us())
        newest = verdict;
    }
  }
  std::vector<EarlierWinner> winners;
  for (const Finalist& one : newest.finalists()) {
    const Values configuration = FromWire(one.configuration());
    const bool is_guest = regression_only && !one.baseline() && one.outcome() == v1::OUTCOME_OK;
    if (is_guest || configuration == FromWire(newest.winner()))
      winners.push_back({configuration, Median(RoundsOf(one)), RoundsOf(one)});
  }
  if (!winners.empty()) return winners;
  const absl::StatusOr<Answer> answer = ExactAnswer(catalogue, tuned);
  if (absl::IsNotFound(answer.status())) return winners;
  RETURN_IF_ERROR(answer.status());
  winners.push_back({answer->choice.configuration,
                     answer->key.revision() == kImportRevision ? 0 : answer->choice.time_us});
  return winners;
}

// For a configuration that the recheck's verdict does not hold.
absl::StatusOr<std::string> WhyAbsent(const Catalogue& after, const Values& case_values,
                                      const Values& configuration) {
  std::string why = "illegal";
  const Catalogue::Case* tuned = after.Find(case_values);
  if (tuned == nullptr || !after.IsCurrent(tuned->keys.front())) return why;
  RETURN_IF_ERROR(
      after.store->ForEachStanding(tuned->keys.front(), [&](const v1::Standing& standing) {
        if (MayBeAnswer(standing) || FromWire(standing.configuration()) != configuration) return;
        why = NameOf(standing.failed_check() ? v1::OUTCOME_WRONG_RESULT : standing.outcome());
      }));
  return why;
}

}  // namespace

absl::StatusOr<std::map<std::string, RecheckOfCase>> PlanRecheck(
    const Catalogue& catalogue, const std::vector<StudyCase>& cases) {
  v1::ListSearchesRequest request;
  request.set_study(catalogue.current.study().name());
  request.set_device_model(catalogue.current.device_model());
  for (const v1::Purpose purpose : {v1::PURPOSE_SEARCH, v1::PURPOSE_TRY, v1::PURPOSE_IMPORT})
    request.add_purposes(purpose);
  ASSIGN_OR_RETURN(const std::vector<v1::Search> searches, catalogue.store->ListSearches(request));
  Tunings tunings;
  for (const v1::Search& search : searches) {
    tunings.search_ids.insert(search.id());
    tunings.keys.emplace(search.revision(), search.toolchain());
  }
  std::map<std::string, RecheckOfCase> plans;
  for (const StudyCase& one : cases) {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    if (tuned == nullptr) continue;
    RecheckOfCase plan;
    ASSIGN_OR_RETURN(plan.winners,
                     EarlierWinnersOf(catalogue, *tuned, tunings, one.regression_only));
    if (plan.winners.empty()) continue;
    std::ranges::transform(plan.winners, std::back_inserter(plan.entrants),
                           &EarlierWinner::configuration);
    const absl::StatusOr<Answer> today = ExactAnswer(catalogue, *tuned);
    if (today.ok() && std::ranges::count(plan.entrants, today->choice.configuration) == 0)
      plan.entrants.push_back(today->choice.configuration);
    plans[one.values.Identity()] = std::move(plan);
  }
  return plans;
}

absl::StatusOr<Rechecked> CompareWithEarlier(const Catalogue& after, const StudyCase& study_case,
                                             const EarlierWinner& earlier,
                                             const v1::Verdict& verdict, double threshold) {
  Rechecked result{.baseline_time_us = verdict.baseline_time_us()};
  const Finalist* own = FindFinalist(verdict, earlier.configuration);
  if (own == nullptr) {
    ASSIGN_OR_RETURN(result.failure, WhyAbsent(after, study_case.values, earlier.configuration));
  } else if (own->outcome() != v1::OUTCOME_OK) {
    result.failure = NameOf(own->outcome());
  }
  if (!result.failure.empty()) return result;
  const std::vector<double> rounds = RoundsOf(*own);
  result.time_us = Median(rounds);
  const std::vector<double> before =
      earlier.round_times_us.empty() ? std::vector{earlier.time_us} : earlier.round_times_us;
  result.slower_than_before = earlier.time_us > 0 && IsSlower(rounds, before, threshold);
  // Another case's winner may always have been slower here.
  result.slower_than_baseline = !study_case.regression_only &&
                                std::ranges::any_of(verdict.finalists(), [&](const Finalist& one) {
                                  return one.baseline() && one.outcome() == v1::OUTCOME_OK &&
                                         IsSlower(rounds, RoundsOf(one), threshold);
                                });
  return result;
}

}  // namespace tuner
