#include "tuner/report/case_analysis.h"

#include <algorithm>
#include <span>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/source/diff.h"
#include "tuner/study/stored_source.h"

namespace tuner {
namespace {

// Two runs never agree better, so a try that gains less has shown nothing.
constexpr double kLeastGainOfTry = 0.01;

// `live` holds the trials before this one, as the strategy knew them when it judged the step.
SearchStep StepOf(const v1::Trial& trial, const KeyRecord& live, const KeyRecord& key) {
  Values from = FromWire(trial.configuration());
  SearchStep step{.reading = key.ReadingOf(from), .kept = trial.step().kept()};
  from.SetAll(FromWire(trial.step().changed_from()));
  step.from = live.ReadingOf(from);
  if (!step.reading.time_us) {
    step.kept = false;
  } else if (trial.outcome() == v1::OUTCOME_OK) {
    step.reading.time_us = trial.time_us();
  }
  return step;
}

// Confirmation takes back what was kept after the step that its winner is, or is a step from. If
// the winner is no step at all, it has beaten the last one kept.
void Overturn(const Values& winner, std::span<SearchStep> steps) {
  const auto won = std::ranges::find_if(
      steps, [&](const SearchStep& step) { return step.reading.configuration == winner; });
  if (won != steps.end()) won->overturned = !won->kept;
  for (auto step = steps.end(); step != steps.begin() && --step != won;) {
    if (!step->kept) continue;
    step->overturned = step->from.has_value();
    if (won == steps.end()) return;
  }
}

}  // namespace

std::optional<double> TimeOfReading(const std::optional<Reading>& reading) {
  return reading ? reading->time_us : std::nullopt;
}

std::optional<Ratio> IntervalOf(const Reading& first, const Reading& second) {
  if (first.repeats_us.size() < 2 || second.repeats_us.size() < 2) return std::nullopt;
  return CompareRepeats(first.repeats_us, second.repeats_us);
}

bool Regresses(const CaseRecord& one, const Reading& after) {
  const std::optional<double> before_us = TimeOfReading(one.before);
  return !after.time_us || (before_us && after.time_us > before_us);
}

std::vector<const Reading*> FailingWinners(const CaseRecord& one) {
  std::vector<const Reading*> failing;
  if (one.after && !one.after->time_us) failing.push_back(&*one.after);
  for (const Reading& other : one.also_checked) {
    if (!other.time_us) failing.push_back(&other);
  }
  return failing;
}

std::optional<double> ReferenceRatio(const CaseRecord& one, CaseSide side) {
  const std::optional<double> time_us = TimeOfReading(one.*side);
  return time_us && one.reference_us ? std::optional(*one.reference_us / *time_us) : std::nullopt;
}

void RatioSummary::Add(std::optional<double> ratio) {
  ++cases;
  if (!ratio) return;
  ++compared;
  sum += *ratio;
  custom_wins += *ratio > 1;
  reference_wins += *ratio < 1;
}

std::optional<double> RatioSummary::Mean() const {
  return compared > 0 ? std::optional(sum / compared) : std::nullopt;
}

std::vector<SearchStep> StepsOf(const CaseRecord& one) {
  const KeyRecord& key = *one.searched;
  // The steps that came before confirmation.
  size_t judged = 0;
  std::vector<SearchStep> steps;
  KeyRecord live;
  std::optional<Reading> best;
  size_t between = 0;
  for (const v1::Trial* trial : key.trials) {
    const bool is_first =
        live.firsts.size() < key.firsts.size() && key.firsts[live.firsts.size()] == trial;
    std::optional<SearchStep> step;
    if (is_first && trial->has_step()) {
      step = StepOf(*trial, live, key);
    } else if (is_first) {
      // Its settled time, so that one lucky timing is no step. A leader that failed later is one.
      const Reading reading = key.ReadingOf(FromWire(trial->configuration()));
      const double time_us = reading.time_us.value_or(trial->time_us());
      const bool ran = reading.time_us || trial->outcome() == v1::OUTCOME_OK;
      if (ran && (!best || time_us < best->time_us)) {
        step = {.reading = reading, .from = best, .kept = reading.time_us.has_value()};
      }
    }
    live.Add(*trial);
    if (!step) {
      between += is_first;
      continue;
    }
    step->between = std::exchange(between, 0);
    if (step->kept) best = step->reading;
    steps.push_back(*std::move(step));
    judged += one.confirmation && trial->finished_unix_us() <= one.confirmation->finished_unix_us;
  }
  if (one.confirmation) {
    Overturn(one.confirmation->winner.configuration, std::span(steps).first(judged));
  }
  return steps;
}

std::vector<FasterTry> FasterTriesOf(const CaseRecord& one) {
  std::vector<FasterTry> tries;
  if (one.regression_only || !TimeOfReading(one.after) || !one.after->typical) return tries;
  const v1::Trial& result = *one.after->typical;
  const int64_t confirmed_unix_us = one.confirmation ? one.confirmation->finished_unix_us : 0;
  for (const KeyRecord& key : one.keys) {
    if (key.key.toolchain() != result.key().toolchain()) continue;
    for (const auto& [identity, tried] : key.tried) {
      const auto labelled = std::ranges::find_if(tried.trials, [&](const v1::Trial* trial) {
        // Confirmation has judged what its own key knew by then.
        return trial->purpose() == v1::PURPOSE_TRY && !trial->label().empty() &&
               trial->timing_method() == result.timing_method() &&
               (&key != one.answered || trial->finished_unix_us() > confirmed_unix_us);
      });
      if (labelled == tried.trials.end()) continue;
      Reading reading = key.ReadingOf(FromWire((*labelled)->configuration()));
      if (&key == one.answered && reading.configuration == one.after->configuration) continue;
      if (reading.time_us && *reading.time_us < (1 - kLeastGainOfTry) * *one.after->time_us) {
        tries.push_back({*labelled, std::move(reading)});
      }
    }
  }
  std::ranges::stable_sort(tries, {}, [](const FasterTry& each) { return each.reading.time_us; });
  return tries;
}

absl::StatusOr<std::vector<Finding>> JudgeReading(const StoreClient& store, const Rulebook& rules,
                                                  const StudyRecord& study, const CaseRecord& one,
                                                  CaseSide side) {
  const Reading reading = (one.*side).value_or(Reading());
  if (!reading.time_us || reading.typical == nullptr) return std::vector<Finding>();
  const bool is_original = one.original != nullptr && side == &CaseRecord::before;
  const KeyRecord& key = is_original ? *one.original : *one.answered;
  const v1::Search& search = study.SearchOf(key);
  ASSIGN_OR_RETURN(Observed observed, ObserveWinner(store, search, key.key, reading.configuration));
  // The figures that the report shows.
  observed.metrics = ObserveTrial(search, *reading.typical).metrics;
  observed.time_us = *reading.time_us;
  const bool is_winner = !is_original && !one.regression_only && one.after &&
                         reading.configuration == one.after->configuration;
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
  if (!one.before || one.original != nullptr) return UnifiedDiff(after.originals, after.shipped);
  ASSIGN_OR_RETURN(const StoredCode before,
                   StoredCodeOf(store, search, one.values, one.before->configuration));
  return UnifiedDiff(before.shipped, after.shipped);
}

}  // namespace tuner
