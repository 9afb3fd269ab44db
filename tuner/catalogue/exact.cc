#include <set>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "search/confirmation/comparable_standings.h"
#include "tuner/catalogue/answer.h"
#include "tuner/study/revision.h"

namespace tuner {
namespace {

constexpr uint32_t kAllLeaders = 1000;
// A search meets its devices at its start. Reading no further keeps a large case's answer quick.
constexpr size_t kTrialsToMeetDevices = 2000;

// The store ranks by raw times. Nothing if that is right, since all are of one device.
absl::StatusOr<std::optional<std::vector<v1::Standing>>> RankAcrossDevices(const StoreClient& store,
                                                                           const v1::Key& key) {
  v1::ListTrialsRequest request;
  *request.mutable_key() = key;
  ComparableStandings standings;
  size_t seen = 0;
  RETURN_IF_ERROR(store.ForEachTrialWhile(request, [&](const v1::Trial& trial) {
    standings.Add(trial);
    return ++seen < kTrialsToMeetDevices || standings.several_devices();
  }));
  return standings.several_devices() ? std::optional(standings.Ranked()) : std::nullopt;
}

// Adds the identities of those that break one of today's constraints, and says whether any did.
absl::StatusOr<bool> RuleOutIllegal(const Catalogue& catalogue, const Values& case_values,
                                    const v1::Leaders& leaders, std::set<std::string>& ruled_out) {
  if (catalogue.current.study().constraints().empty()) return false;
  ASSIGN_OR_RETURN(
      const StudyFormulas formulas,
      StudyFormulas::Read(catalogue.current.study(), FromWire(catalogue.current.hardware())));
  std::vector<Values> illegal;
  if (leaders.has_verdict()) illegal.push_back(FromWire(leaders.verdict().winner()));
  for (const v1::Standing& standing : leaders.standings())
    illegal.push_back(FromWire(standing.configuration()));
  std::erase_if(illegal, [&](const Values& one) {
    return !formulas.Broken(case_values, one, /*unknown_holds=*/true);
  });
  if (illegal.empty()) return false;
  // Reading every case's baseline is worth it only now.
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
  std::erase(illegal, study.BaselineOf(case_values).value_or(Values()));
  for (const Values& one : illegal) ruled_out.insert(one.Identity());
  return !illegal.empty();
}

// `ruled_out` holds the identities of what is not to be offered.
absl::StatusOr<std::optional<Answer>> AnswerUnder(const Catalogue& catalogue, const v1::Key& key,
                                                  std::set<std::string> ruled_out, size_t top,
                                                  bool across_devices) {
  v1::Leaders leaders;
  for (const size_t limit : {ruled_out.size() + top, size_t{kAllLeaders}}) {
    ASSIGN_OR_RETURN(leaders, catalogue.LeadersOf(key, limit));
    ASSIGN_OR_RETURN(const bool lost_some,
                     RuleOutIllegal(catalogue, FromWire(key.case_values()), leaders, ruled_out));
    if (!lost_some) break;
  }
  std::optional<Choice> choice = ChooseAnswer(leaders, ruled_out);
  if (choice && !choice->verdict && across_devices && key.revision() != kImportRevision) {
    ASSIGN_OR_RETURN(const auto ranked, RankAcrossDevices(*catalogue.store, key));
    if (ranked) {
      leaders.mutable_standings()->Assign(ranked->begin(), ranked->end());
      RETURN_IF_ERROR(
          RuleOutIllegal(catalogue, FromWire(key.case_values()), leaders, ruled_out).status());
      choice = ChooseAnswer(leaders, ruled_out);
    }
  }
  if (!choice) return std::nullopt;
  Answer answer{*choice, key, !catalogue.IsCurrent(key)};
  answer.release = catalogue.ReleaseName();
  ruled_out.insert(choice->configuration.Identity());
  for (const v1::Standing& standing : leaders.standings()) {
    Values configuration = FromWire(standing.configuration());
    if (answer.runners_up.size() + 1 == top || ruled_out.contains(configuration.Identity()))
      continue;
    answer.runners_up.push_back({std::move(configuration), TimeOf(standing), standing.checked()});
  }
  return answer;
}

// Whether no older key can have a better one.
bool IsFinal(const Catalogue& catalogue, const Answer& answer) {
  if (answer.stale) return answer.choice.verified;
  // A recheck that was cut off may have timed nothing but the baseline.
  return answer.choice.verdict || catalogue.current.purpose() != v1::PURPOSE_RECHECK;
}

absl::StatusOr<Answer> AnswerAmongKeys(const Catalogue& catalogue, const Catalogue::Case& tuned,
                                       size_t top, bool across_devices) {
  // What fails under a newer key is not offered from an older one.
  std::set<std::string> failed;
  std::optional<Answer> fallback;
  std::optional<Answer> unconfirmed;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(std::optional<Answer> answer,
                     AnswerUnder(catalogue, key, failed, top, across_devices));
    if (answer && IsFinal(catalogue, *answer)) {
      if (answer->choice.verdict || !catalogue.prefers_confirmed) return *std::move(answer);
      if (!unconfirmed) unconfirmed = answer;
    }
    if (!fallback) fallback = std::move(answer);
    if (&key == &tuned.keys.back()) break;
    RETURN_IF_ERROR(catalogue.store->ForEachStanding(key, [&](const v1::Standing& standing) {
      if (!MayBeAnswer(standing) && standing.outcome() != v1::OUTCOME_TOO_SLOW) {
        failed.insert(FromWire(standing.configuration()).Identity());
      }
    }));
  }
  if (unconfirmed) return *std::move(unconfirmed);
  if (fallback) return *std::move(fallback);
  return NotFound(
      "no trial of this case succeeded with a legal configuration; see `tuner trials {}`",
      catalogue.current.study().name());
}

// The newest import that has no time, unless it is illegal or has failed since.
absl::StatusOr<std::optional<Answer>> StartingPointOf(const Catalogue& catalogue,
                                                      const Catalogue::Case& tuned) {
  const v1::Key& key = tuned.keys.back();
  if (key.revision() != kImportRevision) return std::nullopt;
  v1::Leaders untimed;
  std::set<std::string> ruled_out;
  for (const v1::Key& each : tuned.keys) {
    RETURN_IF_ERROR(catalogue.store->ForEachStanding(each, [&](const v1::Standing& standing) {
      if (standing.outcome() != v1::OUTCOME_OK || standing.failed_check()) {
        ruled_out.insert(FromWire(standing.configuration()).Identity());
      } else if (&each == &key && standing.timings().empty()) {
        *untimed.add_standings() = standing;
      }
    }));
  }
  RETURN_IF_ERROR(RuleOutIllegal(catalogue, tuned.values, untimed, ruled_out).status());
  const v1::Standing* newest = nullptr;
  for (const v1::Standing& standing : untimed.standings()) {
    if (ruled_out.contains(FromWire(standing.configuration()).Identity())) continue;
    if (newest == nullptr || standing.outcome_unix_us() > newest->outcome_unix_us())
      newest = &standing;
  }
  if (newest == nullptr) return std::nullopt;
  return Answer{{FromWire(newest->configuration())}, key, !catalogue.IsCurrent(key)};
}

}  // namespace

absl::StatusOr<Answer> ExactAnswer(const Catalogue& catalogue, const Catalogue::Case& tuned,
                                   size_t top) {
  absl::StatusOr<Answer> timed = AnswerAmongKeys(catalogue, tuned, top, /*across_devices=*/true);
  if (!absl::IsNotFound(timed.status())) return timed;
  ASSIGN_OR_RETURN(const std::optional<Answer> untimed, StartingPointOf(catalogue, tuned));
  return untimed ? *untimed : timed;
}

absl::StatusOr<v1::Key> AnsweringKey(const Catalogue& catalogue, const Catalogue::Case& tuned) {
  ASSIGN_OR_RETURN(Answer answer, AnswerAmongKeys(catalogue, tuned, 1, /*across_devices=*/false));
  return std::move(answer.key);
}

}  // namespace tuner
