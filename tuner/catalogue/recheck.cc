#include "tuner/catalogue/recheck.h"

#include <algorithm>
#include <set>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/confirmation/repeats.h"
#include "tuner/catalogue/lineage.h"
#include "tuner/catalogue/portfolio.h"
#include "tuner/study/revision.h"

namespace tuner {
namespace {

using Finalist = v1::Verdict::Finalist;

const Finalist* FindFinalist(const v1::Verdict& verdict, const Values& configuration) {
  const auto found = std::ranges::find_if(verdict.finalists(), [&](const Finalist& one) {
    return FromWire(one.configuration()) == configuration;
  });
  return found == verdict.finalists().end() ? nullptr : &*found;
}

std::vector<double> RepeatsOf(const Finalist& finalist) {
  return {finalist.round_times_us().begin(), finalist.round_times_us().end()};
}

bool IsSlower(const std::vector<double>& repeats, const std::vector<double>& than,
              double threshold) {
  const Ratio ratio = CompareRepeats(repeats, than);
  return ratio.value > 1 + threshold && ratio.low > 1;
}

// The runs of a study on one device model.
struct Runs {
  std::map<std::string, v1::Purpose> purpose_by_id;
  // The revisions and toolchains under which something was tuned, not just timed again.
  std::set<std::pair<std::string, std::string>> tuned_under;
  // As LikelyOrigins gives them.
  std::vector<std::vector<std::string>> origins;
};

// Keeps those of the revision to compare with, if any has a search's verdict. Where several are as
// likely it is the fastest, so that a slower source hides no regression.
void KeepOrigin(Runs& runs, std::vector<v1::Verdict>& verdicts) {
  std::map<std::string, double> newest_us;
  for (const v1::Verdict& verdict : verdicts) {
    if (runs.purpose_by_id[verdict.search_id()] != v1::PURPOSE_SEARCH) continue;
    newest_us.emplace(verdict.key().revision(), verdict.time_us());
  }
  for (std::vector<std::string> group : runs.origins) {
    std::erase_if(group, [&](const std::string& one) { return !newest_us.contains(one); });
    if (group.empty()) continue;
    const std::string origin =
        std::ranges::min(group, {}, [&](const std::string& one) { return newest_us.at(one); });
    std::erase_if(verdicts, [&](const v1::Verdict& one) { return one.key().revision() != origin; });
    return;
  }
}

absl::StatusOr<std::string> RevisionStartingWith(const std::string& start, const Runs& runs) {
  std::vector<std::string> searched;
  for (const auto& group : runs.origins)
    searched.insert(searched.end(), group.begin(), group.end());
  const auto starts = [&](const std::string& revision) { return revision.starts_with(start); };
  if (std::ranges::count_if(searched, starts) == 1) return *std::ranges::find_if(searched, starts);
  return BadInput("--against: '{}' must be the start of one searched revision, of {}", start,
                  Listed(searched));
}

// Of the revision to compare with: the newest first, and without those of rechecks.
absl::StatusOr<std::vector<v1::Verdict>> VerdictsOf(const Catalogue& catalogue,
                                                    const Catalogue::Case& tuned, Runs& runs) {
  std::vector<v1::Verdict> all;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(const std::vector<v1::Verdict> verdicts, catalogue.store->ListVerdicts(key));
    std::ranges::copy_if(verdicts, std::back_inserter(all), [&](const v1::Verdict& one) {
      return runs.purpose_by_id[one.search_id()] != v1::PURPOSE_RECHECK;
    });
  }
  std::ranges::sort(all, std::greater(), &v1::Verdict::finished_unix_us);
  KeepOrigin(runs, all);
  return all;
}

std::vector<EarlierWinner> WinnersOf(const v1::Verdict& verdict, bool regression_only) {
  std::vector<EarlierWinner> winners;
  for (const Finalist& one : verdict.finalists()) {
    const Values configuration = FromWire(one.configuration());
    const bool is_guest = regression_only && !one.baseline() && one.outcome() == v1::OUTCOME_OK;
    if (is_guest || configuration == FromWire(verdict.winner()))
      winners.push_back({configuration, Median(RepeatsOf(one)), RepeatsOf(one), is_guest,
                         verdict.key().revision()});
  }
  return winners;
}

absl::StatusOr<std::vector<EarlierWinner>> OwnWinners(const Catalogue& catalogue,
                                                      Catalogue::Case tuned,
                                                      const std::vector<v1::Verdict>& verdicts,
                                                      Runs& runs, bool regression_only) {
  std::vector<EarlierWinner> winners;
  for (const v1::Verdict& verdict : verdicts) {
    if (runs.purpose_by_id[verdict.search_id()] != v1::PURPOSE_SEARCH) continue;
    return WinnersOf(verdict, regression_only);
  }
  std::erase_if(tuned.keys, [&](const v1::Key& key) {
    return !runs.tuned_under.contains({key.revision(), key.toolchain()});
  });
  const absl::StatusOr<Answer> answer = ExactAnswer(catalogue, tuned);
  if (absl::IsNotFound(answer.status())) return winners;
  RETURN_IF_ERROR(answer.status());
  const std::string& revision = answer->key.revision();
  winners.push_back({.configuration = answer->choice.configuration,
                     .time_us = revision == kImportRevision ? 0 : answer->choice.time_us,
                     .revision = revision});
  return winners;
}

void AddGuest(const Values& configuration, const std::vector<v1::Verdict>& verdicts,
              std::vector<EarlierWinner>& winners) {
  if (std::ranges::count(winners, configuration, &EarlierWinner::configuration) > 0) return;
  EarlierWinner& guest =
      winners.emplace_back(EarlierWinner{.configuration = configuration, .is_guest = true});
  for (const v1::Verdict& verdict : verdicts) {
    const Finalist* own = FindFinalist(verdict, configuration);
    if (own == nullptr || own->outcome() != v1::OUTCOME_OK) continue;
    guest.round_times_us = RepeatsOf(*own);
    guest.time_us = Median(guest.round_times_us);
    guest.revision = verdict.key().revision();
    return;
  }
}

// Whether it is the winner of another searched revision than the one to compare with.
bool IsOfOtherSource(const Answer& answer, const std::vector<EarlierWinner>& winners,
                     const Runs& runs) {
  const v1::Key& key = answer.key;
  return answer.stale && !winners.empty() && key.revision() != winners.front().revision &&
         runs.tuned_under.contains({key.revision(), key.toolchain()});
}

// For a configuration that the recheck's verdict does not hold.
absl::StatusOr<std::string> WhyAbsent(const Catalogue& after, const Values& case_values,
                                      const Values& configuration) {
  ASSIGN_OR_RETURN(const auto standings, after.CurrentStandingsOf(case_values));
  for (const v1::Standing& standing : standings) {
    if (MayBeAnswer(standing) || FromWire(standing.configuration()) != configuration) continue;
    return NameOf(standing.failed_check() ? v1::OUTCOME_WRONG_RESULT : standing.outcome());
  }
  return "illegal";
}

}  // namespace

