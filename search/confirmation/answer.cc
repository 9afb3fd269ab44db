#include "search/confirmation/answer.h"

#include "common/records/standing.h"
#include "common/values/wire.h"

namespace tuner {

std::optional<Choice> ChooseAnswer(const v1::Leaders& leaders,
                                   const std::set<std::string>& ruled_out) {
  const auto allowed = [&](const v1::Standing& standing) {
    return MayBeAnswer(standing) &&
           !ruled_out.contains(FromWire(standing.configuration()).Identity());
  };
  if (const v1::Verdict& verdict = leaders.verdict(); allowed(leaders.winner_standing())) {
    return Choice{FromWire(verdict.winner()), verdict.time_us(), verdict.verified(), verdict};
  }
  for (const v1::Standing& standing : leaders.standings()) {
    if (allowed(standing)) {
      return Choice{FromWire(standing.configuration()), TimeOf(standing), standing.checked()};
    }
  }
  return std::nullopt;
}

}  // namespace tuner
