#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/study/application.h"
#include "tuner/workflows/answers.h"
#include "tuner/workflows/retiming.h"

namespace tuner {
namespace {

// By device model.
using Winners = std::map<std::string, RecheckPlan>;

// `release` is null for the work in progress.
absl::StatusOr<RecheckPlan> PlanOn(const std::string& model, const StoreClient& store,
                                   const Study& study, const std::vector<StudyCase>& cases,
                                   const Release* release, const RecheckOptions& options) {
  ReleaseChoice choice = options.release;
  choice.latest = release == nullptr;
  if (release != nullptr) choice.name = release->name();
  const Catalogue::Query exported{study.settings.name(), model, nullptr, choice};
  ASSIGN_OR_RETURN(
      const Catalogue catalogue,
      Catalogue::Read(store, release ? exported : Catalogue::Query{exported.study, model, &study}));
  ASSIGN_OR_RETURN(const std::optional<Values> applied, AppliedConfiguration(store, study));
  ASSIGN_OR_RETURN(RecheckPlan plan,
                   release ? PlanRecheckOfRelease(catalogue, cases)
                           : PlanRecheck(catalogue, study, cases, applied, options.against));
  if (!options.size) return plan;
  ASSIGN_OR_RETURN(const Catalogue of_export, Catalogue::Read(store, exported));
  RETURN_IF_ERROR(AddPortfolioMembers(of_export, *options.size, plan));
  return plan;
}

absl::StatusOr<Winners> FindWinners(const Context& context, const StoreClient& store,
                                    const Study& study, const std::vector<StudyCase>& cases,
                                    const Runners& runners, const Release* release,
                                    const RecheckOptions& options) {
  std::set<std::string> models;
  for (const auto& [runner, device] : runners.devices) models.insert(device.model());
  Winners winners;
  absl::Status why_none = NotFound("none of these cases has a winner yet; run `tuner search`");
  for (const std::string& model : models) {
    absl::StatusOr<RecheckPlan> plan = PlanOn(model, store, study, cases, release, options);
    if (absl::IsNotFound(plan.status())) {
      why_none = NotFound("{}; an import is rechecked on the model that its --device names",
                          MessageOf(plan.status()));
      continue;
    }
    ASSIGN_OR_RETURN(RecheckPlan of_model, std::move(plan));
    if (of_model.empty()) continue;
    for (const StudyCase& one : cases) {
      if (!of_model.contains(one.values.Identity()))
        context.notify(fmt::format("'{}' has no winner on {} to recheck", one.Label(), model));
    }
    winners[model] = std::move(of_model);
  }
  if (winners.empty()) return why_none;
  return winners;
}

absl::StatusOr<std::vector<RecheckSummary::Line>> Compare(const StoreClient& store,
                                                          const Study& study,
                                                          const Winners& winners,
                                                          const std::vector<CaseSummary>& summaries,
                                                          double threshold) {
  std::vector<RecheckSummary::Line> lines;
  Catalogue after;
  for (const CaseSummary& summary : summaries) {
    if (after.current.device_model() != summary.device_model) {
      ASSIGN_OR_RETURN(after,
                       Catalogue::Read(store, {study.settings.name(), summary.device_model}));
    }
    const v1::Verdict verdict = summary.answer.value_or(Choice()).verdict.value_or(v1::Verdict());
    for (const EarlierWinner& earlier :
         winners.at(summary.device_model).at(summary.study_case.values.Identity())) {
      ASSIGN_OR_RETURN(const Rechecked now,
                       CompareWithEarlier(after, summary.study_case, earlier, verdict, threshold));
      lines.push_back({summary, earlier, now});
    }
  }
  return lines;
}

// A winner that is no regression may still fail to prove its gain, and then stops being the answer.
void NoteLostAnswers(const Context& context, const std::vector<RecheckSummary::Line>& lines) {
  for (const auto& [summary, earlier, now] : lines) {
    if (earlier.is_guest || now.regressed() || !summary.answer ||
        summary.answer->configuration == earlier.configuration)
      continue;
    const std::string label = summary.study_case.Label();
    context.notify(
        fmt::format("{}{} is no longer proven to be the fastest, so the answer is now {}",
                    label.empty() ? "" : label + ": ", FormatPairs(earlier.configuration),
                    FormatPairs(summary.answer->configuration)));
  }
}

}  // namespace

absl::StatusOr<RecheckSummary> Recheck(const Context& context, const RecheckOptions& options) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(context, options.file));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(options.cases));
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(context, Access::kWrite, study->settings.name()));
  ReleaseChoice choice = options.release;
  choice.latest |= !options.against.empty();
  ASSIGN_OR_RETURN(const auto release, Release::Choose(*store, study->settings.name(), choice));
  ASSIGN_OR_RETURN(const Runners runners, ConnectRunners(context, options.runners, *study));
  ASSIGN_OR_RETURN(const Winners winners,
                   FindWinners(context, *store, *study, cases, runners, release.get(), options));
  SearchOptions search{.purpose = v1::PURPOSE_RECHECK};
  for (const auto& [model, of_model] : winners) {
    for (const auto& [identity, of_case] : of_model) {
      std::ranges::transform(of_case, std::back_inserter(search.entrants[model][identity]),
                             &EarlierWinner::configuration);
    }
  }
  ASSIGN_OR_RETURN(const std::vector<CaseSummary> summaries,
                   RunEntrants(context, options.runners, *study, runners, *store, search));

  ASSIGN_OR_RETURN(const auto lines,
                   Compare(*store, *study, winners, summaries, options.threshold_percent / 100));
  NoteLostAnswers(context, lines);
  const size_t regressions =
      std::ranges::count_if(lines, [](const auto& line) { return line.now.regressed(); });
  return RecheckSummary{
      study->settings.name(),        study->revision, winners.size() > 1, lines, regressions,
      release ? release->name() : ""};
}

}  // namespace tuner
