// The tables over all trials: failures by cause, and the trials themselves.
#include <algorithm>

#include "common/records/outcome.h"
#include "tuner/report/charts.h"
#include "tuner/report/sections.h"

namespace tuner {
namespace {

constexpr size_t kMostTrialRows = 20'000;
constexpr size_t kReasonsShown = 5;
constexpr size_t kReasonCharactersInTable = 120;

using std::to_string;

}  // namespace

void ReportSections::AddFailures(Document& document, bool as_page) const {
  // The trials of each reason of each outcome.
  std::map<v1::Outcome, std::map<std::string, std::vector<const v1::Trial*>>> failures;
  for (const v1::Trial& trial : study_->trials) {
    if (trial.outcome() == v1::OUTCOME_OK) continue;
    const bool is_reference = trial.purpose() == v1::PURPOSE_REFERENCE;
    const std::string whose = is_reference ? say_("failure_of_reference").Text() : "";
    // The reason for a cut quotes its own times.
    const bool was_cut = trial.outcome() == v1::OUTCOME_TOO_SLOW;
    failures[trial.outcome()][was_cut ? say_("failure_cut").Text() : whose + trial.reason()]
        .push_back(&trial);
  }
  document.AddHeading(2, say_("heading_failures"));
  if (failures.empty()) return document.Add(say_("failures_none"));
  Document::Table table{
      .header = say_.Header({"column_outcome", "column_trials", "column_reason", "column_log"})};
  std::vector<ChartBar> bars;
  for (const auto& [outcome, by_reason] : failures) {
    std::vector<std::pair<std::string, std::vector<const v1::Trial*>>> reasons(by_reason.begin(),
                                                                               by_reason.end());
    std::ranges::stable_sort(reasons, std::greater(), [](auto& one) { return one.second.size(); });
    size_t total = 0;
    size_t others = 0;
    for (size_t i = 0; i < reasons.size(); ++i) {
      const auto& [reason, trials] = reasons[i];
      total += trials.size();
      others += i < kReasonsShown ? 0 : trials.size();
      if (i >= kReasonsShown) continue;
      table.rows.push_back({NameOf(outcome), to_string(trials.size()),
                            OrMissing(Clipped(reason, 2 * kReasonCharactersInTable)),
                            Prose::Code(fmt::format("tuner trials {} --log {}", study_->name,
                                                    ShortId(trials.back()->id())))});
    }
    if (others > 0) {
      table.rows.push_back({NameOf(outcome), to_string(others), say_("failure_others"),
                            Prose::Code(fmt::format("tuner trials {} --outcome {}", study_->name,
                                                    NameOf(outcome)))});
    }
    bars.push_back({NameOf(outcome), 1.0 * total, to_string(total), ChartBar::Colour::kAlarm});
  }
  document.Add(say_("failures_meaning"));
  if (as_page) document.Add(Document::Charts{{{say_("chart_failures"), BarChart(bars)}}});
  document.Add(std::move(table));
}

void ReportSections::AddTrials(Document& document) const {
  std::vector<const v1::Trial*> trials;
  const size_t first = study_->trials.size() - std::min(study_->trials.size(), kMostTrialRows);
  for (size_t i = first; i < study_->trials.size(); ++i) trials.push_back(&study_->trials[i]);
  const std::vector<std::string> parameters = StudyRecord::ParametersOf(trials);
  std::map<std::string, std::string> case_names;
  for (const CaseRecord& one : study_->cases) {
    case_names[one.values.Identity()] = CaseCells(one).front().Text();
  }

  Document::Table table{.header = say_.Header({"column_number", "column_case", "column_time",
                                               "column_outcome", "column_purpose"}),
                        .interactive = true};
  table.header.insert(table.header.end(), parameters.begin(), parameters.end());
  for (const char* key : {"column_label", "column_revision", "column_id", "column_reason"}) {
    table.header.push_back(say_(key));
  }
  for (const v1::Trial* trial : trials) {
    std::vector<Prose> row = {to_string(first + table.rows.size() + 1),
                              case_names[FromWire(trial->key().case_values()).Identity()],
                              TimeOfTrial(*trial), NameOf(trial->outcome()),
                              NameOf(trial->purpose())};
    AppendValues(trial->configuration(), parameters, row);
    const bool is_baseline = trial->label().empty() && trial->baseline();
    row.insert(row.end(),
               {is_baseline ? say_("baseline") : trial->label(), ShortId(trial->key().revision()),
                ShortId(trial->id()), Clipped(trial->reason(), kReasonCharactersInTable)});
    table.rows.push_back(std::move(row));
  }
  document.AddHeading(2, say_("heading_trials"));
  document.Add(say_(first > 0 ? "trials_newest" : "trials_all",
                    {{"count", to_string(trials.size())}, {"name", study_->name}}));
  if (!trials.empty()) document.Add(std::move(table));
}

}  // namespace tuner
