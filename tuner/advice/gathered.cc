#include "tuner/advice/gathered.h"

#include <algorithm>

#include "common/text/format.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/advice/longest_task.h"
#include "tuner/advice/rules.pb.h"

namespace tuner {
namespace {

constexpr const char* kRuleOfLongestTask = "I5";

const advice::Rule& RuleOf(const Rulebook& rules, const Finding& finding) {
  return *std::ranges::find(rules.file().rules(), finding.rule, &advice::Rule::id);
}

// The one that takes longest stands for all in a finding in source. May be null.
const AdviceSubject* SlowestOf(const std::vector<AdviceSubject>& subjects) {
  const auto slowest = std::ranges::max_element(
      subjects, {}, [](const AdviceSubject& one) { return one.observed.time_us; });
  return slowest == subjects.end() ? nullptr : &*slowest;
}

void PointToLines(const Rulebook& rules, const KernelSource& kernels, AdviceSubject& subject) {
  const std::vector<Inspection::Task>& tasks = subject.observed.longest_tasks;
  if (!tasks.empty()) {
    subject.longest_task = DescribeLongestTask(rules, kernels, tasks.front(), subject.earlier.name,
                                               subject.earlier.longest_tasks);
  }
  for (Finding& finding : subject.results) {
    if (finding.status != RuleStatus::kFound) continue;
    if (const std::string& lines = RuleOf(rules, finding).lines(); !lines.empty()) {
      finding.places = FindInKernels(kernels, lines);
    } else if (finding.rule == kRuleOfLongestTask && !tasks.empty()) {
      finding.places = PlacesOfTask(kernels, tasks.front());
    }
  }
}

}  // namespace

AdviceSubject& GatheredAdvice::AddSubject(const Rulebook& rules, const std::string& kind,
                                          const std::string& label, const Observed& observed,
                                          Values facts) {
  if (observed.time_us > 0) facts.Set("time_us", observed.time_us);
  facts.Set("time", observed.time_us > 0 ? FormatTime(observed.time_us) : rules.Word("no_time"));
  facts.Set("has_metrics", std::ranges::any_of(observed.metrics, [](const auto& metric) {
              return metric.first.starts_with("ai");
            }));
  return subjects.emplace_back(
      AdviceSubject{kind, facts, label, JudgeMeasurements(rules, observed), observed});
}

void GatheredAdvice::JoinSource(const Rulebook& rules, const KernelSource& kernels,
                                const std::vector<std::string>& parameters) {
  std::vector<Finding> measured;
  for (AdviceSubject& subject : subjects) {
    std::ranges::copy(subject.results, std::back_inserter(measured));
    PointToLines(rules, kernels, subject);
  }
  checklists = FillChecklists(rules, kernels, measured, parameters);
  unparsed = kernels.unparsed;
  const AdviceSubject* slowest = SlowestOf(subjects);
  if (slowest == nullptr) return;
  for (Checklist& checklist : checklists) {
    for (Finding& finding : checklist.results) {
      if (const auto share = ShareOfPipe(slowest->observed, RuleOf(rules, finding).pipe()))
        finding.gain_percent = std::min(finding.gain_percent, 100 * *share);
    }
  }
}

Ranking GatheredAdvice::Rank(bool all) const {
  Ranking ranking;
  const auto is_new = [&](const Finding& finding) {
    if (!tried.contains(finding.rule)) return true;
    if (std::ranges::count(ranking.tried, finding.rule, &Finding::rule) == 0)
      ranking.tried.push_back(finding);
    return false;
  };
  for (const AdviceSubject& subject : subjects) {
    size_t place = 0;
    for (const Finding& finding : RankFindings(subject.results)) {
      if (!is_new(finding)) continue;
      if (all || place++ < kBottlenecksShown) {
        const double saving_us = subject.observed.time_us * finding.gain_percent / 100;
        ranking.findings.push_back({finding, subject.label, saving_us});
      } else {
        ++ranking.left_out;
      }
    }
  }
  const AdviceSubject* slowest = SlowestOf(subjects);
  const double time_us = slowest == nullptr ? 0 : slowest->observed.time_us;
  for (const Checklist& checklist : checklists) {
    for (const Finding& finding : RankFindings(checklist.results)) {
      // One with no place came from a measurement, and is there already.
      if (finding.places.empty() || !is_new(finding)) continue;
      ranking.findings.push_back({finding, "", time_us * finding.gain_percent / 100});
    }
  }
  std::ranges::stable_sort(ranking.findings, std::greater(), [](const Ranking::Item& one) {
    return std::pair(one.saving_us, one.finding.gain_percent);
  });
  return ranking;
}

}  // namespace tuner
