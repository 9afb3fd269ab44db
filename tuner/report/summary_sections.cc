// The sections that cover every case: the setup, the reference, and before and after.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/records/outcome.h"
#include "tuner/report/sections.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

using std::to_string;

std::vector<Prose> RowOf(const Prose& name, const RatioSummary& summary) {
  return {name,
          to_string(summary.cases),
          to_string(summary.compared),
          Decimals(summary.Mean()),
          to_string(summary.custom_wins),
          to_string(summary.reference_wins)};
}

// Over every case that has such a result, be it for regression alone or without a reference.
Prose DescribeEvidence(const Phrases& say, const StudyRecord& study, CaseSide side) {
  size_t cases = 0;
  size_t checked = 0;
  size_t interleaved = 0;
  for (const CaseRecord& one : study.cases) {
    const std::optional<Reading>& reading = one.*side;
    if (!reading) continue;
    ++cases;
    checked += reading->checked && reading->outcome != v1::OUTCOME_WRONG_RESULT &&
               (side == &CaseRecord::before || !one.regression_only || FailingWinners(one).empty());
    interleaved += !reading->repeats_us.empty();
  }
  return say("reference_evidence", {{"cases", to_string(cases)},
                                    {"interleaved", to_string(interleaved)},
                                    {"checked", to_string(checked)}});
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
  if (one.original == nullptr && after->configuration == one.before->configuration)
    return say("baseline_kept");
  const std::optional<Ratio> interval = IntervalOf(*one.before, *after);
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
    if (one.confirmed()) rounds.insert(one.after->repeats_us.size());
  }
  if (!rounds.empty()) {
    parts.push_back(say_("schedule_rounds", {{"count", absl::StrJoin(rounds, "/")}}));
  }
  return Prose::Join(parts, say_("separator"));
}

void ReportSections::AddSetup(Document& document) const {
  const v1::Search& search = study_->current;
  const v1::Study& settings = search.study();
  std::set<std::string> methods = timing_methods_;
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
  add("setup_repeat", code(study_->RepeatCommand()));
  std::set<std::string> rechecks;
  for (const CaseRecord& one : study_->cases) {
    if (one.recheck != nullptr) rechecks.insert(TypedCommand(*one.recheck));
  }
  for (const std::string& command : rechecks) add("setup_recheck", code(command));
  document.AddHeading(2, say_("heading_setup"));
  document.Add(std::move(table));
}

Prose ReportSections::MissingReference() const {
  return say_(study_->current.study().has_reference() ? "reference_missing" : "reference_unset",
              {{"command", study_->SearchCommand()}, {"name", study_->name}});
}

Prose ReportSections::MissingBaseline() const {
  const v1::Study& settings = study_->current.study();
  const bool is_given =
      !settings.baseline().empty() ||
      std::ranges::any_of(settings.cases(), [](auto& one) { return !one.baseline().empty(); });
  const bool failed = std::ranges::any_of(
      study_->cases, [](const CaseRecord& one) { return one.before && !one.before->time_us; });
  return say_(is_given && !failed ? "before_untimed" : "before_missing",
              {{"command", study_->SearchCommand()}});
}

Prose ReportSections::DescribeMethod(const CaseRecord& one) const {
  if (timing_methods_.size() < 2 || one.answered == nullptr) return "";
  std::map<bool, std::string> by_is_reference;
  for (const v1::Trial* trial : one.answered->trials) {
    by_is_reference[trial->purpose() == v1::PURPOSE_REFERENCE] = trial->timing_method();
  }
  const std::string& own = by_is_reference[false];
  const std::string& reference = by_is_reference[true];
  return say_(reference.empty() || reference == own ? "mark_method" : "mark_methods",
              {{"method", OrMissing(own)}, {"reference", reference}});
}

void ReportSections::AddReference(Document& document, CaseSide side) const {
  Document::Table table{
      .header = say_.Header({"column_case", "column_shape", "column_dtype", "column_custom",
                             "column_reference", "column_ratio", "column_note"})};
  const bool is_before = side == &CaseRecord::before;
  bool lacks_time = false;
  for (const CaseRecord& one : study_->cases) {
    const std::optional<Reading>& reading = one.*side;
    lacks_time |= is_before ? !TimeOfReading(reading) : !reading;
    const Prose note =
        Prose::Join({reading && !reading->time_us ? Prose::Alarm(NameOf(reading->outcome)) : "",
                     one.regression_only ? say_("mark_regression_only") : "", DescribeMethod(one)},
                    say_("separator"));
    std::vector<Prose>& row = table.rows.emplace_back(CaseCells(one));
    row.insert(row.end(), {Decimals(TimeOfReading(reading)), Decimals(one.reference_us),
                           Decimals(ReferenceRatio(one, side)), note});
  }
  if (std::ranges::all_of(table.rows, [](auto& row) { return row.back().empty(); })) {
    table.header.pop_back();
    for (std::vector<Prose>& row : table.rows) row.pop_back();
  }
  document.AddHeading(2, say_("heading_reference"));
  const bool has_regression_case = std::ranges::any_of(study_->cases, &CaseRecord::regression_only);
  document.Add(Prose::Join({say_(is_before ? "reference_of_before" : "reference_of_after"),
                            study_->has_rounds() ? say_("before_after_are_rounds") : "",
                            has_regression_case ? say_("reference_without_regression_cases") : ""},
                           say_("space")));
  document.Add(std::move(table));
  if (std::ranges::any_of(study_->cases, [](const CaseRecord& one) { return !one.reference_us; })) {
    document.Add(MissingReference());
  }
  if (lacks_time) {
    document.Add(is_before ? MissingBaseline()
                           : say_("after_missing", {{"command", study_->SearchCommand()}}));
  }
  AddRatios(document, side);
}

