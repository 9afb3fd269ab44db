#include <algorithm>
#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/study/application.h"
#include "tuner/workflows/answers.h"
#include "tuner/workflows/retiming.h"

namespace tuner {
namespace {

// The case whose winner is wanted; none for the one that is best for all.
absl::StatusOr<std::optional<StudyCase>> ChooseCase(const Study& study,
                                                    const std::string& selector) {
  if (selector.empty())
    return study.cases.size() == 1 ? std::optional(study.cases.front()) : std::nullopt;
  ASSIGN_OR_RETURN(const std::vector<StudyCase> named, study.SelectCases({selector}));
  if (named.size() == 1) return named.front();
  return BadInput("--case '{}' fits several cases: {}", selector, Listed(LabelsOf(named)));
}

absl::StatusOr<Values> ChooseWinner(const Context& context, const Study& study,
                                    const std::optional<StudyCase>& chosen, GapFiller& filler) {
  if (!chosen) {
    ASSIGN_OR_RETURN(const Portfolio portfolio, filler.MeasuredPortfolio(study.cases, 1));
    return portfolio.members.front();
  }
  const Catalogue::Case* tuned = filler.catalogue().Find(chosen->values);
  if (tuned == nullptr) return NotFound("the case '{}' has not been searched", chosen->Label());
  ASSIGN_OR_RETURN(const Answer answer, ExactAnswer(filler.catalogue(), *tuned));
  if (answer.stale)
    return NotFound("the results for '{}' are stale; run `tuner recheck` or `tuner search` first",
                    chosen->Label());
  if (!answer.choice.verdict)
    context.notify(
        "the search never confirmed this winner; run `tuner search` again to confirm it");
  RETURN_IF_ERROR(filler.Fill(study.cases, {answer.choice.configuration}));
  return answer.choice.configuration;
}

// Refuses a winner that has not passed on this case, and otherwise gives its figures there.
absl::StatusOr<Portfolio::Entry> RequirePassed(const Catalogue& catalogue, const CasePlan& plan,
                                               const Values& winner) {
  const StudyCase& study_case = plan.study_case();
  const auto refusal = [&](const std::string& reason) {
    return NotFound("{} cannot be applied: on the case '{}' {}", FormatPairs(winner),
                    study_case.Label(), reason);
  };
  if (winner != plan.baseline() && !plan.space()->Find(winner))
    return refusal(plan.space()->WhyOutside(winner));
  ASSIGN_OR_RETURN(const auto standings, catalogue.CurrentStandingsOf(study_case.values));
  Portfolio::Entry entry{study_case};
  v1::Standing own;
  for (const v1::Standing& standing : standings) {
    const Values configuration = FromWire(standing.configuration());
    if (configuration == winner) own = standing;
    if (configuration == plan.baseline() && MayBeAnswer(standing)) {
      entry.baseline_time_us = TimeOf(standing);
    }
  }
  if (own.failed_check()) return refusal("it fails its check");
  if (own.outcome() == v1::OUTCOME_UNSPECIFIED) return refusal("it has not run");
  if (!MayBeAnswer(own)) return refusal("it ends as " + NameOf(own.outcome()));
  if (!own.checked() && !plan.study().settings.check().skip())
    return refusal("it has not been checked");
  entry.time_us = TimeOf(own);
  return entry;
}

// Their values reach the kernel through variables, so the user must carry them over.
Values UneditedParameters(const CasePlan& plan, const Values& winner) {
  std::set<std::string> edited;
  for (const std::string& name : plan.study().edits.Names())
    edited.merge(plan.space()->InputsOf(name));
  for (const v1::Parameter& parameter : plan.study().settings.parameters()) {
    if (parameter.has_patch() || !parameter.patches().empty()) edited.insert(parameter.name());
  }
  Values rest;
  for (const auto& [name, value] : winner) {
    if (!edited.contains(name)) rest.Set(name, value);
  }
  return rest;
}

// Fills in the winner and its figures.
absl::StatusOr<SourceChange> Decide(const Context& context, const Study& study,
                                    const std::optional<StudyCase>& chosen, GapFiller& filler,
                                    ApplySummary& decision) {
  std::optional<SourceChange> common_change;
  ASSIGN_OR_RETURN(decision.winner, ChooseWinner(context, study, chosen, filler));
  const Catalogue& catalogue = filler.catalogue();
  for (const StudyCase& one : study.cases) {
    ASSIGN_OR_RETURN(const CasePlan plan,
                     CasePlan::Create(study, one, FromWire(catalogue.current.hardware())));
    ASSIGN_OR_RETURN(decision.entries.emplace_back(),
                     RequirePassed(catalogue, plan, decision.winner));
    if (chosen && chosen->index != one.index) continue;
    ASSIGN_OR_RETURN(SourceChange change, SourceChange::Prepare(plan, decision.winner));
    if (common_change && common_change->shipped() != change.shipped()) {
      return BadInput("the edited source differs from case to case, so name one with --case");
    }
    common_change = std::move(change);
    decision.is_baseline = decision.winner == plan.baseline();
    decision.unedited = UneditedParameters(plan, decision.winner);
  }
  return *std::move(common_change);
}

}  // namespace

absl::StatusOr<ApplySummary> Apply(const Context& context, const ApplyOptions& options) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(context, options.file));
  ASSIGN_OR_RETURN(const std::optional<StudyCase> chosen, ChooseCase(*study, options.chosen_case));
  if (!options.output.empty()) RETURN_IF_ERROR(RequireFreeFolder(options.output));
  if (study->settings.check().skip() && !options.allow_unverified) {
    return NotFound(
        "the study skips its check, so its winner is unverified; give --allow-unverified");
  }
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(context, Access::kWrite, study->settings.name()));
  ASSIGN_OR_RETURN(GapFiller filler, GapFiller::Begin(context, options.runners, *study, *store,
                                                      ValidUtf8(options.device_model)));
  ApplySummary summary{.source_dir = study->source.root()};
  ASSIGN_OR_RETURN(const SourceChange change, Decide(context, *study, chosen, filler, summary));
  summary.source_lacks_baseline = change.source_lacks_baseline();
  summary.changed = change.ChangedPaths();
  ASSIGN_OR_RETURN(summary.diff, change.Diff());
  RETURN_IF_ERROR(change.Record(*store));
  if (options.in_place) RETURN_IF_ERROR(change.WriteInPlace());
  if (!options.output.empty()) RETURN_IF_ERROR(change.WriteCopy(options.output));
  return summary;
}

}  // namespace tuner
