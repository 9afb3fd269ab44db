#include <absl/strings/str_join.h>

#include "common/records/outcome.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

Json RatioOrNull(double ratio) { return ratio > 0 ? Json(ratio) : Json(); }

std::string FormatRatio(double ratio) { return ratio > 0 ? fmt::format("{:.2f}x", ratio) : "-"; }

void AddSpeedup(const v1::Verdict::Speedup& speedup, Json& json) {
  json["speedup"] = RatioOrNull(speedup.ratio());
  json["speedup_interval"] =
      speedup.ratio() > 0 ? Json::array({speedup.low(), speedup.high()}) : Json();
}

Json RoundCaseToJson(const v1::Round::Case& one) {
  const bool ran = one.outcome() != v1::OUTCOME_UNSPECIFIED;
  Json json = {
      {"case", ToJson(FromWire(one.values()))},
      {"name", one.label()},
      {"weight", one.weight()},
      {"config", ToJson(FromWire(one.configuration()))},
      {"verdict", one.verdict() == v1::ROUND_UNJUDGED ? Json() : Json(NameOf(one.verdict()))},
      {"outcome", ran ? Json(NameOf(one.outcome())) : Json()},
      {"reason", one.reason()},
      {"trial", ran ? Json(one.trial_id()) : Json()},
      {"time_us", TimeOrNull(one.time_us())},
      {"accepted_time_us", TimeOrNull(one.accepted_time_us())},
      {"original_time_us", TimeOrNull(one.original_time_us())},
      {"reference_time_us", TimeOrNull(one.reference_time_us())}};
  AddSpeedup(one.speedup(), json);
  return json;
}

Json RoundToJson(const v1::Round& round) {
  Json json = {{"round", round.number()},
               {"label", round.label()},
               {"verdict", NameOf(round.verdict())},
               {"reason", round.reason()}};
  AddSpeedup(round.speedup(), json);
  json["speedup_over_original"] = RatioOrNull(round.speedup_over_original());
  json["repeats"] = round.repeats();
  json["device"] = round.device_model();
  json["revision"] = round.revision();
  json["finished"] = FormatDate(round.finished_unix_us());
  for (const v1::Round::Case& one : round.cases()) json["cases"].push_back(RoundCaseToJson(one));
  return json;
}

std::string ResultOfCase(const v1::Round::Case& one) {
  if (one.outcome() == v1::OUTCOME_UNSPECIFIED) return "not run";
  if (one.outcome() != v1::OUTCOME_OK) return NameOf(one.outcome());
  if (!one.has_speedup()) return "ok";
  return one.verdict() == v1::ROUND_KEEP ? "faster" : NameOf(one.verdict());
}

void PrintJudgement(const JudgeSummary& summary) {
  const v1::Round& round = summary.round;
  const bool has_values = !round.cases(0).configuration().empty();
  std::vector<Row> rows = {
      {"case", "accepted", "now", "speed-up", "result", has_values ? "values" : ""}};
  for (const v1::Round::Case& one : round.cases()) {
    rows.push_back({one.label().empty() ? "-" : one.label(),
                    FormatTimeIfAny(one.accepted_time_us()), FormatTimeIfAny(one.time_us()),
                    FormatRatio(one.speedup().ratio()), ResultOfCase(one),
                    FormatPairs(FromWire(one.configuration()))});
  }
  PrintProgress(summary.log);
  PrintTable(rows);
  rows = {
      {fmt::format("round {}", round.number()), NameOf(round.verdict()) + ": " + round.reason()}};
  if (round.verdict() == v1::ROUND_KEEP)
    rows.push_back({"in all", FormatRatio(round.speedup_over_original()) + " over the original"});
  if (round.study().check().skip()) rows.push_back({"check", "UNVERIFIED: the study skips it"});
  for (const std::string& step : summary.next)
    rows.push_back({&step == summary.next.data() ? "next" : "", step});
  fmt::print("\n");
  PrintTable(rows);
}

void PrintRounds(const RoundHistory& history) {
  std::vector<Row> rows = {{"round", "verdict", "time", "speed-up", "over original", "label"}};
  for (const v1::Round& round : history.all) {
    const bool one_case = round.cases_size() == 1;
    rows.push_back({NameOf(round),
                    round.verdict() == v1::ROUND_UNJUDGED ? "-" : NameOf(round.verdict()),
                    FormatTimeIfAny(one_case ? round.cases(0).time_us() : 0),
                    FormatRatio(round.speedup().ratio()),
                    FormatRatio(round.speedup_over_original()), round.label()});
  }
  if (history.Accepted()->cases_size() > 1) {
    for (Row& row : rows) row.erase(row.begin() + 2);
  }
  PrintTable(rows);
  fmt::print("\nThe accepted source is round {}, at {} the speed of the original.\n",
             NameOf(*history.Accepted()), FormatRatio(history.Accepted()->speedup_over_original()));
  if (const int count = history.RoundsWithoutGain(); count >= kRoundsBeforeStopping)
    fmt::print("{} rounds in a row have brought no gain.\n", count);
}

}  // namespace

absl::Status JudgeCommand(const CommonArguments& common, const JudgeOptions& arguments) {
  JudgeOptions options = arguments;
  options.on_repeat = [](int repeat) {
    if (repeat % 3 == 0) PrintProgress(fmt::format("checked and timed {} times\n", repeat));
  };
  ASSIGN_OR_RETURN(const JudgeSummary summary, JudgeRound(common, options));
  if (common.json) {
    Json json = RoundToJson(summary.round);
    json["rounds_without_gain"] = summary.rounds_without_gain;
    json["stop"] = summary.rounds_without_gain >= kRoundsBeforeStopping;
    json["log"] = summary.log;
    json["next"] = summary.next;
    PrintJson(json);
  } else {
    PrintJudgement(summary);
  }
  if (IsAccepted(summary.round.verdict())) return absl::OkStatus();
  return NotFound("the source is not accepted: {}", NameOf(summary.round.verdict()));
}

absl::Status RollbackCommand(const CommonArguments& common, const RollbackOptions& arguments) {
  ASSIGN_OR_RETURN(const RollbackSummary summary, Rollback(common, arguments));
  const std::string undo = summary.replaced ? fmt::format("tuner rollback {} --to {}",
                                                          arguments.file, NameOf(*summary.replaced))
                                            : "";
  if (common.json) {
    PrintJson({{"restored", NameOf(summary.restored)},
               {"changes", summary.changes},
               {"replaced", summary.replaced ? Json(NameOf(*summary.replaced)) : Json()},
               {"undo", summary.replaced ? Json(undo) : Json()}});
  } else if (!summary.replaced) {
    fmt::print("The files are those of round {} already.\n", NameOf(summary.restored));
  } else {
    fmt::print("Restored round {}: {}.\nWhat it replaced is stored. To get that back: {}\n",
               NameOf(summary.restored), Printable(absl::StrJoin(summary.changes, ", ")), undo);
  }
  return absl::OkStatus();
}

absl::Status RoundsCommand(const CommonArguments& common, const std::string& arguments) {
  ASSIGN_OR_RETURN(const RoundHistory history, ListRounds(common, arguments));
  if (!common.json) {
    PrintRounds(history);
    return absl::OkStatus();
  }
  for (const v1::Round& round : history.all) {
    if (round.verdict() != v1::ROUND_UNJUDGED) PrintJson(RoundToJson(round));
  }
  return absl::OkStatus();
}

}  // namespace tuner
