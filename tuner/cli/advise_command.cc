#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "common/text/text.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"

namespace tuner {
namespace {

constexpr size_t kPlacesShown = 3;

const char* StatusName(RuleStatus status) {
  constexpr const char* kNames[] = {"found", "clear", "by_hand", "unmeasured"};
  return kNames[static_cast<int>(status)];
}

Json FindingJson(const Finding& finding) {
  Json json = {
      {"rule", finding.rule},
      {"status", StatusName(finding.status)},
      {"title", finding.title},
      {"evidence", finding.evidence},
      {"advice", finding.advice},
      {"test", finding.test},
      {"parameters", finding.parameters},
      {"patch", finding.patch},
      {"gain_percent", finding.status == RuleStatus::kFound ? Json(finding.gain_percent) : Json()},
      {"places", Json::array()}};
  for (const auto& [file, line, code] : finding.places) {
    json["places"].push_back({{"file", file}, {"line", line}, {"code", code}});
  }
  return json;
}

Json ResultsJson(const std::vector<Finding>& results) {
  Json json = Json::array();
  for (const Finding& finding : results) json.push_back(FindingJson(finding));
  return json;
}

void PrintLine(int indent, const std::string& text) {
  fmt::print("{:{}}{}\n", "", indent, Printable(ValidUtf8(text)));
}

class AdvicePrinter {
 public:
  AdvicePrinter(const Rulebook& rules, const GatheredAdvice& advice, bool all)
      : rules_(rules), advice_(advice), all_(all) {}

  void PrintInputs() const {
    for (const AdviceSubject& subject : advice_.subjects) {
      PrintLine(0, rules_.Word(subject.kind, subject.facts));
      if (subject.facts.Includes({{"has_metrics", false}})) PrintLine(2, rules_.Word("no_metrics"));
      if (!subject.longest_task.empty()) PrintLine(2, subject.longest_task);
    }
    for (const Checklist& checklist : advice_.checklists) {
      PrintLine(0, rules_.Word("source", {{"path", advice_.source},
                                          {"checklist", checklist.name},
                                          {"files", std::ssize(checklist.files)}}));
    }
    if (!advice_.source.empty() && advice_.checklists.empty()) {
      PrintLine(0, rules_.Word("no_kernel", {{"path", advice_.source}}));
    }
    for (const std::string& problem : advice_.unparsed) {
      PrintLine(0, rules_.Word("unparsed", {{"problem", problem}}));
    }
  }

  void PrintFindings() const {
    const Ranking ranking = advice_.Rank(all_);
    PrintHeading(rules_.Word(ranking.findings.empty() ? "no_findings" : "findings"));
    int number = 0;
    for (const auto& [finding, subject, saving_us] : ranking.findings) {
      const auto gain = static_cast<int64_t>(std::ceil(finding.gain_percent - 0.5));
      const std::string saving =
          gain > 0 && saving_us > 0 ? rules_.Word("saves", {{"time", FormatTime(saving_us)}}) : "";
      PrintHeading(fmt::format("{:2}. {} [{}] ({}{})", ++number, finding.title, finding.rule,
                               rules_.Word("gain", {{"gain", gain}}), saving));
      if (!subject.empty() && advice_.subjects.size() > 1) PrintLabelled("in", subject);
      if (!finding.evidence.empty()) PrintLine(kIndent, finding.evidence);
      PrintPlaces(finding.places);
      PrintLabelled("change", finding.advice);
      PrintLabelled("test", finding.test);
    }
    if (ranking.left_out > 0)
      PrintHeading(rules_.Word("more_findings", {{"count", ranking.left_out}}));
    for (const Finding& finding : ranking.tried) {
      PrintHeading(rules_.Word("tried", {{"round", advice_.tried.at(finding.rule)},
                                         {"title", finding.title},
                                         {"rule", finding.rule}}));
    }
  }

  void PrintUnmeasured() const {
    std::map<std::string, std::vector<std::string>> by_command;
    for (const AdviceSubject& subject : advice_.subjects) {
      for (const Finding& finding : subject.results) {
        if (finding.status != RuleStatus::kUnmeasured || finding.test.empty()) continue;
        std::vector<std::string>& ids = by_command[finding.test];
        if (std::ranges::count(ids, finding.rule) == 0) ids.push_back(finding.rule);
      }
    }
    if (!by_command.empty()) PrintHeading(rules_.Word("missing"));
    for (const auto& [command, ids] : by_command) {
      PrintLine(2, rules_.Word("measure_with", {{"rules", absl::StrJoin(ids, rules_.Word("comma"))},
                                                {"command", command}}));
    }
  }

