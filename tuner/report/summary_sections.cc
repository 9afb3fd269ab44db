// The sections that cover every case.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "search/selection/rounds.h"
#include "tuner/report/charts.h"
#include "tuner/report/sections.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

constexpr size_t kMostTrialRows = 20'000;
constexpr size_t kReasonsShown = 5;
constexpr size_t kReasonCharacters = 120;

using std::to_string;

std::string OrMissing(const std::string& text) { return text.empty() ? kMissing : text; }

std::vector<Prose> CaseCells(const CaseRecord& one) {
  return {one.name.empty() ? to_string(one.index) : one.name, OrMissing(ShapeOf(one.values)),
          OrMissing(DtypeOf(one.values))};
}

std::optional<double> ReferenceRatio(const CaseRecord& one, CaseSide side) {
  const std::optional<double> time_us = TimeOfReading(one.*side);
  return time_us && one.reference_us ? std::optional(*one.reference_us / *time_us) : std::nullopt;
}

// Of the cases that have a ratio to the reference.
struct RatioSummary {
  void Add(std::optional<double> ratio) {
    ++cases;
    if (!ratio) return;
    ++compared;
    sum += *ratio;
    custom_wins += *ratio > 1;
    reference_wins += *ratio < 1;
  }
  std::optional<double> Mean() const {
    return compared > 0 ? std::optional(sum / compared) : std::nullopt;
  }
  std::vector<Prose> Row(const Prose& name) const {
    return {name,
            to_string(cases),
            to_string(compared),
            Decimals(Mean()),
            to_string(custom_wins),
            to_string(reference_wins)};
  }

  size_t cases = 0;
  size_t compared = 0;
  double sum = 0;
  size_t custom_wins = 0;
  size_t reference_wins = 0;
};

std::optional<Ratio> Interval(const Reading& before, const Reading& after) {
  if (before.rounds_us.size() < 2 || after.rounds_us.size() < 2) return std::nullopt;
  return CompareRounds(before.rounds_us, after.rounds_us);
}

bool Regresses(const CaseRecord& one, const Reading& after) {
  const std::optional<double> before_us = TimeOfReading(one.before);
  return !after.time_us || (before_us && after.time_us > before_us);
}

bool Regresses(const CaseRecord& one) {
  const auto regresses = [&](const Reading& reading) { return Regresses(one, reading); };
  return (one.after && regresses(*one.after)) || std::ranges::any_of(one.also_checked, regresses);
}

Prose JudgeChange(const Phrases& say, const CaseRecord& one, const std::optional<Reading>& after) {
  if (!after) return one.keys.empty() ? say("not_measured") : Prose::Alarm(say("no_success"));
  if (!after->time_us) {
    return Prose::Alarm(say("regression_fails", {{"outcome", NameOf(after->outcome)}}));
  }
  if (!one.before) return say("no_baseline");
  if (!one.before->time_us) {
    return say("baseline_fails", {{"outcome", NameOf(one.before->outcome)}});
  }
  if (after->configuration == one.before->configuration) return say("baseline_kept");
  const std::optional<Ratio> interval = Interval(*one.before, *after);
  const bool is_noise = interval && interval->low <= 1 && interval->high >= 1;
  if (Regresses(one, *after)) {
    return Prose::Alarm(say(is_noise ? "regression_in_noise" : "regression"));
  }
  return say(is_noise || after->time_us == one.before->time_us ? "within_noise" : "faster");
}

// What the reader must know before trusting the case's figures.
std::vector<Prose> MarksOf(const Phrases& say, const CaseRecord& one) {
  std::vector<Prose> marks;
  if (one.regression_only) marks.push_back(say("mark_regression_only"));
  if (!TimeOfReading(one.after)) return marks;
  if (one.imported) marks.push_back(say("mark_imported"));
  if (one.stale) marks.push_back(say("mark_stale"));
  if (!one.confirmed()) marks.push_back(say("mark_unconfirmed"));
  if (!one.after->checked) marks.push_back(Prose::Alarm(say("mark_unverified")));
  return marks;
}

