// The sections that each case has of its own.
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/records/outcome.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/report/search_charts.h"
#include "tuner/report/sections.h"

namespace tuner {
namespace {

constexpr size_t kMostDiffBytes = 64 << 10;
// Of importance; below it no value is better than another.
constexpr double kLeastShare = 0.005;

using std::to_string;

struct MetricGroup {
  const char* key;
  const char* names;
  // What `msprof op --aic-metrics` calls it.
  const char* counters;
};

constexpr MetricGroup kPipes = {
    "metrics_pipes", "ai[cv]_(cube|mac|vec|scalar|mte[123]|fixpipe)_ratio", "PipeUtilization"};
constexpr MetricGroup kGroups[] = {
    kPipes,
    {"metrics_l2", ".*hit_rate.*", "L2Cache"},
    {"metrics_ub", R"(ai[cv]_(.*_)?ub_.*bw.*\(GB/s\))", "MemoryUB,Memory"}};

std::optional<double> MetricOf(const v1::Trial* trial, const std::string& name) {
  if (trial == nullptr || !trial->metrics().contains(name)) return std::nullopt;
  const double value = trial->metrics().at(name);
  // An unused pipe has a ratio of a few millionths, whose change means nothing.
  return name.ends_with("_ratio") ? std::round(value * 1e4) / 1e4 : value;
}

std::set<std::string> MetricNames(const std::vector<const v1::Trial*>& trials, const RE2& pattern) {
  std::set<std::string> names;
  for (const v1::Trial* trial : trials) {
    if (trial == nullptr) continue;
    for (const auto& [name, value] : trial->metrics()) {
      if (RE2::FullMatch(name, pattern)) names.insert(name);
    }
  }
  return names;
}

const v1::Trial* TypicalOf(const std::optional<Reading>& reading) {
  return reading ? reading->typical : nullptr;
}

std::vector<ChartBar> PipeBars(const v1::Trial* before, const v1::Trial* after,
                               const Phrases& say) {
  std::vector<ChartBar> bars;
  for (const std::string& name : MetricNames({before, after}, kPipes.names)) {
    const auto add = [&](const Prose& label, const v1::Trial* trial, const char* key,
                         ChartBar::Colour colour) {
      const std::optional<double> value = MetricOf(trial, name);
      const std::string text = value ? fmt::format("{:.3f}", *value) : kMissing;
      bars.push_back({label, value.value_or(0), text + " " + say(key), colour});
    };
    add(name, before, "before", ChartBar::Colour::kOther);
    add("", after, "after", ChartBar::Colour::kMain);
  }
  return bars;
}

Prose ValuesOf(const Phrases& say, const Reading& reading) {
  return reading.configuration.empty() ? say("no_values") : FormatPairs(reading.configuration);
}

Prose PrecisionOf(const Phrases& say, const Reading& reading) {
  if (reading.outcome == v1::OUTCOME_WRONG_RESULT) return Prose::Alarm(say("precision_failed"));
  const Prose precision = say(reading.checked ? "precision_passed" : "precision_unchecked");
  if (reading.time_us) return precision;
  return precision + say("aside", {{"text", NameOf(reading.outcome)}});
}

Prose DecisionOn(const Phrases& say, const SearchStep& step) {
  if (!step.overturned) return say(step.kept ? "kept" : "rolled_back");
  return say(step.kept ? "rolled_back_at_confirmation" : "kept_at_confirmation");
}

std::string Percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

// The phrase names the time before unless the first row has it, so that the gain can be worked out
// from the table alone.
const char* KeyOfComparison(const Reading& before, const Reading& after, const Reading& first_row) {
  if (before.configuration == after.configuration) return "round_baseline_stays";
  return Decimals(before.time_us) == Decimals(first_row.time_us) ? "round_against_baseline"
                                                                 : "round_against_time";
}

}  // namespace

void ReportSections::AddCaseHeading(Document& document, const CaseRecord& one) const {
  const std::string values = FormatPairs(one.values);
  const bool has_both = !one.name.empty() && !values.empty();
  document.AddHeading(2, say_("heading_case", {{"case", NameOfCase(one)}}));
  if (has_both) document.Add(values);
  const bool rechecked = one.recheck != nullptr || one.searched != one.answered;
  if (one.stale || rechecked) {
    document.Add(say_(rechecked ? "case_rechecked" : "case_stale",
                      {{"revision", ShortId(one.answered->key.revision())},
                       {"searched", ShortId(one.searched->key.revision())}}));
  }
}

void ReportSections::AddLeftOut(Document& document) const {
  const size_t measured =
      std::ranges::count_if(study_->cases, [](const CaseRecord& one) { return !one.keys.empty(); });
  if (details_.size() == measured) return;
  document.Add(say_("cases_left_out", {{"shown", to_string(details_.size())},
                                       {"cases", to_string(measured)},
                                       {"name", study_->name}}));
}

void ReportSections::AddConfigurations(Document& document, const CaseRecord& one) const {
  Document::Bullets list;
  for (const auto& [key, reading] : {std::pair("configuration_before", &one.before),
                                     std::pair("configuration_after", &one.after)}) {
    if (!*reading) continue;
    list.items.push_back(
        say_(key, {{"values", ValuesOf(say_, **reading)}, {"time", InWords((*reading)->time_us)}}));
    if ((*reading)->time_us) continue;
    list.items.back() += say_("aside", {{"text", Prose::Alarm(NameOf((*reading)->outcome))}});
  }
  if (!one.after) list.items.push_back(Prose::Alarm(say_("no_success")));
  document.Add(std::move(list));
}

void ReportSections::AddSteps(Document& document, const CaseRecord& one) const {
  const std::vector<SearchStep> steps = StepsOf(one);
  if (steps.empty()) return;
  Document::Table table{
      .header = say_.Header({"column_step", "column_changed", "column_round_time", "column_gain",
                             "column_precision", "column_kept", "column_between"})};
  size_t counted = 0;
  for (const SearchStep& step : steps) {
    const auto& [reading, from, kept, overturned, between] = step;
    const bool is_baseline = reading.configuration == one.searched->baseline;
    std::vector<Prose> changed = {is_baseline ? say_("baseline") : ""};
    if (from || !is_baseline) {
      changed.push_back(
          DescribeChange(from ? from->configuration : Values(), reading.configuration));
    }
    if (reading.typical != nullptr) changed.emplace_back(reading.typical->label());
    table.rows.push_back({to_string(table.rows.size()), Prose::Join(changed, say_("separator")),
                          Decimals(reading.time_us), GainOf(TimeOfReading(from), reading.time_us),
                          PrecisionOf(say_, reading), DecisionOn(say_, step), to_string(between)});
    counted += between + 1;
  }
  size_t left = one.searched->firsts.size() - counted;
  const auto add_result = [&](const char* name, const std::optional<Reading>& before,
                              const Reading& after) {
    Prose change = DescribeChange(before ? before->configuration : Values(), after.configuration);
    if (before) {
      change = say_(KeyOfComparison(*before, after, steps[0].reading),
                    {{"change", change}, {"time", Decimals(before->time_us)}});
    }
    table.rows.push_back({say_(name), change, Decimals(after.time_us),
                          GainOf(TimeOfReading(before), after.time_us), PrecisionOf(say_, after),
                          say_("kept"), to_string(std::exchange(left, 0))});
  };
  if (one.recheck != nullptr) {
    if (const auto& then = one.confirmation) {
      add_result("round_confirmed", then->baseline, then->winner);
    }
    add_result("round_rechecked", one.before, *one.after);
  } else if (one.after) {
    const bool has_own_baseline = one.original != nullptr && one.confirmation;
    add_result(one.confirmed() ? "round_confirmed" : "round_best",
               has_own_baseline ? one.confirmation->baseline : one.before, *one.after);
  }
  const bool has_steps = std::ranges::any_of(one.searched->firsts, &v1::Trial::has_step);
  document.AddHeading(3, say_("heading_steps"));
  document.Add(say_(has_steps ? "rounds_of_steps" : "rounds_of_bests") + say_("space") +
               say_("rounds_gain"));
  document.Add(std::move(table));
}

void ReportSections::AddSearchCharts(Document& document, const Detail& detail) const {
  const KeyRecord& key = *detail.record->searched;
  std::vector<std::pair<Prose, double>> levels;
  // After a recheck the case's figures are of another key than these trials.
  if (const CaseRecord& one = *detail.record; one.answered == &key) {
    if (TimeOfReading(one.before)) {
      levels.emplace_back(say_(one.original != nullptr ? "round_original" : "baseline"),
                          *one.before->time_us);
    }
    if (one.reference_us) levels.emplace_back(say_("reference"), *one.reference_us);
  }
  const std::optional<Document::Chart> progress = ChartOfProgress(key, levels, say_);
  if (!progress) return;
  Document::Charts charts{{*progress}};
  if (detail.importance) charts.charts.push_back(ChartOfImportance(*detail.importance, say_));
  document.Add(std::move(charts));
}

void ReportSections::AddImportance(Document& document, const Detail& detail, bool as_page) const {
  document.AddHeading(3, say_("heading_importance"));
  if (!detail.importance) {
    return document.Add(
        say_("importance_missing", {{"least", to_string(Importance::kLeastMeasured)},
                                    {"command", study_->SearchCommand(detail.record)}}));
  }
  const Importance& importance = *detail.importance;
  Document::Table table{.header = say_.Header({"column_parameter", "column_importance",
                                               "column_best_values", "column_worst_values"})};
  for (const Importance::Effect& effect : importance.effects) {
    const auto [best, worst] =
        std::ranges::minmax(effect.levels, {}, &Importance::Level::estimate_us);
    const bool matters = effect.share >= kLeastShare;
    table.rows.push_back({effect.parameter, Percent(effect.share),
                          matters ? best.Label() : kMissing, matters ? worst.Label() : kMissing});
  }
  Prose meaning = say_("importance_meaning", {{"explained", Percent(importance.explained)}});
  if (!importance.trusted()) meaning += say_("space") + Prose::Alarm(say_("importance_doubtful"));
  document.Add(meaning);
  document.Add(std::move(table));
  if (!as_page) return;
  document.Add(say_("effects_meaning"));
  document.Add(Document::Charts{EffectCharts(importance), /*small=*/true});
  if (importance.effects.size() < 2) return;
  document.Add(Document::Charts{{{say_("chart_heat_map"), HeatMap(importance)}}});
}

Document::Table ReportSections::MetricsTable(const v1::Trial* before,
                                             const v1::Trial* after) const {
  Document::Table table{
      .header = say_.Header({"column_group", "column_metric", "before", "after", "column_change"})};
  const auto add = [&](const char* key, const char* names) {
    for (const std::string& name : MetricNames({before, after}, names)) {
      const std::optional<double> was = MetricOf(before, name);
      const std::optional<double> is = MetricOf(after, name);
      table.rows.push_back(
          {say_(key), name, Significant(was), Significant(is), PercentChange(was, is)});
    }
  };
  for (const MetricGroup& group : kGroups) add(group.key, group.names);
  if (table.rows.empty()) add("metrics_other", "(?s).*");
  return table;
}

void ReportSections::AddMetrics(Document& document, const CaseRecord& one, bool with_after,
                                bool as_page) const {
  const v1::Trial* before = TypicalOf(one.before);
  const v1::Trial* after = with_after ? TypicalOf(one.after) : nullptr;
  Document::Table table = MetricsTable(before, after);
  if (!with_after) table.header.resize(table.header.size() - 2);
  for (std::vector<Prose>& row : table.rows) row.resize(table.header.size());
  std::vector<Prose> missing;
  std::vector<Prose> counters;
  for (const MetricGroup& group : kGroups) {
    if (!MetricNames({before, after}, group.names).empty()) continue;
    missing.push_back(say_(group.key));
    counters.emplace_back(group.counters);
  }

  document.AddHeading(3, say_("heading_metrics"));
  if (!table.rows.empty()) {
    document.Add(std::move(table));
    if (before != nullptr && after != nullptr) {
      document.Add(say_(before == after ? "metrics_source_one" : "metrics_source",
                        {{"before", ShortId(before->id())}, {"after", ShortId(after->id())}}));
    }
  }
  if (!missing.empty()) {
    document.Add(say_("metrics_missing", {{"groups", Prose::Join(missing, say_("comma"))},
                                          {"counters", Prose::Join(counters, ",")},
                                          {"command", study_->SearchCommand(&one)}}));
  }
  if (const auto bars = PipeBars(before, after, say_); as_page && !bars.empty()) {
    document.Add(Document::Charts{{{say_("chart_pipes"), BarChart(bars, 1)}}});
  }
}

void ReportSections::AddBottlenecks(Document& document, const CaseRecord& one, CaseSide side,
                                    const std::vector<Finding>& findings) const {
  const bool is_before = side == &CaseRecord::before;
  document.AddHeading(3,
                      say_(is_before ? "heading_bottlenecks_before" : "heading_bottlenecks_after"));
  Document::Table table{.header = say_.Header({"column_number", "column_bottleneck",
                                               "column_evidence", "column_advice"})};
  for (const Finding& finding : RankFindings(findings)) {
    if (table.rows.size() == kBottlenecksShown) break;
    table.rows.push_back({to_string(table.rows.size() + 1), finding.title, finding.evidence,
                          Prose::Join({finding.advice, finding.test}, say_("space"))});
  }
  std::set<std::string> commands;
  for (const Finding& finding : findings) {
    if (finding.status == RuleStatus::kUnmeasured) commands.insert(finding.test);
  }
  if (table.rows.empty()) {
    const v1::Trial* typical = TypicalOf(one.*side);
    const bool has_metrics = typical != nullptr && !typical->metrics().empty();
    document.Add(say_(has_metrics ? "bottlenecks_none" : "bottlenecks_unmeasured",
                      {{"command", study_->SearchCommand(&one)}}));
  } else {
    document.Add(std::move(table));
  }
  std::vector<Prose> measures;
  for (const std::string& command : commands) measures.push_back(Prose::Code(command));
  if (measures.empty()) return;
  document.Add(say_("bottlenecks_unjudged", {{"commands", Prose::Join(measures, say_("comma"))}}));
}

void ReportSections::AddDiff(Document& document, const absl::StatusOr<std::string>& diff,
                             const char* if_empty) const {
  if (!diff.ok()) return document.Add(say_("code_missing", {{"cause", MessageOf(diff.status())}}));
  if (diff->empty()) return document.Add(say_(if_empty));
  document.Add(Document::Diff{ValidUtf8(diff->substr(0, kMostDiffBytes))});
  if (diff->size() > kMostDiffBytes) document.Add(say_("code_cut"));
}

void ReportSections::AddCode(Document& document, const Detail& detail) const {
  const CaseRecord& one = *detail.record;
  // The rounds have shown all else.
  if (one.original != nullptr && detail.code_change.value_or("").empty()) return;
  document.AddHeading(3, say_(one.original != nullptr ? "heading_tuned_code" : "heading_code"));
  if (one.imported) return document.Add(say_("code_imported"));
  AddDiff(document, detail.code_change, one.kept_baseline() ? "code_kept" : "code_same");
}

void ReportSections::AddBaselines(Document& document) const {
  AddLeftOut(document);
  for (const Detail& detail : details_) {
    const CaseRecord& one = *detail.record;
    if (!one.before) continue;
    AddCaseHeading(document, one);
    document.Add(say_("configuration_before", {{"values", ValuesOf(say_, *one.before)},
                                               {"time", InWords(one.before->time_us)}}));
    document.Add(say_("baseline_precision", {{"precision", PrecisionOf(say_, *one.before)}}));
    if (!one.before->time_us) continue;
    AddMetrics(document, one, /*with_after=*/false, /*as_page=*/false);
    AddBottlenecks(document, one, &CaseRecord::before, detail.findings_before);
  }
}

void ReportSections::AddCases(Document& document, bool as_page) const {
  AddLeftOut(document);
  for (const Detail& detail : details_) {
    const CaseRecord& one = *detail.record;
    AddCaseHeading(document, one);
    AddConfigurations(document, one);
    if (!one.after) continue;
    const bool was_only_judged =
        one.searched->Has(v1::PURPOSE_JUDGE) && !one.searched->Has(v1::PURPOSE_SEARCH);
    if (!one.regression_only && !was_only_judged) {
      if (as_page) AddSearchCharts(document, detail);
      AddSteps(document, one);
      AddImportance(document, detail, as_page);
    }
    AddMetrics(document, one, /*with_after=*/true, as_page);
    if (!one.kept_baseline() && !RankFindings(detail.findings_before).empty()) {
      AddBottlenecks(document, one, &CaseRecord::before, detail.findings_before);
    }
    if (one.after->time_us) {
      AddBottlenecks(document, one, &CaseRecord::after, findings_after_[one.index]);
    }
    AddCode(document, detail);
  }
}

}  // namespace tuner