  void PrintChecklist(const Checklist& checklist) const {
    Values counts = {{"checklist", checklist.name}};
    for (const RuleStatus status : {RuleStatus::kFound, RuleStatus::kClear, RuleStatus::kByHand}) {
      counts.Set(StatusName(status),
                 std::ranges::count(checklist.results, status, &Finding::status));
    }
    PrintHeading(rules_.Word("checklist", counts));
    for (const Finding& result : checklist.results) {
      PrintLine(2,
                fmt::format("{:<5} {:<9} {}{}", result.rule, rules_.Word(StatusName(result.status)),
                            result.title, Where(result)));
      if (all_ && result.status == RuleStatus::kByHand) {
        PrintPlaces(result.places);
        PrintLabelled("change", result.advice);
      }
    }
  }

 private:
  static constexpr int kIndent = 4;

  static void PrintHeading(const std::string& text) {
    fmt::print("\n");
    PrintLine(0, text);
  }

  void PrintLabelled(const std::string& word, const std::string& text) const {
    if (!text.empty()) PrintLine(kIndent, rules_.Word(word, {{"text", text}}));
  }

  void PrintPlaces(const std::vector<SourcePlace>& places) const {
    const size_t shown = all_ ? places.size() : std::min(places.size(), kPlacesShown);
    for (size_t i = 0; i < shown; ++i) {
      std::string code = places[i].code;
      std::ranges::replace(code, '\t', ' ');
      PrintLine(kIndent, fmt::format("{}:{}: {}", places[i].file, places[i].line, code));
    }
    if (const auto more = static_cast<int64_t>(places.size() - shown); more > 0) {
      PrintLine(kIndent, rules_.Word("more_places", {{"count", more}}));
    }
  }

  std::string Where(const Finding& result) const {
    if (result.places.empty()) return "";
    const SourcePlace& first = result.places.front();
    return rules_.Word("look_at", {{"place", fmt::format("{}:{}", first.file, first.line)},
                                   {"more", std::ssize(result.places) - 1}});
  }

  const Rulebook& rules_;
  const GatheredAdvice& advice_;
  bool all_;
};

// Without `all`, the findings have each subject's top five, and the text a few places of each.
void PrintAdvice(const Rulebook& rules, const GatheredAdvice& advice, bool all) {
  const AdvicePrinter printer(rules, advice, all);
  printer.PrintInputs();
  if (advice.subjects.empty() && advice.checklists.empty()) return;
  printer.PrintFindings();
  printer.PrintUnmeasured();
  for (const Checklist& checklist : advice.checklists) printer.PrintChecklist(checklist);
}

void PrintAdviceAsJson(const GatheredAdvice& advice, bool all) {
  Json json;
  for (const char* list : {"findings", "measurements", "checklists", "tried"})
    json[list] = Json::array();
  const Ranking ranking = advice.Rank(all);
  for (const auto& [finding, subject, saving_us] : ranking.findings) {
    Json item = FindingJson(finding);
    item["measurement"] = subject.empty() ? Json() : Json(subject);
    item["saving_us"] = TimeOrNull(saving_us);
    json["findings"].push_back(std::move(item));
  }
  for (const Finding& finding : ranking.tried) {
    json["tried"].push_back({{"rule", finding.rule},
                             {"title", finding.title},
                             {"round", advice.tried.at(finding.rule)}});
  }
  for (const AdviceSubject& subject : advice.subjects) {
    Json item = {{"kind", subject.kind}, {"label", subject.label}, {"time_us", nullptr}};
    item.update(ToJson(subject.facts));
    if (!subject.longest_task.empty()) item["longest_task"] = subject.longest_task;
    item["rules"] = ResultsJson(subject.results);
    json["measurements"].push_back(std::move(item));
  }
  for (const Checklist& checklist : advice.checklists) {
    json["checklists"].push_back({{"name", checklist.name},
                                  {"files", checklist.files},
                                  {"rules", ResultsJson(checklist.results)}});
  }
  json["unparsed"] = advice.unparsed;
  PrintJson(json);
}

}  // namespace

absl::Status AdviseCommand(const CommonArguments& common, const AdviseOptions& arguments) {
  ASSIGN_OR_RETURN(const AdviseSummary summary, Advise(common, arguments));
  common.json ? PrintAdviceAsJson(summary.advice, arguments.all)
              : PrintAdvice(summary.rules, summary.advice, arguments.all);
  return summary.ending;
}

}  // namespace tuner