// On one line, without the licence that a compiler prints after its version.
Prose BriefToolchain(const std::string& text) {
  static const RE2 licence("^Copyright |^This is free software|^warranty; ");
  std::vector<std::string> lines = absl::StrSplit(text, '\n', absl::SkipWhitespace());
  std::erase_if(lines, [](const std::string& line) { return RE2::PartialMatch(line, licence); });
  return absl::StrJoin(lines, "; ");
}

}  // namespace

Prose ReportSections::ConcludeGain() const {
  std::vector<const CaseRecord*> timed;
  std::vector<const CaseRecord*> paired;
  for (const CaseRecord& one : study_->cases) {
    if (TimeOfReading(one.after)) timed.push_back(&one);
    if (TimeOfReading(one.after) && TimeOfReading(one.before)) paired.push_back(&one);
  }
  Phrases::Blanks blanks = {{"name", study_->name},
                            {"device", study_->device_model},
                            {"cases", to_string(study_->cases.size())},
                            {"timed", to_string(timed.size())},
                            {"paired", to_string(paired.size())}};
  if (timed.empty()) return say_("gain_no_success", blanks);
  if (study_->cases.size() > 1) {
    if (paired.empty()) return say_("gain_cases_no_baseline", blanks);
    double logarithms = 0;
    size_t faster = 0;
    for (const CaseRecord* one : paired) {
      logarithms += std::log(*one->before->time_us / *one->after->time_us);
      faster += one->after->time_us < one->before->time_us;
    }
    const auto regressions =
        std::ranges::count_if(study_->cases, [](const CaseRecord& one) { return Regresses(one); });
    const Prose regress = say_("gain_regressions", {{"count", to_string(regressions)}});
    blanks.insert(blanks.end(),
                  {{"faster", to_string(faster)},
                   {"speedup", fmt::format("{:.2f}", std::exp(logarithms / paired.size()))},
                   {"regress", regressions > 0 ? Prose::Alarm(regress) : say_("gain_none_worse")}});
    return say_("gain_cases", blanks);
  }
  const CaseRecord& one = *timed.front();
  blanks.emplace_back("after", Decimals(one.after->time_us));
  if (paired.empty()) return say_("gain_no_baseline", blanks);
  if (one.kept_baseline()) {
    return say_(one.searched->firsts.size() > 1 ? "gain_baseline_kept" : "gain_baseline_alone",
                blanks);
  }
  Prose interval;
  if (const std::optional<Ratio> ratio = Interval(*one.before, *one.after)) {
    interval = say_("gain_interval", {{"low", fmt::format("{:.2f}", ratio->low)},
                                      {"high", fmt::format("{:.2f}", ratio->high)}});
  }
  blanks.insert(blanks.end(),
                {{"before", Decimals(one.before->time_us)},
                 {"speedup", fmt::format("{:.2f}", *one.before->time_us / *one.after->time_us)},
                 {"interval", interval}});
  return say_("gain_one", blanks);
}

Prose ReportSections::ConcludeReference(CaseSide side) const {
  RatioSummary all;
  for (const CaseRecord& one : study_->cases) all.Add(ReferenceRatio(one, side));
  if (all.compared == 0) return say_("reference_none");
  return say_(all.cases == 1 ? "reference_one" : "reference_cases",
              {{"ratio", Decimals(all.Mean())},
               {"time", Decimals(study_->cases.front().reference_us)},
               {"compared", to_string(all.compared)},
               {"custom", to_string(all.custom_wins)},
               {"reference", to_string(all.reference_wins)}});
}

Prose ReportSections::ConcludeSearch() const {
  size_t tried = 0;
  size_t failed = 0;
  for (const CaseRecord& one : study_->cases) {
    if (one.searched == nullptr) continue;
    tried += one.searched->tried.size();
    for (const auto& [identity, known] : one.searched->tried) {
      const v1::Outcome outcome = known.standing.outcome();
      failed += known.standing.failed_check() ||
                (outcome != v1::OUTCOME_OK && outcome != v1::OUTCOME_TOO_SLOW);
    }
  }
  if (tried == 1) return say_("search_one");
  std::map<std::string, double> shares;
  for (const Detail& detail : details_) {
    if (!detail.importance || !detail.importance->trusted()) continue;
    for (const auto& effect : detail.importance->effects) shares[effect.parameter] += effect.share;
  }
  const auto most = std::ranges::max_element(shares, {}, [](auto& one) { return one.second; });
  return say_(shares.size() > 1 ? "search_mattered" : "search_counts",
              {{"tried", to_string(tried)},
               {"failed", to_string(failed)},
               {"parameter", shares.empty() ? "" : most->first}});
}

