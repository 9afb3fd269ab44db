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

std::string FormatRatio(double ratio) { return ratio > 0 ? fmt::format("{:.2f}x", ratio) : "-"; }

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
    Json json = ToJson(summary.round);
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
    if (round.verdict() != v1::ROUND_UNJUDGED) PrintJson(ToJson(round));
  }
  return absl::OkStatus();
}

}  // namespace tuner
