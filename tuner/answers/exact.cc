#include <set>

#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/answers/answer.h"

namespace tuner {
namespace {

// `wrong` holds the identities of what is not to be offered.
absl::StatusOr<std::optional<Answer>> AnswerUnder(const Catalogue& catalogue, const v1::Key& key,
                                                  std::set<std::string> wrong, size_t top) {
  ASSIGN_OR_RETURN(v1::Leaders leaders, catalogue.store->GetLeaders(key, wrong.size() + top));
  const std::optional<Choice> choice = ChooseAnswer(leaders, wrong);
  if (!choice) return std::nullopt;
  Answer answer{*choice, key, !catalogue.IsCurrent(key)};
  wrong.insert(choice->configuration.Identity());
  for (const v1::Standing& standing : leaders.standings()) {
    Values configuration = FromWire(standing.configuration());
    if (answer.runners_up.size() + 1 == top || wrong.contains(configuration.Identity())) continue;
    answer.runners_up.push_back({std::move(configuration), TimeOf(standing), standing.checked()});
  }
  return answer;
}

}  // namespace

absl::StatusOr<Answer> ExactAnswer(const Catalogue& catalogue, const Catalogue::Case& tuned,
                                   size_t top) {
  // What is wrong under a newer key is not offered from an older one.
  std::set<std::string> wrong;
  std::optional<Answer> unverified;
  for (const v1::Key& key : tuned.keys) {
    ASSIGN_OR_RETURN(std::optional<Answer> answer, AnswerUnder(catalogue, key, wrong, top));
    if (answer && (answer->choice.verified || !answer->stale)) return *std::move(answer);
    if (!unverified) unverified = std::move(answer);
    if (&key == &tuned.keys.back()) break;
    RETURN_IF_ERROR(catalogue.store->ForEachStanding(key, [&](const v1::Standing& standing) {
      if (standing.failed_check()) wrong.insert(FromWire(standing.configuration()).Identity());
    }));
  }
  if (unverified) return *std::move(unverified);
  return NotFound("no trial of this case succeeded; see `tuner trials {}`",
                  catalogue.current.study().name());
}

}  // namespace tuner
