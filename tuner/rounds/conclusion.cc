#include "tuner/rounds/conclusion.h"

#include <algorithm>
#include <cmath>

#include "common/records/outcome.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

double MedianIfAny(const DuelEntry& entry) {
  return entry.times_us.empty() ? 0 : Median(entry.times_us);
}

v1::Verdict::Speedup ToSpeedup(const Ratio& ratio) {
  v1::Verdict::Speedup speedup;
  speedup.set_ratio(ratio.value);
  speedup.set_low(ratio.low);
  speedup.set_high(ratio.high);
  return speedup;
}

v1::Round::Case DescribeCase(const CasePlan& plan, const DuelResult& result, size_t index) {
  const StudyCase& study_case = plan.study_case();
  const DuelEntry& entry = result.rewrite[index];
  v1::Round::Case one;
  *one.mutable_values() = ToWire(study_case.values);
  one.set_label(study_case.Label());
  one.set_weight(study_case.regression_only ? 0 : study_case.weight);
  one.set_line(study_case.line);
  *one.mutable_baseline() = ToWire(*plan.baseline());
  *one.mutable_configuration() = ToWire(entry.configuration);
  one.set_outcome(entry.trial.outcome());
  one.set_reason(entry.trial.reason());
  one.set_trial_id(entry.trial.id());
  if (one.outcome() != v1::OUTCOME_OK && one.outcome() != v1::OUTCOME_UNSPECIFIED)
    one.set_verdict(one.outcome() == v1::OUTCOME_WRONG_RESULT ? v1::ROUND_WRONG : v1::ROUND_FAILED);
  const MetricLimits& limits = result.recorder.limits();
  if (const auto own = limits.find(study_case.values.Identity()); own != limits.end())
    one.mutable_limits()->insert(own->second.begin(), own->second.end());
  if (!result.failure_log.empty()) return one;
  one.set_time_us(MedianIfAny(entry));
  one.set_accepted_time_us(MedianIfAny(result.accepted[index]));
  one.set_original_time_us(MedianIfAny(result.original[index]));
  one.set_reference_time_us(MedianIfAny(result.reference[index]));
  return one;
}

std::string OnCase(const v1::Round& round, const v1::Round::Case& one) {
  return round.cases_size() > 1 ? " on " + one.label() : "";
}

void ConcludeFailure(v1::Round& round) {
  // A wrong result is the graver news.
  for (const v1::RoundVerdict verdict : {v1::ROUND_WRONG, v1::ROUND_FAILED}) {
    const auto failed = std::ranges::find(round.cases(), verdict, &v1::Round::Case::verdict);
    if (failed == round.cases().end()) continue;
    round.set_verdict(verdict);
    return round.set_reason(fmt::format("{}{}: {}", NameOf(failed->outcome()),
                                        OnCase(round, *failed), failed->reason()));
  }
}

std::string ReasonOf(const RewriteVerdict& verdict, const RewriteRules& rules,
                     const v1::Round& round) {
  const Ratio& speedup = verdict.speedup;
  const std::string figure =
      fmt::format("{:.2f}x the speed of the accepted source ({:.2f} to {:.2f})", speedup.value,
                  speedup.low, speedup.high);
  const auto worst = std::ranges::min_element(verdict.cases, {}, [](const auto& one) {
    return std::pair(!one.past_limit, one.speedup.value);
  });
  if (worst->past_limit && speedup.high >= 1 && round.cases_size() > 1) {
    return fmt::format("{}, but it takes {:.1f}% longer{}, and the limit is {:g}%", figure,
                       100 / worst->speedup.value - 100,
                       OnCase(round, round.cases(worst - verdict.cases.begin())),
                       100 * rules.case_slowdown_limit);
  }
  if (verdict.gained || verdict.verdict == v1::ROUND_SLOWER) return figure;
  if (verdict.verdict == v1::ROUND_KEEP) return figure + ": no gain, and no slower";
  if (rules.keep_no_slower) return figure + ": with the rounds kept since the last gain, a loss";
  return fmt::format("{}: no gain beyond the noise and the tolerance of {:g}%", figure,
                     100 * rules.tolerance);
}

