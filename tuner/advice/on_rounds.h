// Advice for the next round, which knows what the earlier ones have tried.
#pragma once

#include <string>
#include <vector>

#include "tuner/advice/gathered.h"
#include "tuner/study/stored_rounds.h"

namespace tuner {

// On the accepted source and its profiles. The rules are for Ascend, so on another device the
// source is not read.
absl::StatusOr<GatheredAdvice> AdviseOnRounds(const StoreClient& store, const Rulebook& rules,
                                              const RoundHistory& history);

// As the rules spell them. Refuses an id that no rule has.
absl::StatusOr<std::vector<std::string>> SpellRuleIds(const Rulebook& rules,
                                                      const std::vector<std::string>& ids);

// Fills in the round's `findings` and `tried`. It has tried the rules that are `named`, those that
// its label names, and those whose symptom it has taken out of the source. `search` is its trials'.
void NoteAdviceTried(const StoreClient& store, const Rulebook& rules, const v1::Search& search,
                     const std::vector<std::string>& named, const RoundHistory& earlier,
                     v1::Round& round);

}  // namespace tuner
