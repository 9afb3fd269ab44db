// What a report says first: a few sentences, and what must be known before trusting them.
#include <algorithm>
#include <cmath>
#include <limits>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "tuner/report/sections.h"

namespace tuner {
namespace {

// Of failing winners and of faster tries. The tables and the team files have them all.
constexpr size_t kMostNamed = 3;

using std::to_string;

// A regression case pairs a shape with another's winner, which nobody ships, so no mean has it.
std::vector<const CaseRecord*> TunedCases(const StudyRecord& study) {
  std::vector<const CaseRecord*> tuned;
  for (const CaseRecord& one : study.cases) {
    if (!one.regression_only) tuned.push_back(&one);
  }
  return tuned;
}

bool HasRegression(const CaseRecord& one) {
  const auto regresses = [&](const Reading& reading) { return Regresses(one, reading); };
  return (one.after && regresses(*one.after)) || std::ranges::any_of(one.also_checked, regresses);
}

}  // namespace

Prose ReportSections::ConcludeGain() const {
  const std::vector<const CaseRecord*> tuned = TunedCases(*study_);
  std::vector<const CaseRecord*> timed;
  std::vector<const CaseRecord*> paired;
  for (const CaseRecord* one : tuned) {
    if (TimeOfReading(one->after)) timed.push_back(one);
    if (TimeOfReading(one->after) && TimeOfReading(one->before)) paired.push_back(one);
  }
  Prose name = study_->name;
  if (tuned.size() == 1 && study_->cases.size() > 1) {
    name += say_("aside", {{"text", NameOfCase(*tuned.front())}});
  }
  Phrases::Blanks blanks = {{"name", name},
                            {"device", study_->device_model},
                            {"cases", to_string(tuned.size())},
                            {"timed", to_string(timed.size())}};
  if (timed.empty()) {
    const bool any =
        std::ranges::any_of(study_->cases, [](auto& one) { return one.after.has_value(); });
    return say_(any ? "gain_no_tuned_case" : "gain_no_success", blanks);
  }
  if (tuned.size() > 1) {
    if (paired.empty()) return say_("gain_cases_no_baseline", blanks);
    double logarithms = 0;
    size_t faster = 0;
    for (const CaseRecord* one : paired) {
      logarithms += std::log(*one->before->time_us / *one->after->time_us);
      faster += one->after->time_us < one->before->time_us;
    }
    const Prose over = say_("gain_over", {{"paired", to_string(paired.size())}});
    blanks.insert(blanks.end(),
                  {{"faster", to_string(faster)},
                   {"speedup", fmt::format("{:.2f}", std::exp(logarithms / paired.size()))},
                   {"over", paired.size() < tuned.size() ? over : ""}});
    return say_("gain_cases", blanks);
  }
  const CaseRecord& one = *timed.front();
  blanks.emplace_back("after", InWords(one.after->time_us));
  if (paired.empty()) return say_("gain_no_baseline", blanks);
  if (one.kept_baseline()) {
    return say_(one.searched->firsts.size() > 1 ? "gain_baseline_kept" : "gain_baseline_alone",
                blanks);
  }
  Prose interval;
  if (const std::optional<Ratio> ratio = IntervalOf(*one.before, *one.after)) {
    interval = say_("gain_interval", {{"low", fmt::format("{:.2f}", ratio->low)},
                                      {"high", fmt::format("{:.2f}", ratio->high)}});
  }
  blanks.insert(blanks.end(),
                {{"before", InWords(one.before->time_us)},
                 {"speedup", fmt::format("{:.2f}", *one.before->time_us / *one.after->time_us)},
                 {"interval", interval}});
  return say_("gain_one", blanks);
}

Prose ReportSections::ConcludeRegressions() const {
  const auto& cases = study_->cases;
  const auto regressions = std::ranges::count_if(cases, HasRegression);
  if (regressions == 0) {
    const auto paired = std::ranges::count_if(
        cases, [](auto& one) { return TimeOfReading(one.before) && TimeOfReading(one.after); });
    return paired > 1 ? say_("gain_none_worse") : "";
  }
  std::vector<Prose> sentences = {say_("gain_regressions", {{"count", to_string(regressions)}})};
  for (const bool wrong : {true, false}) {
    std::vector<Prose> named;
    size_t count = 0;
    for (const CaseRecord& one : cases) {
      for (const Reading* failing : FailingWinners(one)) {
        if ((failing->outcome == v1::OUTCOME_WRONG_RESULT) != wrong || ++count > kMostNamed)
          continue;
        named.push_back(say_("winner_on_case", {{"values", FormatPairs(failing->configuration)},
                                                {"case", NameOfCase(one)}}));
      }
    }
    if (count == 0) continue;
    if (count > kMostNamed) {
      named.push_back(say_("and_more", {{"count", to_string(count - kMostNamed)}}));
    }
    sentences.push_back(say_(wrong ? "winners_wrong" : "winners_fail",
                             {{"list", Prose::Join(named, say_("separator"))}}));
  }
  return Prose::Alarm(Prose::Join(sentences, say_("space")));
}

Prose ReportSections::ConcludeReference(CaseSide side) const {
  const std::vector<const CaseRecord*> tuned = TunedCases(*study_);
  RatioSummary all;
  for (const CaseRecord* one : tuned) all.Add(ReferenceRatio(*one, side));
  if (all.compared == 0) return say_("reference_none");
  return say_(all.cases == 1 ? "reference_one" : "reference_cases",
              {{"ratio", Decimals(all.Mean())},
               {"time", InWords(tuned.front()->reference_us)},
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
  if (study_->has_rounds() && std::cmp_less_equal(tried, study_->cases.size())) return "";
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

// Names the winner of the search that has fared worst since.
Prose ReportSections::ConcludeRecheck() const {
  size_t rechecked = 0;
  double worst = 0;
  Prose since;
  for (const CaseRecord& one : study_->cases) {
    if (one.recheck == nullptr) continue;
    ++rechecked;
    if (!one.confirmation) continue;
    const Reading& then = one.confirmation->winner;
    const Reading* found = one.Find(then.configuration);
    const Reading now = found != nullptr ? *found : Reading();
    const double ratio =
        now.time_us.value_or(std::numeric_limits<double>::infinity()) / *then.time_us;
    if (ratio <= worst) continue;
    worst = ratio;
    since = say_(now.time_us ? "recheck_worst" : "recheck_lost",
                 {{"case", NameOfCase(one)},
                  {"then", InWords(then.time_us)},
                  {"now", InWords(now.time_us)},
                  {"change", PercentChange(then.time_us, now.time_us)}});
    const std::optional<Ratio> interval = IntervalOf(now, then);
    if (!now.time_us || (interval && interval->low > 1)) since = Prose::Alarm(since);
  }
  if (rechecked == 0) return "";
  const Prose lead = say_("recheck_figures", {{"count", to_string(rechecked)},
                                              {"cases", to_string(study_->cases.size())}});
  return Prose::Join({lead, since}, say_("space"));
}

std::vector<Prose> ReportSections::Caveats() const {
  std::map<std::string, size_t> counts;
  for (const CaseRecord& one : study_->cases) {
    if (!one.after && study_->cases.size() > 1) ++counts["caveat_unmeasured"];
    if (one.regression_only) ++counts["caveat_regression_only"];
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
  size_t beaten = 0;
  for (const CaseRecord& one : study_->cases) {
    const std::vector<FasterTry> tries = FasterTriesOf(one);
    if (!tries.empty() && ++beaten <= kMostNamed)
      caveats.push_back(DescribeFasterTry(one, tries[0]));
  }
  if (beaten > kMostNamed) {
    caveats.push_back(say_("caveat_more_tries", {{"count", to_string(beaten - kMostNamed)}}));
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
  document.Add(
      Prose::Join({study_->has_rounds() ? ConcludeRewrites() : ConcludeGain(),
                   ConcludeRegressions(), ConcludeReference(&CaseRecord::after), ConcludeSearch()},
                  say_("space")));
  if (const Prose recheck = ConcludeRecheck(); !recheck.empty()) document.Add(recheck);
  if (std::vector<Prose> caveats = Caveats(); !caveats.empty()) {
    document.Add(Document::Bullets{std::move(caveats)});
  }
}

}  // namespace tuner