// The original's own times are the better figure, since the errors of a product add up.
double SpeedupOverOriginal(const v1::Round& round, const v1::Round& accepted) {
  double logs = 0;
  double weights = 0;
  for (const v1::Round::Case& one : round.cases()) {
    if (one.original_time_us() == 0)
      return round.speedup().ratio() * accepted.speedup_over_original();
    logs += one.weight() * std::log(one.original_time_us() / one.time_us());
    weights += one.weight();
  }
  return std::exp(logs / weights);
}

bool IsUnchanged(const v1::Round& round, const v1::Round& accepted) {
  return round.revision() == accepted.revision() &&
         std::ranges::all_of(round.cases(), [&](const v1::Round::Case& one) {
           return FromWire(FindCase(accepted, FromWire(one.values()))->configuration()) ==
                  FromWire(one.configuration());
         });
}

}  // namespace

void ConcludeRound(const DuelOptions& options, const DuelResult& result,
                   const RoundHistory& history, v1::Round& round) {
  const Contender& rewrite = *options.rewrite;
  round.set_label(options.label);
  *round.mutable_study() = rewrite.study->file.proto();
  round.set_revision(rewrite.study->revision);
  round.set_device_model(options.device_model);
  round.set_repeats(result.rewrite.front().times_us.size());
  for (size_t i = 0; i < rewrite.plans.size(); ++i)
    *round.add_cases() = DescribeCase(rewrite.plans[i], result, i);
  if (!result.failure_log.empty()) return ConcludeFailure(round);
  if (!result.verdict) {
    round.set_verdict(v1::ROUND_ORIGINAL);
    round.set_reason("later rounds are judged against this source");
    *round.mutable_speedup() = ToSpeedup({});
    round.set_speedup_over_original(1);
    for (v1::Round::Case& one : *round.mutable_cases()) {
      one.set_verdict(v1::ROUND_ORIGINAL);
      one.set_original_time_us(one.time_us());
    }
    return;
  }

  const RewriteVerdict& verdict = *result.verdict;
  const v1::Round& accepted = *history.Accepted();
  for (int i = 0; i < round.cases_size(); ++i) {
    v1::Round::Case& one = *round.mutable_cases(i);
    *one.mutable_speedup() = ToSpeedup(verdict.cases[i].speedup);
    one.set_verdict(verdict.cases[i].verdict);
    if (accepted.verdict() == v1::ROUND_ORIGINAL) one.set_original_time_us(one.accepted_time_us());
  }
  *round.mutable_speedup() = ToSpeedup(verdict.speedup);
  round.set_speedup_over_original(SpeedupOverOriginal(round, accepted));
  if (IsUnchanged(round, accepted)) {
    round.set_verdict(options.rules.keep_no_slower ? v1::ROUND_KEEP : v1::ROUND_SAME);
    return round.set_reason("this is the accepted source, unchanged");
  }
  round.set_verdict(verdict.verdict);
  round.set_gained(verdict.gained);
  round.set_reason(ReasonOf(verdict, options.rules, round));
}

absl::Status StoreAnswers(const StoreClient& store, const Contender& rewrite,
                          const DuelResult& result) {
  for (size_t i = 0; i < rewrite.plans.size(); ++i) {
    const CasePlan& plan = rewrite.plans[i];
    const Values& case_values = plan.study_case().values;
    ASSIGN_OR_RETURN(const v1::Leaders known,
                     store.GetLeaders(result.recorder.KeyOf(case_values), 0));
    if (known.has_verdict()) continue;
    const DuelEntry& entry = result.rewrite[i];
    v1::Verdict verdict;
    *verdict.mutable_winner() = ToWire(entry.configuration);
    verdict.set_time_us(Median(entry.times_us));
    verdict.set_verified(entry.trial.checked());
    verdict.set_reference_time_us(MedianIfAny(result.reference[i]));
    v1::Verdict::Finalist& finalist = *verdict.add_finalists();
    *finalist.mutable_configuration() = verdict.winner();
    finalist.mutable_round_times_us()->Add(entry.times_us.begin(), entry.times_us.end());
    finalist.set_outcome(v1::OUTCOME_OK);
    RETURN_IF_ERROR(result.recorder.Store(verdict, case_values));
  }
  return absl::OkStatus();
}

MetricLimits LimitsOf(const v1::Round& original) {
  MetricLimits limits;
  for (const v1::Round::Case& one : original.cases()) {
    if (one.limits().empty()) continue;
    limits[FromWire(one.values()).Identity()] = {one.limits().begin(), one.limits().end()};
  }
  return limits;
}

}  // namespace tuner
