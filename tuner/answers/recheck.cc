#include "tuner/answers/recheck.h"

#include <algorithm>
#include <set>

#include "common/records/outcome.h"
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

absl::StatusOr<std::optional<EarlierWinner>> EarlierWinnerOf(
    const Catalogue& catalogue, const Catalogue::Case& tuned,
    const std::set<std::string>& rechecks) {
  std::optional<v1::Verdict> newest;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(const std::vector<v1::Verdict> verdicts, catalogue.store->ListVerdicts(key));
    for (const v1::Verdict& verdict : verdicts) {
      if (rechecks.contains(verdict.search_id())) continue;
      if (!newest || verdict.finished_unix_us() > newest->finished_unix_us()) newest = verdict;
    }
  }
  if (newest) {
    EarlierWinner winner{FromWire(newest->winner()), newest->time_us()};
    if (const Finalist* own = FindFinalist(*newest, winner.configuration))
      winner.round_times_us = RoundsOf(*own);
    return winner;
  }
  const absl::StatusOr<Answer> answer = ExactAnswer(catalogue, tuned);
  if (absl::IsNotFound(answer.status())) return std::nullopt;
  RETURN_IF_ERROR(answer.status());
  return EarlierWinner{answer->choice.configuration,
                       answer->key.revision() == kImportRevision ? 0 : answer->choice.time_us};
}

}  // namespace

absl::StatusOr<std::map<std::string, EarlierWinner>> EarlierWinners(
    const Catalogue& catalogue, const std::vector<StudyCase>& cases) {
  v1::ListSearchesRequest request;
  request.set_study(catalogue.current.study().name());
  request.add_purposes(v1::PURPOSE_RECHECK);
  ASSIGN_OR_RETURN(const std::vector<v1::Search> searches, catalogue.store->ListSearches(request));
  std::set<std::string> rechecks;
  for (const v1::Search& search : searches) rechecks.insert(search.id());
  std::map<std::string, EarlierWinner> winners;
  for (const StudyCase& one : cases) {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    if (tuned == nullptr) continue;
    ASSIGN_OR_RETURN(const auto winner, EarlierWinnerOf(catalogue, *tuned, rechecks));
    if (winner) winners[one.values.Identity()] = *winner;
  }
  return winners;
}

Rechecked CompareWithEarlier(const EarlierWinner& earlier, const v1::Verdict& verdict,
                             double threshold) {
  Rechecked result{.baseline_time_us = verdict.baseline_time_us()};
  const Finalist* own = FindFinalist(verdict, earlier.configuration);
  if (own == nullptr || own->outcome() != v1::OUTCOME_OK) {
    result.failure = own == nullptr ? "unusable" : NameOf(own->outcome());
    return result;
  }
  const std::vector<double> rounds = RoundsOf(*own);
  result.time_us = Median(rounds);
  const std::vector<double> before =
      earlier.round_times_us.empty() ? std::vector{earlier.time_us} : earlier.round_times_us;
  result.slower_than_before = earlier.time_us > 0 && IsSlower(rounds, before, threshold);
  result.slower_than_baseline = std::ranges::any_of(verdict.finalists(), [&](const Finalist& one) {
    return one.baseline() && one.outcome() == v1::OUTCOME_OK &&
           IsSlower(rounds, RoundsOf(one), threshold);
  });
  return result;
}

}  // namespace tuner
