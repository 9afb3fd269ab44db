// The sections on the rounds of `tuner judge`.
#include <cmath>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/report/charts.h"
#include "tuner/report/sections.h"

namespace tuner {
namespace {

constexpr size_t kBottlenecksOfRound = 3;

using std::to_string;

std::optional<double> IfPositive(double number) {
  return number > 0 ? std::optional(number) : std::nullopt;
}

std::string Times(double ratio) { return ratio > 0 ? fmt::format("{:.2f}x", ratio) : kMissing; }

std::optional<double> MeanTimeOf(const v1::Round& round) {
  double logs = 0;
  double weights = 0;
  for (const v1::Round::Case& one : round.cases()) {
    if (one.time_us() == 0) return std::nullopt;
    logs += one.weight() * std::log(one.time_us());
    weights += one.weight();
  }
  return std::exp(logs / weights);
}

Prose PrecisionOfRound(const Phrases& say, const v1::Round& round) {
  if (round.verdict() == v1::ROUND_WRONG) return Prose::Alarm(say("precision_failed"));
  if (round.verdict() == v1::ROUND_FAILED) return kMissing;
  return say(round.study().check().skip() ? "precision_unchecked" : "precision_passed");
}

Prose LabelOfRound(const Phrases& say, const v1::Round& round) {
  return round.label().empty() ? "" : say("round_label", {{"text", round.label()}});
}

// The case that takes longest, whose profile says most.
const v1::Round::Case& ProfiledCase(const v1::Round& round) {
  return *std::ranges::max_element(
      round.cases(), {}, [](const v1::Round::Case& one) { return one.weight() * one.time_us(); });
}

}  // namespace

absl::Status ReportSections::ReadRewrites(const StoreClient& store, const Rulebook& rules) {
  const RoundHistory& history = study_->rounds;
  for (const v1::Round* round : history.SinceOriginal()) {
    if (round == history.Original()) continue;
    Rewrite& rewrite = rewrites_.emplace_back(Rewrite{round, history.AcceptedBefore(*round)});
    rewrite.diff = DiffOfRounds(store, *rewrite.against, *round);
    const v1::Trial* trial = study_->FindTrial(ProfiledCase(*round).trial_id());
    if (trial == nullptr || !round->has_speedup()) continue;
    ASSIGN_OR_RETURN(const Observed observed,
                     ObserveStored(store, study_->SearchOf(*trial), *trial));
    rewrite.bottlenecks = TopBottlenecks(rules, observed);
  }
  whole_diff_ = DiffOfRounds(store, *history.Original(), *history.Accepted());
  return absl::OkStatus();
}

Prose ReportSections::ConcludeRewrites() const {
  const auto kept = std::ranges::count_if(
      rewrites_, [](const Rewrite& one) { return IsAccepted(one.round->verdict()); });
  const Prose lead = say_("gain_rounds", {{"device", study_->device_model},
                                          {"kept", to_string(kept)},
                                          {"rounds", to_string(rewrites_.size())}});
  double logs = 0;
  double weights = 0;
  std::vector<const CaseRecord*> paired;
  for (const CaseRecord& one : study_->cases) {
    const v1::Round::Case* judged = FindCase(*study_->rounds.Accepted(), one.values);
    if (judged == nullptr || one.regression_only || !TimeOfReading(one.before) ||
        !TimeOfReading(one.after))
      continue;
    paired.push_back(&one);
    logs += judged->weight() * std::log(*one.before->time_us / *one.after->time_us);
    weights += judged->weight();
  }
  if (paired.empty()) return lead;
  return lead + say_("space") +
         say_(paired.size() == 1 ? "gain_rounds_one" : "gain_rounds_cases",
              {{"name", study_->name},
               {"cases", to_string(paired.size())},
               {"before", InWords(paired[0]->before->time_us)},
               {"after", InWords(paired[0]->after->time_us)},
               {"speedup", fmt::format("{:.2f}", std::exp(logs / weights))}});
}

void ReportSections::AddRewrites(Document& document, bool as_page) const {
  if (!study_->has_rounds()) return;
  Document::Table table{
      .header = say_.Header({"column_round", "column_changed", "column_round_time", "column_gain",
                             "column_over_original", "column_precision", "column_kept"})};
  std::vector<ChartBar> bars;
  for (const v1::Round* round : study_->rounds.SinceOriginal()) {
    const bool is_compared = round->has_speedup() && round->verdict() != v1::ROUND_ORIGINAL;
    const Prose verdict = DecisionOnRewrite(*round);
    const double over_original = round->speedup_over_original();
    table.rows.push_back({NameOf(*round), OrMissing(round->label()), Decimals(MeanTimeOf(*round)),
                          is_compared ? GainOf(round->speedup().ratio(), 1) : kMissing,
                          Times(over_original), PrecisionOfRound(say_, *round), verdict});
    bars.push_back({NameOf(*round) + " " + round->label(), over_original,
                    over_original > 0 ? Times(over_original) : verdict,
                    IsAccepted(round->verdict()) ? ChartBar::Colour::kMain
                    : is_compared                ? ChartBar::Colour::kOther
                                                 : ChartBar::Colour::kAlarm});
  }
  document.AddHeading(2, say_("heading_rounds"));
  const bool has_cases = study_->rounds.Original()->cases_size() > 1;
  document.Add(Prose::Join({say_("rounds_meaning"), has_cases ? say_("rounds_of_cases") : ""},
                           say_("space")));
  document.Add(std::move(table));
  if (as_page) document.Add(Document::Charts{{{say_("chart_rounds"), BarChart(bars)}}});
}

Prose ReportSections::DecisionOnRewrite(const v1::Round& round) const {
  static const std::map<v1::RoundVerdict, const char*> keys = {
      {v1::ROUND_ORIGINAL, "round_original"}, {v1::ROUND_KEEP, "round_keep"},
      {v1::ROUND_SAME, "round_same"},         {v1::ROUND_SLOWER, "round_slower"},
      {v1::ROUND_WRONG, "round_wrong"},       {v1::ROUND_FAILED, "round_failed"}};
  return say_(keys.at(round.verdict()));
}

Prose ReportSections::DescribeRewrite(const v1::Round& round) const {
  const Prose lead =
      say_("round_described",
           {{"round", NameOf(round)},
            {"label", round.label().empty() ? "" : say_("aside", {{"text", round.label()}})},
            {"verdict", DecisionOnRewrite(round)}});
  const auto failed = std::ranges::find(round.cases(), round.verdict(), &v1::Round::Case::verdict);
  if (!round.has_speedup() && failed != round.cases().end()) {
    const std::string command =
        fmt::format("tuner trials {} --log {}", study_->name, ShortId(failed->trial_id()));
    return lead + say_("space") +
           say_("round_failure", {{"reason", round.reason()}, {"command", command}});
  }
  return lead + say_("space") +
         say_("round_speedup", {{"speedup", fmt::format("{:.2f}", round.speedup().ratio())},
                                {"low", fmt::format("{:.2f}", round.speedup().low())},
                                {"high", fmt::format("{:.2f}", round.speedup().high())},
                                {"against", NameOf(*study_->rounds.AcceptedBefore(round))},
                                {"repeats", to_string(round.repeats())}});
}

void ReportSections::AddCasesOfRewrite(Document& document, const v1::Round& round) const {
  Document::Table table{.header =
                            say_.Header({"column_case", "column_accepted", "column_round_time",
                                         "column_change", "column_verdict", "column_values"})};
  for (const v1::Round::Case& one : round.cases()) {
    const std::optional<double> before_us = IfPositive(one.accepted_time_us());
    const std::optional<double> after_us = IfPositive(one.time_us());
    const Prose verdict = one.verdict() == v1::ROUND_KEEP     ? say_("faster")
                          : one.verdict() == v1::ROUND_SAME   ? say_("within_noise")
                          : one.verdict() == v1::ROUND_SLOWER ? say_("verdict_slower")
                          : one.trial_id().empty()            ? say_("not_measured")
                                                              : NameOf(one.outcome());
    table.rows.push_back({OrMissing(one.label()), Decimals(before_us), Decimals(after_us),
                          PercentChange(before_us, after_us), verdict,
                          FormatPairs(FromWire(one.configuration()))});
  }
  if (round.study().parameters().empty()) table.header.pop_back();
  for (std::vector<Prose>& row : table.rows) row.resize(table.header.size());
  document.Add(std::move(table));
}

void ReportSections::AddProfileOfRewrite(Document& document, const Rewrite& rewrite) const {
  const v1::Round::Case& one = ProfiledCase(*rewrite.round);
  const v1::Round::Case* earlier = FindCase(*rewrite.against, FromWire(one.values()));
  const v1::Trial* before = earlier == nullptr ? nullptr : study_->FindTrial(earlier->trial_id());
  const v1::Trial* after = study_->FindTrial(one.trial_id());
  if (!rewrite.round->has_speedup() || before == nullptr || after == nullptr) return;
  Document::Table table = MetricsTable(before, after);
  if (table.rows.empty()) return;
  document.Add(say_("round_profile", {{"case", one.label().empty() ? study_->name : one.label()},
                                      {"against", NameOf(*rewrite.against)},
                                      {"before", ShortId(before->id())},
                                      {"after", ShortId(after->id())}}));
  document.Add(std::move(table));
  std::vector<Prose> titles;
  for (const Finding& finding : rewrite.bottlenecks) {
    if (titles.size() < kBottlenecksOfRound) titles.emplace_back(finding.title);
  }
  if (!titles.empty())
    document.Add(say_("round_bottlenecks", {{"list", Prose::Join(titles, say_("separator"))}}));
}

void ReportSections::AddEachRewrite(Document& document) const {
  if (!study_->has_rounds()) return;
  for (const Rewrite& rewrite : rewrites_) {
    const v1::Round& round = *rewrite.round;
    document.AddHeading(
        3, say_("heading_round", {{"round", NameOf(round)}, {"label", LabelOfRound(say_, round)}}));
    document.Add(DescribeRewrite(round));
    AddCasesOfRewrite(document, round);
    AddProfileOfRewrite(document, rewrite);
    AddDiff(document, rewrite.diff, "round_no_change");
  }
  document.AddHeading(2, say_("heading_whole_change"));
  AddDiff(document, whole_diff_, "round_no_change");
}

}  // namespace tuner
