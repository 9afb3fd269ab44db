#include "tuner/report/sections.h"

#include <algorithm>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "store/service/store_client.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/source/patches.h"
#include "tuner/study/study.h"

namespace tuner {
namespace {

constexpr size_t kShortIdDigits = 8;

absl::StatusOr<std::vector<const CaseRecord*>> CasesInDetail(
    const StudyRecord& study, const std::vector<std::string>& selectors) {
  std::vector<StudyCase> all;
  for (const CaseRecord& one : study.cases)
    all.push_back({.index = static_cast<int>(one.index), .name = one.name, .values = one.values});
  ASSIGN_OR_RETURN(const auto selected, SelectCases(all, selectors, "study '" + study.name + "'"));
  std::vector<const CaseRecord*> chosen;
  for (const StudyCase& one : selected) {
    if (selectors.empty() && chosen.size() == ReportSections::kMostInDetail) break;
    if (!study.cases[one.index].keys.empty()) chosen.push_back(&study.cases[one.index]);
  }
  return chosen;
}

std::string PatchDescription(const v1::Study& study, const std::string& name, const Value& value) {
  for (const v1::Parameter& parameter : study.parameters()) {
    if (parameter.name() != name) continue;
    if (value == Value(true)) return parameter.patch().description();
    for (const v1::Patch& patch : parameter.patches()) {
      if (PatchName(patch) == ToText(value)) return patch.description();
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<ReportSections> ReportSections::Create(const StoreClient& store,
                                                      const StudyRecord& study, Language language,
                                                      const std::vector<std::string>& selectors) {
  ReportSections sections;
  sections.study_ = &study;
  ASSIGN_OR_RETURN(const auto chosen, CasesInDetail(study, selectors));
  ASSIGN_OR_RETURN(sections.say_, Phrases::Load(language));
  ASSIGN_OR_RETURN(const Rulebook rules, Rulebook::Load(language));
  for (const CaseRecord& one : study.cases) {
    ASSIGN_OR_RETURN(sections.findings_after_.emplace_back(),
                     JudgeReading(store, rules, study, one, &CaseRecord::after));
    if (!sections.example_.id().empty() || !one.after || !one.after->typical) continue;
    ASSIGN_OR_RETURN(const v1::LoggedTrial logged,
                     store.GetTrial(study.name, one.after->typical->id()));
    sections.example_ = logged.trial();
    sections.example_log_ = logged.log();
  }
  for (const CaseRecord& one : study.cases) {
    if (one.answered == nullptr) continue;
    for (const v1::Trial* trial : one.answered->trials) {
      sections.timing_methods_.insert(trial->timing_method());
    }
  }
  for (const CaseRecord* one : chosen) {
    Detail detail{.record = one, .importance = ImportanceOf(*one->searched)};
    ASSIGN_OR_RETURN(detail.findings_before,
                     JudgeReading(store, rules, study, *one, &CaseRecord::before));
    if (one->after) detail.code_change = CodeChangeOf(store, study, *one);
    sections.details_.push_back(std::move(detail));
  }
  if (study.has_rounds()) RETURN_IF_ERROR(sections.ReadRewrites(store, rules));
  return sections;
}

std::vector<Finding> ReportSections::FindingsOf(const CaseRecord& one) const {
  return RankFindings(findings_after_[one.index]);
}

Document ReportSections::WholeReport(bool as_page) const {
  Document document{.title = say_("title_report", {{"name", study_->name}})};
  AddConclusion(document);
  AddSetup(document);
  AddReference(document, &CaseRecord::after);
  AddOtherKernels(document);
  AddBeforeAndAfter(document);
  AddRewrites(document, as_page);
  AddEachRewrite(document);
  AddCases(document, as_page);
  AddFailures(document, as_page);
  if (as_page) AddTrials(document);
  return document;
}

Prose ReportSections::NameOfCase(const CaseRecord& one) const {
  return one.Label().empty() ? Prose(study_->name) : Prose(one.Label());
}

Prose ReportSections::DescribeChange(const Values& from, const Values& to) const {
  std::vector<Prose> changes;
  for (const auto& [name, value] : to) {
    const Value* old = from.Find(name);
    if (old != nullptr && CanonicalText(*old) == CanonicalText(value)) continue;
    Prose change = old == nullptr ? FormatPairs({{name, value}})
                                  : fmt::format("{}: {} → {}", name, ToText(*old), ToText(value));
    const std::string described = PatchDescription(study_->current.study(), name, value);
    if (!described.empty()) change += say_("aside", {{"text", described}});
    changes.push_back(change);
  }
  return Prose::Join(changes, from.empty() ? " " : say_("separator"));
}

Prose ReportSections::DescribeFinding(const Finding& finding) const {
  return Prose::Join(
      {say_("sentence", {{"text", finding.title}}), finding.evidence, finding.advice, finding.test},
      say_("space"));
}

Prose ReportSections::DescribeFasterTry(const CaseRecord& one, const FasterTry& faster) const {
  const auto& [trial, reading] = faster;
  return say_("faster_try",
              {{"label", trial->label()},
               {"values", FormatPairs(reading.configuration)},
               {"revision", ShortId(trial->key().revision())},
               {"precision", say_(reading.checked ? "precision_passed" : "precision_unchecked")},
               {"case", NameOfCase(one)},
               {"time", InWords(reading.time_us)},
               {"result", InWords(TimeOfReading(one.after))},
               {"command", study_->SearchCommand(&one)}});
}

std::string TimeOfTrial(const v1::Trial& trial) {
  const bool was_cut = trial.outcome() == v1::OUTCOME_TOO_SLOW;
  if (!IsUsableTime(trial.time_us()) || (trial.outcome() != v1::OUTCOME_OK && !was_cut)) {
    return kMissing;
  }
  return (was_cut ? "> " : "") + Decimals(trial.time_us());
}

std::string GainOf(std::optional<double> before_us, std::optional<double> after_us) {
  if (!before_us || !after_us) return kMissing;
  return fmt::format("{:+.1f}%", 100 * (1 - *after_us / *before_us));
}

std::string OrMissing(const std::string& text) { return text.empty() ? kMissing : text; }

std::vector<Prose> CaseCells(const CaseRecord& one) {
  const Prose shape = Prose::Join({ShapeOf(one.values), FormatPairs(one.distinction)}, " ");
  return {one.name.empty() ? std::to_string(one.index) : one.name, shape.empty() ? kMissing : shape,
          OrMissing(DtypeOf(one.values))};
}

void AppendValues(const WireValues& values, const std::vector<std::string>& parameters,
                  std::vector<Prose>& row) {
  const Values configuration = FromWire(values);
  for (const std::string& name : parameters) {
    const Value* value = configuration.Find(name);
    row.emplace_back(value == nullptr ? kMissing : ToText(*value));
  }
}

std::string ShortId(const std::string& id) { return id.substr(0, kShortIdDigits); }

}  // namespace tuner
