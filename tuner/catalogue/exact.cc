#include <set>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/catalogue/answer.h"

namespace tuner {
namespace {

constexpr uint32_t kAllLeaders = 1000;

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
                                                  std::set<std::string> ruled_out, size_t top) {
  v1::Leaders leaders;
  for (const size_t limit : {ruled_out.size() + top, size_t{kAllLeaders}}) {
    ASSIGN_OR_RETURN(leaders, catalogue.store->GetLeaders(key, limit));
    ASSIGN_OR_RETURN(const bool lost_some,
                     RuleOutIllegal(catalogue, FromWire(key.case_values()), leaders, ruled_out));
    if (!lost_some) break;
  }
  const std::optional<Choice> choice = ChooseAnswer(leaders, ruled_out);
  if (!choice) return std::nullopt;
  Answer answer{*choice, key, !catalogue.IsCurrent(key)};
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

}  // namespace

absl::StatusOr<Answer> ExactAnswer(const Catalogue& catalogue, const Catalogue::Case& tuned,
                                   size_t top) {
  // What fails under a newer key is not offered from an older one.
  std::set<std::string> failed;
  std::optional<Answer> fallback;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(std::optional<Answer> answer, AnswerUnder(catalogue, key, failed, top));
    if (answer && IsFinal(catalogue, *answer)) return *std::move(answer);
    if (!fallback) fallback = std::move(answer);
    if (&key == &tuned.keys.back()) break;
    RETURN_IF_ERROR(catalogue.store->ForEachStanding(key, [&](const v1::Standing& standing) {
      if (!MayBeAnswer(standing) && standing.outcome() != v1::OUTCOME_TOO_SLOW) {
        failed.insert(FromWire(standing.configuration()).Identity());
      }
    }));
  }
  if (fallback) return *std::move(fallback);
  return NotFound(
      "no trial of this case succeeded with a legal configuration; see `tuner trials {}`",
      catalogue.current.study().name());
}

}  // namespace tuner