std::vector<Prose> ReportSections::Caveats() const {
  std::map<std::string, size_t> counts;
  for (const CaseRecord& one : study_->cases) {
    if (!one.after && study_->cases.size() > 1) ++counts["caveat_unmeasured"];
    if (!TimeOfReading(one.after)) continue;
    if (!one.after->checked) ++counts["caveat_unverified"];
    if (one.imported) ++counts["caveat_imported"];
    if (one.stale && !one.imported) ++counts["caveat_stale"];
    if (!one.confirmed() && !one.imported) ++counts["caveat_unconfirmed"];
  }
  std::vector<Prose> caveats;
  for (const auto& [key, count] : counts) {
    caveats.push_back(say_(key, {{"count", to_string(count)},
                                 {"cases", to_string(study_->cases.size())},
                                 {"command", study_->SearchCommand()}}));
  }
  if (example_.timing_method() == "msprof_simulator") caveats.push_back(say_("caveat_simulated"));
  for (const std::string& model : study_->other_models) {
    caveats.push_back(
        say_("caveat_other_device",
             {{"device", model}, {"name", study_->name}, {"word", ShellWord(model)}}));
  }
  return caveats;
}

void ReportSections::AddConclusion(Document& document) const {
  document.AddHeading(2, say_("heading_conclusion"));
  document.Add(Prose::Join(
      {ConcludeGain(), ConcludeReference(&CaseRecord::after), ConcludeSearch()}, say_("space")));
  if (std::vector<Prose> caveats = Caveats(); !caveats.empty()) {
    document.Add(Document::Bullets{std::move(caveats)});
  }
}

Prose ReportSections::DescribeSchedule() const {
  if (example_.id().empty() || example_.purpose() == v1::PURPOSE_IMPORT) return kMissing;
  const v1::Measure& measure = study_->SearchOf(example_).study().measure();
  const v1::Reader& reader = measure.reader();
  std::vector<Prose> parts;
  if (reader.format() == "op_statistic" || reader.format() == "kernel_details") {
    const bool by_harness = measure.command().find("--timer profiler") != std::string::npos;
    parts.push_back(
        say_(by_harness ? "schedule_harness_steps" : "schedule_steps",
             {{"count", to_string(reader.has_active_steps() ? reader.active_steps() : 5)}}));
  }
  if (reader.skip_calls() > 0) {
    parts.push_back(say_("schedule_skipped", {{"count", to_string(reader.skip_calls())}}));
  }
  if (!reader.kernels().empty()) {
    parts.push_back(say_("schedule_kernels", {{"kernels", absl::StrJoin(reader.kernels(), " ")}}));
  }
  if (const size_t at = example_log_.find("harness: timer "); at != std::string::npos) {
    parts.push_back(Prose::Code(example_log_.substr(at, example_log_.find('\n', at) - at)));
  }
  parts.push_back(say_("schedule_samples", {{"count", to_string(example_.samples_us_size())}}));
  std::set<size_t> rounds;
  for (const CaseRecord& one : study_->cases) {
    if (one.confirmed()) rounds.insert(one.after->rounds_us.size());
  }
  if (!rounds.empty()) {
    parts.push_back(say_("schedule_rounds", {{"count", absl::StrJoin(rounds, "/")}}));
  }
  return Prose::Join(parts, say_("separator"));
}

