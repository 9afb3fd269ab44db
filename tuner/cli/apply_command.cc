#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "tuner/apply/application.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/cli/retiming.h"

namespace tuner {
namespace {

// The case whose winner is wanted; none for the one that is best for all.
absl::StatusOr<std::optional<StudyCase>> ChooseCase(const Study& study,
                                                    const std::string& selector) {
  if (selector.empty())
    return study.cases.size() == 1 ? std::optional(study.cases.front()) : std::nullopt;
  ASSIGN_OR_RETURN(const std::vector<StudyCase> named, study.SelectCases({selector}));
  if (named.size() == 1) return named.front();
  std::vector<std::string> labels;
  std::ranges::transform(named, std::back_inserter(labels), &StudyCase::Label);
  return BadInput("--case '{}' fits several cases: {}", selector, Listed(labels));
}

absl::StatusOr<Values> ChooseWinner(const Study& study, const std::optional<StudyCase>& chosen,
                                    GapFiller& filler) {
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
    PrintNotice("the search never confirmed this winner; running it again would");
  RETURN_IF_ERROR(filler.Fill(study.cases, {answer.choice.configuration}));
  return answer.choice.configuration;
}

// Refuses a winner that has not passed on this case, and otherwise gives its figures there.
absl::StatusOr<Portfolio::Entry> Vet(const Catalogue& catalogue, const CasePlan& plan,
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

struct Decision {
  Values winner;
  bool is_baseline = false;
  Values unedited;
  std::optional<SourceChange> change;
  std::vector<Portfolio::Entry> entries;
};

absl::StatusOr<Decision> Decide(const Study& study, const std::optional<StudyCase>& chosen,
                                GapFiller& filler) {
  Decision decision;
  ASSIGN_OR_RETURN(decision.winner, ChooseWinner(study, chosen, filler));
  const Catalogue& catalogue = filler.catalogue();
  for (const StudyCase& one : study.cases) {
    ASSIGN_OR_RETURN(const CasePlan plan,
                     CasePlan::Create(study, one, FromWire(catalogue.current.hardware())));
    ASSIGN_OR_RETURN(decision.entries.emplace_back(), Vet(catalogue, plan, decision.winner));
    if (chosen && chosen->index != one.index) continue;
    ASSIGN_OR_RETURN(SourceChange change, SourceChange::Prepare(plan, decision.winner));
    if (decision.change && decision.change->shipped() != change.shipped()) {
      return BadInput("the edited source differs from case to case, so name one with --case");
    }
    decision.change = std::move(change);
    decision.is_baseline = decision.winner == plan.baseline();
    decision.unedited = UneditedParameters(plan, decision.winner);
  }
  return decision;
}

void Explain(const Decision& decision) {
  if (decision.is_baseline) {
    PrintNotice(decision.change->ChangedPaths().empty()
                    ? "nothing beat the baseline, so the source stays as it is"
                    : "nothing beat the baseline, so this undoes the earlier apply");
    if (decision.change->source_lacks_baseline()) {
      PrintNotice(
          "the baseline was timed with its edits made, and they differ from the source as written; "
          "see that it has " +
          FormatPairs(decision.winner));
    }
    return;
  }
  PrintNotice("the winner is " + FormatPairs(decision.winner));
  for (const Portfolio::Entry& entry : decision.entries) {
    std::string line = (entry.study_case.values.empty() ? "" : entry.study_case.Label() + ": ") +
                       FormatTime(entry.time_us);
    if (entry.baseline_time_us > 0)
      line += ", " + FormatChange(entry.time_us, entry.baseline_time_us) + " against the baseline";
    PrintNotice(line + (entry.regresses() ? ": REGRESSES" : ""));
  }
  if (!decision.unedited.empty())
    PrintNotice("no edit holds these, so set them where you build or launch: " +
                FormatPairs(decision.unedited));
  if (decision.change->ChangedPaths().empty()) PrintNotice("the source needs no change");
}

void PrintAsJson(const Decision& decision, const std::string& diff) {
  Json json = {{"config", ToJson(decision.winner)},          {"baseline", decision.is_baseline},
               {"changed", decision.change->ChangedPaths()}, {"diff", diff},
               {"unedited", ToJson(decision.unedited)},      {"regressions", Json::array()}};
  for (const Portfolio::Entry& entry : decision.entries) {
    json["cases"].push_back({{"case", ToJson(entry.study_case.values)},
                             {"time_us", entry.time_us},
                             {"baseline_time_us", TimeOrNull(entry.baseline_time_us)}});
    if (entry.regresses()) json["regressions"].push_back(ToJson(entry.study_case.values));
  }
  PrintJson(json);
}

}  // namespace

absl::Status ApplyCommand(const CommonArguments& common, const ApplyArguments& arguments) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.file));
  ASSIGN_OR_RETURN(const std::optional<StudyCase> chosen,
                   ChooseCase(*study, arguments.chosen_case));
  if (!arguments.output.empty()) RETURN_IF_ERROR(RequireFreeFolder(arguments.output));
  if (study->settings.check().skip() && !arguments.allow_unverified) {
    return NotFound(
        "the study skips its check, so its winner is unverified; give --allow-unverified");
  }
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(common, Access::kWrite, study->settings.name()));
  ASSIGN_OR_RETURN(GapFiller filler, GapFiller::Begin(common, arguments.runners, *study, *store,
                                                      ValidUtf8(arguments.device_model)));
  ASSIGN_OR_RETURN(const Decision decision, Decide(*study, chosen, filler));
  const SourceChange& change = *decision.change;
  ASSIGN_OR_RETURN(const std::string diff, change.Diff());
  RETURN_IF_ERROR(change.Record(*store));
  if (arguments.in_place) RETURN_IF_ERROR(change.WriteInPlace());
  if (!arguments.output.empty()) RETURN_IF_ERROR(change.WriteCopy(arguments.output));
  Explain(decision);
  if (common.json) {
    PrintAsJson(decision, diff);
  } else if (arguments.in_place || !arguments.output.empty()) {
    const std::vector<std::string> changed = change.ChangedPaths();
    fmt::print(
        "{}: {}\n",
        Printable(arguments.in_place ? study->source.root().native() : arguments.output),
        changed.empty() ? "unchanged" : "changed " + Printable(absl::StrJoin(changed, ", ")));
  } else {
    std::fwrite(diff.data(), 1, diff.size(), stdout);
    std::error_code ignored;
    if (!diff.empty() && !fs::equivalent(".", study->source.root(), ignored))
      PrintNotice("run `git apply` in " + study->source.root().native());
  }
  return absl::OkStatus();
}

}  // namespace tuner
