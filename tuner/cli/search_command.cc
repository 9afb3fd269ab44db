#include <absl/strings/str_join.h>

#include "common/records/outcome.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/confirmation/repeats.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/cli/progress.h"

namespace tuner {
namespace {

struct Stop {
  const char* name;
  const char* words;
};

Stop DescribeStop(StopReason reason, const absl::Status& ending) {
  switch (reason) {
    case StopReason::kTrials:
      return {"trials", "the budget of trials is spent"};
    case StopReason::kSeconds:
      return {"seconds", "the time is up"};
    case StopReason::kTarget:
      return {"target", "the target time is reached"};
    case StopReason::kNoGain:
      return {"no_gain", "too many trials in a row gained nothing"};
    case StopReason::kExhausted:
      return {"exhausted", "every configuration has been tried"};
    case StopReason::kConverged:
      return {"converged", "a whole sweep gained nothing"};
    case StopReason::kSettled:
      return {"converged", "more trials are unlikely to gain anything"};
    case StopReason::kRegressionOnly:
      return {"regression_only", "this case is regression_only, so it is not searched"};
    case StopReason::kNone:
      break;
  }
  return absl::IsCancelled(ending) ? Stop{"interrupted", "interrupted; the same command resumes"}
                                   : Stop{"error", "an error; the same command resumes"};
}

double MedianOf(const v1::Verdict::Finalist& finalist) {
  return Median({finalist.round_times_us().begin(), finalist.round_times_us().end()});
}

// How each of the other cases' winners does on a regression case.
void DescribeRegressions(const v1::Verdict& verdict, std::vector<Row>& rows) {
  for (const v1::Verdict::Finalist& finalist : verdict.finalists()) {
    if (finalist.baseline()) continue;
    std::string result = "FAILS: " + NameOf(finalist.outcome());
    if (finalist.outcome() == v1::OUTCOME_OK) {
      result = FormatTime(MedianOf(finalist));
      if (verdict.has_speedup()) {
        result += fmt::format(", {} against the baseline",
                              FormatChange(MedianOf(finalist), verdict.baseline_time_us()));
      }
    }
    rows.push_back({"checked", FormatPairs(FromWire(finalist.configuration())) + ": " + result});
  }
}

void PrintCase(const Study& study, const CaseSummary& one, const absl::Status& ending) {
  const std::string label = one.study_case.Label();
  fmt::print("{}{} on {}\n", study.settings.name(), label.empty() ? "" : ", " + Printable(label),
             Printable(one.device_model));
  std::vector<Row> rows = {{"winner", "none: no trial succeeded"}};
  if (one.answer) {
    rows = DescribeChoice(*one.answer);
    rows.insert(rows.begin(), {one.answer->verdict ? "winner" : "best so far",
                               FormatPairs(one.answer->configuration)});
    if (!one.answer->verdict && one.baseline_time_us) {
      rows.push_back({"speed-up", fmt::format("{:.2f}x over the baseline's {}",
                                              *one.baseline_time_us / one.answer->time_us,
                                              FormatTime(*one.baseline_time_us))});
    }
    if (one.answer->verdict && one.study_case.regression_only) {
      DescribeRegressions(*one.answer->verdict, rows);
    }
  }
  const std::string failures = DescribeFailures(one.outcomes);
  rows.push_back(
      {"trials", std::to_string(one.trials) + (failures.empty() ? "" : ": " + failures)});
  rows.push_back({"stopped", DescribeStop(one.stop_reason, ending).words});
  for (const std::string& warning : one.warnings) rows.push_back({"warning", warning});
  PrintTable(rows, "  ");
}

Json CaseJson(const CaseSummary& one, const absl::Status& ending) {
  Json json;
  json["case"] = ToJson(one.study_case.values);
  json["name"] = one.study_case.name;
  json["device"] = one.device_model;
  json["config"] = nullptr;
  json["time_us"] = nullptr;
  if (one.answer) json.update(ToJson(*one.answer));
  json["trials"] = one.trials;
  json["outcomes"] = Json::object();
  for (const auto& [outcome, count] : one.outcomes) {
    if (count > 0) json["outcomes"][NameOf(outcome)] = count;
  }
  json["stop_reason"] = DescribeStop(one.stop_reason, ending).name;
  json["warnings"] = one.warnings;
  json["finalists"] = Json::array();
  if (!one.answer || !one.answer->verdict) return json;
  for (const v1::Verdict::Finalist& finalist : one.answer->verdict->finalists()) {
    Json& added = json["finalists"].emplace_back();
    added["config"] = ToJson(FromWire(finalist.configuration()));
    added["baseline"] = finalist.baseline();
    added["outcome"] = NameOf(finalist.outcome());
    added["round_times_us"] = finalist.round_times_us();
  }
  return json;
}

Json SecondsJson(const TimeSplit& time) {
  const auto [start_up, building, checking, timing, thinking, confirming, other] = time;
  return {{"total", start_up + building + checking + timing + thinking + confirming + other},
          {"start_up", start_up},
          {"building", building},
          {"checking", checking},
          {"timing", timing},
          {"thinking", thinking},
          {"confirming", confirming},
          {"other", other}};
}

void PrintSeconds(const Json& seconds) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : seconds.items()) {
    if (name != "total")
      parts.push_back(
          fmt::format("{} {:.1f}", name == "start_up" ? "start-up" : name, value.get<double>()));
  }
  fmt::print("took {:.1f} s: {}\n", seconds["total"].get<double>(), absl::StrJoin(parts, ", "));
}

}  // namespace

absl::Status SearchCommand(const CommonArguments& common, const SearchRequest& arguments) {
  ASSIGN_OR_RETURN(const SearchReport report, Search(common, arguments));
  const auto& [study, summary] = report;
  Json json = {
      {"study", study->settings.name()}, {"revision", study->revision}, {"cases", Json::array()}};
  for (const CaseSummary& one : summary.cases) {
    json["cases"].push_back(CaseJson(one, summary.ending));
    if (!common.json) PrintCase(*study, one, summary.ending);
  }
  json["seconds"] = SecondsJson(summary.time);
  common.json ? PrintJson(json) : PrintSeconds(json["seconds"]);
  return summary.ending;
}

}  // namespace tuner