void ReportSections::AddSetup(Document& document) const {
  const v1::Search& search = study_->current;
  const v1::Study& settings = search.study();
  std::set<std::string> methods;
  for (const CaseRecord& one : study_->cases) {
    if (one.answered == nullptr) continue;
    for (const v1::Trial* trial : one.answered->trials) methods.insert(trial->timing_method());
  }
  if (methods.empty() && settings.has_measure()) methods.insert(TimingMethodOf(settings.measure()));
  const auto newest = std::ranges::find(study_->searches, v1::PURPOSE_SEARCH, &v1::Search::purpose);
  const auto code = [](const std::string& text) {
    return text.empty() ? Prose(kMissing) : Prose::Code(text);
  };

  Document::Table table{.header = say_.Header({"column_item", "column_value"})};
  const auto add = [&](const char* key, const Prose& value) {
    table.rows.push_back({say_(key), value.empty() ? kMissing : value});
  };
  add("setup_device", study_->device_model);
  add("setup_toolchain",
      search.toolchain().empty() ? say_("toolchain_missing") : BriefToolchain(search.toolchain()));
  add("setup_method", absl::StrJoin(methods, ", "));
  add("setup_schedule", DescribeSchedule());
  add("setup_measure", code(settings.measure().command()));
  if (settings.has_reference()) add("setup_reference", code(ReferenceOf(settings).command()));
  add("setup_cases_file",
      settings.cases_file().empty()
          ? say_("cases_file_none", {{"count", to_string(study_->cases.size())}})
          : Prose::Code(settings.cases_file()));
  add("setup_revision", code(search.revision()));
  if (newest != study_->searches.end()) {
    add("setup_strategy",
        say_("strategy", {{"name", newest->strategy()}, {"seed", to_string(newest->seed())}}));
  }
  if (!study_->trials.empty()) {
    add("setup_trials",
        say_("trial_dates", {{"count", to_string(study_->trials.size())},
                             {"first", DateAndTime(study_->trials.front().finished_unix_us())},
                             {"last", DateAndTime(study_->trials.back().finished_unix_us())}}));
  }
  add("setup_repeat", code(TypedCommand(search)));
  document.AddHeading(2, say_("heading_setup"));
  document.Add(std::move(table));
}

Prose ReportSections::MissingReference() const {
  return say_(study_->current.study().has_reference() ? "reference_missing" : "reference_unset",
              {{"command", study_->SearchCommand()}, {"name", study_->name}});
}

void ReportSections::AddReference(Document& document, CaseSide side) const {
  Document::Table table{.header =
                            say_.Header({"column_case", "column_shape", "column_dtype",
                                         "column_custom", "column_reference", "column_ratio"})};
  RatioSummary all;
  std::map<std::string, RatioSummary> by_dtype;
  std::vector<const CaseRecord*> compared;
  for (const CaseRecord& one : study_->cases) {
    const std::optional<double> ratio = ReferenceRatio(one, side);
    std::vector<Prose>& row = table.rows.emplace_back(CaseCells(one));
    row.insert(row.end(),
               {Decimals(TimeOfReading(one.*side)), Decimals(one.reference_us), Decimals(ratio)});
    all.Add(ratio);
    if (const std::string dtype = DtypeOf(one.values); !dtype.empty()) by_dtype[dtype].Add(ratio);
    if (ratio) compared.push_back(&one);
  }
  document.AddHeading(2, say_("heading_reference"));
  document.Add(say_(side == &CaseRecord::before ? "reference_of_before" : "reference_of_after"));
  document.Add(std::move(table));
  if (std::ranges::any_of(study_->cases, [](const CaseRecord& one) { return !one.reference_us; })) {
    document.Add(MissingReference());
  }
  if (std::ranges::any_of(study_->cases, [&](auto& one) { return !TimeOfReading(one.*side); })) {
    document.Add(say_(side == &CaseRecord::before ? "before_missing" : "after_missing",
                      {{"command", study_->SearchCommand()}}));
  }
  if (compared.empty()) return;

  Document::Table summary{
      .header = say_.Header({"column_dtype", "column_cases", "column_compared", "column_mean_ratio",
                             "column_custom_wins", "column_reference_wins"}),
      .rows = {all.Row(say_("all"))}};
  for (const auto& [dtype, of_dtype] : by_dtype) summary.rows.push_back(of_dtype.Row(dtype));
  document.Add(std::move(summary));

  const auto ratio_of = [&](const CaseRecord* one) { return *ReferenceRatio(*one, side); };
  const auto about = [&](const char* key, const CaseRecord* one) {
    const double time_us = *TimeOfReading(one->*side);
    return say_(key, {{"case", NameOfCase(*one)},
                      {"ratio", Decimals(ratio_of(one))},
                      {"gap", Decimals(std::abs(time_us - *one->reference_us))}});
  };
  const auto [worst, best] = std::ranges::minmax(compared, {}, ratio_of);
  Document::Bullets conclusions{{ConcludeReference(side)}};
  const bool is_behind = ratio_of(worst) < 1;
  if (compared.size() > 1) {
    conclusions.items.push_back(about("reference_best", best));
    conclusions.items.push_back(about(is_behind ? "reference_behind" : "reference_ahead", worst));
  } else {
    conclusions.items.push_back(about(is_behind ? "reference_slower" : "reference_faster", worst));
  }
  const auto interleaved = std::ranges::count_if(
      compared, [&](const CaseRecord* one) { return !(one->*side)->rounds_us.empty(); });
  const auto checked =
      std::ranges::count_if(compared, [&](const CaseRecord* one) { return (one->*side)->checked; });
  conclusions.items.push_back(say_("reference_evidence", {{"compared", to_string(compared.size())},
                                                          {"interleaved", to_string(interleaved)},
                                                          {"checked", to_string(checked)}}));
  document.Add(std::move(conclusions));
}

