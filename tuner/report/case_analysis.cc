#include "tuner/report/case_analysis.h"

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/source/diff.h"
#include "tuner/source/stored_source.h"

namespace tuner {
namespace {

// `live` holds the trials before this one, as the strategy knew them when it judged the step.
SearchRound StepOf(const v1::Trial& trial, const KeyRecord& live, const KeyRecord& key) {
  Values from = FromWire(trial.configuration());
  SearchRound round{.reading = key.ReadingOf(from), .kept = trial.step().kept()};
  from.SetAll(FromWire(trial.step().changed_from()));
  round.from = live.ReadingOf(from);
  if (!round.reading.time_us) {
    round.kept = false;
  } else if (trial.outcome() == v1::OUTCOME_OK) {
    round.reading.time_us = trial.time_us();
  }
  return round;
}

}  // namespace

std::vector<SearchRound> RoundsOf(const KeyRecord& key) {
  std::vector<SearchRound> rounds;
  KeyRecord live;
  std::optional<Reading> best;
  size_t between = 0;
  for (const v1::Trial* trial : key.trials) {
    const bool is_first =
        live.firsts.size() < key.firsts.size() && key.firsts[live.firsts.size()] == trial;
    std::optional<SearchRound> round;
    if (is_first && trial->has_step()) {
      round = StepOf(*trial, live, key);
    } else if (is_first) {
      // Its settled time, so that one lucky timing is no round. A leader that failed later is one.
      const Reading reading = key.ReadingOf(FromWire(trial->configuration()));
      const double time_us = reading.time_us.value_or(trial->time_us());
      const bool ran = reading.time_us || trial->outcome() == v1::OUTCOME_OK;
      if (ran && (!best || time_us < best->time_us)) {
        round = {.reading = reading, .from = best, .kept = reading.time_us.has_value()};
      }
    }
    live.Add(*trial);
    if (!round) {
      between += is_first;
      continue;
    }
    round->between = std::exchange(between, 0);
    if (round->kept) best = round->reading;
    rounds.push_back(*std::move(round));
  }
  return rounds;
}

absl::StatusOr<std::vector<Finding>> JudgeReading(const StoreClient& store, const Rulebook& rules,
                                                  const StudyRecord& study, const CaseRecord& one,
                                                  const Reading& reading) {
  if (!reading.time_us || reading.typical == nullptr) return std::vector<Finding>();
  const v1::Search& search = study.SearchOf(*one.answered);
  ASSIGN_OR_RETURN(Observed observed,
                   ObserveWinner(store, search, one.answered->key, reading.configuration));
  // The figures that the report shows.
  observed.metrics = ObserveTrial(search, *reading.typical).metrics;
  observed.time_us = *reading.time_us;
  const bool is_winner =
      !one.regression_only && one.after && reading.configuration == one.after->configuration;
  if (!is_winner) observed.edges.clear();
  return JudgeMeasurements(rules, observed);
}

std::optional<Importance> ImportanceOf(const KeyRecord& key) {
  std::vector<Importance::Measured> measured;
  for (const v1::Trial* trial : key.firsts) {
    Values configuration = FromWire(trial->configuration());
    const v1::Standing& standing = key.tried.at(configuration.Identity()).standing;
    const bool was_cut = standing.outcome() == v1::OUTCOME_TOO_SLOW && !standing.failed_check();
    const double time_us = MayBeAnswer(standing) ? TimeOf(standing) : trial->time_us();
    if ((MayBeAnswer(standing) || was_cut) && IsUsableTime(time_us)) {
      measured.push_back({std::move(configuration), time_us});
    }
  }
  return EstimateImportance(std::move(measured));
}

absl::StatusOr<std::string> CodeChangeOf(const StoreClient& store, const StudyRecord& study,
                                         const CaseRecord& one) {
  const v1::Search& search = study.SearchOf(*one.answered);
  ASSIGN_OR_RETURN(const StoredCode after,
                   StoredCodeOf(store, search, one.values, one.after->configuration));
  if (!one.before) return UnifiedDiff(after.originals, after.shipped);
  ASSIGN_OR_RETURN(const StoredCode before,
                   StoredCodeOf(store, search, one.values, one.before->configuration));
  return UnifiedDiff(before.shipped, after.shipped);
}

}  // namespace tuner