void ReportSections::AddRatios(Document& document, CaseSide side) const {
  RatioSummary all;
  std::map<std::string, RatioSummary> by_dtype;
  std::vector<const CaseRecord*> compared;
  for (const CaseRecord& one : study_->cases) {
    if (one.regression_only) continue;
    const std::optional<double> ratio = ReferenceRatio(one, side);
    all.Add(ratio);
    if (const std::string dtype = DtypeOf(one.values); !dtype.empty()) by_dtype[dtype].Add(ratio);
    if (ratio) compared.push_back(&one);
  }
  if (compared.empty()) return;

  Document::Table summary{
      .header = say_.Header({"column_dtype", "column_cases", "column_compared", "column_mean_ratio",
                             "column_custom_wins", "column_reference_wins"}),
      .rows = {RowOf(say_("all"), all)}};
  for (const auto& [dtype, of_dtype] : by_dtype) summary.rows.push_back(RowOf(dtype, of_dtype));
  document.Add(std::move(summary));

  const auto ratio_of = [&](const CaseRecord* one) { return *ReferenceRatio(*one, side); };
  const auto about = [&](const char* key, const CaseRecord* one) {
    const double time_us = *TimeOfReading(one->*side);
    return say_(key, {{"case", NameOfCase(*one)},
                      {"ratio", Decimals(ratio_of(one))},
                      {"gap", InWords(std::abs(time_us - *one->reference_us))}});
  };
  const auto [worst, best] = std::ranges::minmax(compared, {}, ratio_of);
  Document::Bullets conclusions{{ConcludeReference(side)}};
  const bool is_behind = ratio_of(worst) < 1;
  if (compared.size() == 1) {
    conclusions.items.push_back(about(is_behind ? "reference_slower" : "reference_faster", worst));
  } else if (Decimals(ratio_of(worst)) == Decimals(ratio_of(best))) {
    conclusions.items.push_back(about("reference_tied", worst));
  } else {
    conclusions.items.push_back(about("reference_best", best));
    conclusions.items.push_back(about(is_behind ? "reference_behind" : "reference_ahead", worst));
  }
  conclusions.items.push_back(DescribeEvidence(say_, *study_, side));
  document.Add(std::move(conclusions));
}

Prose ReportSections::VerdictOf(const CaseRecord& one) const {
  std::vector<Prose> parts = MarksOf(say_, one);
  parts.insert(parts.begin(), JudgeChange(say_, one, one.after));
  parts.push_back(DescribeMethod(one));
  return Prose::Join(parts, say_("separator"));
}

void ReportSections::AddBeforeAndAfter(Document& document) const {
  Document::Table table{.header = say_.Header({"column_case", "column_shape", "column_dtype",
                                               "column_before", "column_after", "column_change",
                                               "column_reference", "column_verdict"})};
  std::vector<Prose> missing;
  for (const CaseRecord& one : study_->cases) {
    const auto add = [&](const std::optional<Reading>& after, std::vector<Prose> marks) {
      if (after && (one.regression_only || !one.also_checked.empty()) && one.before &&
          one.original == nullptr) {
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
  document.Add(
      Prose::Join({say_(study_->has_rounds() ? "before_after_of_rounds" : "before_after_meaning"),
                   has_regression_case ? say_("regression_case_meaning") : ""},
                  say_("space")));
  document.Add(std::move(table));
  if (std::ranges::any_of(study_->cases, [](auto& one) { return one.answered && !one.before; })) {
    missing.push_back(MissingBaseline());
  }
  if (!missing.empty()) document.Add(Document::Bullets{std::move(missing)});
  AddRecheck(document);
}

void ReportSections::AddRecheck(Document& document) const {
  Document::Table table{
      .header = say_.Header({"column_case", "column_shape", "column_dtype", "column_baseline_then",
                             "column_baseline_now", "column_winner_then", "column_winner_now",
                             "column_since"})};
  for (const CaseRecord& one : study_->cases) {
    if (one.recheck == nullptr || !one.confirmation) continue;
    const Reading& then = one.confirmation->winner;
    const Reading* now = one.Find(then.configuration);
    const std::optional<double> now_us = now != nullptr ? now->time_us : std::nullopt;
    std::vector<Prose>& row = table.rows.emplace_back(CaseCells(one));
    row.insert(row.end(), {Decimals(TimeOfReading(one.confirmation->baseline)),
                           Decimals(TimeOfReading(one.before)), Decimals(then.time_us),
                           Decimals(now_us), PercentChange(then.time_us, now_us)});
  }
  if (table.rows.empty()) return;
  document.Add(say_("recheck_meaning"));
  document.Add(std::move(table));
}

}  // namespace tuner