Prose ReportSections::VerdictOf(const CaseRecord& one) const {
  std::vector<Prose> parts = MarksOf(say_, one);
  parts.insert(parts.begin(), JudgeChange(say_, one, one.after));
  return Prose::Join(parts, say_("separator"));
}

void ReportSections::AddBeforeAndAfter(Document& document) const {
  Document::Table table{.header = say_.Header({"column_case", "column_shape", "column_dtype",
                                               "column_before", "column_after", "column_change",
                                               "column_reference", "column_verdict"})};
  std::vector<Prose> missing;
  for (const CaseRecord& one : study_->cases) {
    const auto add = [&](const std::optional<Reading>& after, std::vector<Prose> marks) {
      if (after && (one.regression_only || !one.also_checked.empty()) && one.before) {
        marks.push_back(DescribeChange(one.before->configuration, after->configuration));
      }
      const std::optional<double> before_us = TimeOfReading(one.before);
      std::vector<Prose>& row = table.rows.emplace_back(CaseCells(one));
      row.insert(row.end(), {Decimals(before_us), Decimals(TimeOfReading(after)),
                             PercentChange(before_us, TimeOfReading(after)),
                             Decimals(one.reference_us), Prose::Join(marks, say_("separator"))});
    };
    add(one.after, {VerdictOf(one)});
    for (const Reading& other : one.also_checked) {
      add(other, {JudgeChange(say_, one, other), say_("mark_other_winner")});
    }
    if (one.keys.empty()) {
      missing.push_back(say_(
          "case_missing", {{"case", NameOfCase(one)}, {"command", study_->SearchCommand(&one)}}));
    }
  }
  document.AddHeading(2, say_("heading_before_after"));
  const bool has_regression_case = std::ranges::any_of(study_->cases, &CaseRecord::regression_only);
  document.Add(Prose::Join(
      {say_("before_after_meaning"), has_regression_case ? say_("regression_case_meaning") : ""},
      say_("space")));
  document.Add(std::move(table));
  if (std::ranges::any_of(study_->cases, [](auto& one) { return one.answered && !one.before; })) {
    missing.push_back(say_("before_missing", {{"command", study_->SearchCommand()}}));
  }
  if (!missing.empty()) document.Add(Document::Bullets{std::move(missing)});
}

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
                            OrMissing(Clipped(reason, 2 * kReasonCharacters)),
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
                ShortId(trial->id()), Clipped(trial->reason(), kReasonCharacters)});
    table.rows.push_back(std::move(row));
  }
  document.AddHeading(2, say_("heading_trials"));
  document.Add(say_(first > 0 ? "trials_newest" : "trials_all",
                    {{"count", to_string(trials.size())}, {"name", study_->name}}));
  if (!trials.empty()) document.Add(std::move(table));
}

}  // namespace tuner