absl::StatusOr<RecheckPlan> PlanRecheck(const Catalogue& catalogue, const Study& on_disk,
                                        const std::vector<StudyCase>& cases,
                                        const std::optional<Values>& applied,
                                        const std::string& against) {
  ASSIGN_OR_RETURN(const auto searches,
                   catalogue.store->ListSearches(catalogue.current.study().name(),
                                                 catalogue.current.device_model()));
  Runs runs;
  for (const v1::Search& search : searches) {
    runs.purpose_by_id[search.id()] = search.purpose();
    if (search.purpose() == v1::PURPOSE_RECHECK || search.purpose() == v1::PURPOSE_CONFIRM)
      continue;
    runs.tuned_under.emplace(search.revision(), search.toolchain());
  }
  ASSIGN_OR_RETURN(runs.origins, LikelyOrigins(*catalogue.store, on_disk, searches));
  std::optional<std::string> only;
  if (!against.empty()) {
    ASSIGN_OR_RETURN(only, RevisionStartingWith(against, runs));
  }
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
  RecheckPlan plan;
  for (const StudyCase& one : cases) {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    if (tuned == nullptr) continue;
    Catalogue::Case earlier = *tuned;
    std::erase_if(earlier.keys, [&](const v1::Key& key) { return only && key.revision() != only; });
    ASSIGN_OR_RETURN(const std::vector<v1::Verdict> verdicts, VerdictsOf(catalogue, earlier, runs));
    ASSIGN_OR_RETURN(auto winners,
                     OwnWinners(catalogue, earlier, verdicts, runs, one.regression_only));
    if (applied) AddGuest(*applied, verdicts, winners);
    const absl::StatusOr<Answer> today = ExactAnswer(catalogue, *tuned);
    if (today.ok() && !IsOfOtherSource(*today, winners, runs) &&
        today->choice.configuration != study.BaselineOf(one.values))
      AddGuest(today->choice.configuration, verdicts, winners);
    if (!winners.empty()) plan[one.values.Identity()] = std::move(winners);
  }
  return plan;
}

absl::StatusOr<RecheckPlan> PlanRecheckOfRelease(const Catalogue& catalogue,
                                                 const std::vector<StudyCase>& cases) {
  RecheckPlan plan;
  for (const StudyCase& one : cases) {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    if (tuned == nullptr) continue;
    const v1::Verdict& verdict = catalogue.release->CaseOf(tuned->keys.front()).verdict();
    plan[one.values.Identity()] = WinnersOf(verdict, one.regression_only);
  }
  return plan;
}

absl::Status AddPortfolioMembers(const Catalogue& catalogue, size_t size, RecheckPlan& plan) {
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
  ASSIGN_OR_RETURN(
      const Portfolio portfolio,
      ChoosePortfolio(catalogue, StoredCases(catalogue, study, false), {.size = size}));
  for (const Portfolio::Entry& entry : portfolio.entries) {
    const auto planned = plan.find(entry.study_case.values.Identity());
    if (planned == plan.end() || !entry.member || !entry.key) continue;
    const Values& member = portfolio.members[*entry.member];
    if (std::ranges::count(planned->second, member, &EarlierWinner::configuration) > 0) continue;
    planned->second.push_back({.configuration = member,
                               .time_us = entry.time_us,
                               .is_guest = true,
                               .revision = entry.time_us > 0 ? entry.key->revision() : ""});
  }
  return absl::OkStatus();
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
  const std::vector<double> repeats = RepeatsOf(*own);
  result.time_us = Median(repeats);
  const std::vector<double> before =
      earlier.round_times_us.empty() ? std::vector{earlier.time_us} : earlier.round_times_us;
  result.slower_than_before = earlier.time_us > 0 && IsSlower(repeats, before, threshold);
  result.slower_than_baseline =
      !earlier.is_guest && std::ranges::any_of(verdict.finalists(), [&](const Finalist& one) {
        return one.baseline() && one.outcome() == v1::OUTCOME_OK &&
               IsSlower(repeats, RepeatsOf(one), threshold);
      });
  return result;
}

}  // namespace tuner
