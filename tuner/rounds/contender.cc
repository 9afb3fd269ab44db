#include "tuner/rounds/contender.h"

#include <algorithm>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/study/settings.h"
#include "tuner/study/stored_source.h"

namespace tuner {
namespace {

Study Rewritten(Study study, const v1::Study& proto) {
  study.file = study.file.Holding(proto);
  study.settings = WithDefaults(proto);
  return study;
}

absl::StatusOr<Contender> PlanContender(Study scanned, const Values& hardware) {
  Contender contender;
  ASSIGN_OR_RETURN(contender.study, std::move(scanned).Finish());
  for (const StudyCase& one : contender.study->cases) {
    ASSIGN_OR_RETURN(CasePlan plan, CasePlan::Create(*contender.study, one, hardware));
    contender.configurations.push_back(*plan.baseline());
    contender.plans.push_back(std::move(plan));
  }
  return contender;
}

// A patch's parameter stays, so that the baseline and the constraints can still name it.
Study WithTuningOnlyEdits(const Study& study) {
  v1::Study proto = study.file.proto();
  proto.clear_edits();
  for (const v1::Edit& edit : study.settings.edits()) {
    if (edit.tuning_only()) *proto.add_edits() = edit;
  }
  *proto.mutable_parameters() = study.settings.parameters();
  for (v1::Parameter& parameter : *proto.mutable_parameters()) {
    parameter.clear_patch();
    parameter.clear_patches();
  }
  return Rewritten(study, proto);
}

// Makes the baseline name the values that the source has.
absl::StatusOr<Study> WithTrueBaseline(const StoreClient& store, Study study) {
  for (StudyCase& one : study.cases) {
    if (study.settings.parameters().empty() && !one.baseline) one.baseline.emplace();
    if (one.baseline) continue;
    return study.file.Locate(AtField(
        BadInput("a round runs the source as it stands, so list the values that it has here"),
        "baseline"));
  }
  ASSIGN_OR_RETURN(const std::optional<Values> held,
                   HeldConfiguration(store, study.settings.name(), study.source));
  const Values& baseline = *study.cases.front().baseline;
  if (!held || held == baseline || !std::ranges::is_permutation(held->Names(), baseline.Names()))
    return study;
  v1::Study proto = study.file.proto();
  proto.set_baseline(FormatPairs(*held));
  for (v1::Case& one : *proto.mutable_cases()) one.clear_baseline();
  for (StudyCase& one : study.cases) one.baseline = held;
  return Rewritten(std::move(study), proto);
}

bool BaselineChangesSource(const Contender& contender) {
  const Edits& edits = contender.study->edits;
  return !contender.study->settings.baseline_as_is() &&
         std::ranges::any_of(contender.plans, [&](const CasePlan& plan) {
           const Values scope = plan.space()->Scope(*plan.baseline()).value_or(Values());
           return edits.Apply(scope, Edits::Which::kAll) !=
                  edits.Apply(scope, Edits::Which::kTuningOnly);
         });
}

}  // namespace

absl::StatusOr<Contender> Contender::OnDisk(const StoreClient& store, const Study& scanned,
                                            const Values& hardware) {
  ASSIGN_OR_RETURN(const Study study, WithTrueBaseline(store, scanned));
  absl::StatusOr<Contender> whole = PlanContender(study, hardware);
  // Where the study can stay as it is, a round shares its revision and its trials with a search.
  if (whole.ok() && !BaselineChangesSource(*whole)) return whole;
  if (whole.ok() && !study.settings.parameters().empty()) {
    v1::Study proto = study.file.proto();
    proto.set_baseline_as_is(true);
    return PlanContender(Rewritten(study, proto), hardware);
  }
  absl::StatusOr<Contender> bare = PlanContender(WithTuningOnlyEdits(study), hardware);
  if (!bare.ok()) return whole.ok() ? bare.status() : whole.status();
  bare->stale_edits = whole.status();
  return bare;
}

absl::StatusOr<Contender> Contender::OfRound(const StoreClient& store, const Study& scanned,
                                             const v1::Round& round, const Values& hardware) {
  v1::Study proto = round.study();
  // These differ at most in their deadlines, which the user may have had to raise.
  *proto.mutable_check() = scanned.settings.check();
  *proto.mutable_measure() = scanned.settings.measure();
  Study study = Rewritten(scanned, proto);
  ASSIGN_OR_RETURN(study.source, SourceOf(store, round));
  std::vector<Values> configurations;
  for (StudyCase& one : study.cases) {
    const v1::Round::Case* timed = FindCase(round, one.values);
    if (timed == nullptr) return NotFound("round {} lacks the case {}", NameOf(round), one.Label());
    one.baseline = FromWire(timed->baseline());
    configurations.push_back(FromWire(timed->configuration()));
  }
  ASSIGN_OR_RETURN(Contender contender, PlanContender(std::move(study), hardware));
  contender.configurations = std::move(configurations);
  return contender;
}

CaseConfigurations Contender::Inherit(const v1::Round& accepted) const {
  CaseConfigurations inherited;
  if (!stale_edits.ok()) return inherited;
  for (const CasePlan& plan : plans) {
    const Values& case_values = plan.study_case().values;
    const v1::Round::Case* earlier = FindCase(accepted, case_values);
    if (earlier == nullptr || FromWire(earlier->baseline()) != plan.baseline()) continue;
    const Values tuned = FromWire(earlier->configuration());
    if (tuned != plan.baseline() && plan.space()->Find(tuned))
      inherited[case_values.Identity()] = tuned;
  }
  return inherited;
}

}  // namespace tuner
