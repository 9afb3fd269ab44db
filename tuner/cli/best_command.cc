#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "tuner/answers/best.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/summary.h"
#include "tuner/study/cases_file.h"

namespace tuner {
namespace {

constexpr size_t kNeighboursShown = 5;

void PrintAsJson(const Answer& answer) {
  Json json = ToJson(answer.choice);
  json["match"] = answer.inferred() ? "inferred" : "exact";
  json["stale"] = answer.stale;
  json["case"] = ToJson(FromWire(answer.key.case_values()));
  json["device"] = answer.key.device_model();
  json["revision"] = answer.key.revision();
  json["toolchain"] = answer.key.toolchain();
  json["neighbours"] = Json::array();
  for (const Answer::Neighbour& neighbour : answer.neighbours) {
    json["neighbours"].push_back({{"case", ToJson(FromWire(neighbour.key.case_values()))},
                                  {"distance", neighbour.distance},
                                  {"configurations", neighbour.configurations},
                                  {"time_us", TimeOrNull(neighbour.time_us)}});
  }
  const auto add = [&](const Choice& choice) {
    json["top"].push_back({{"config", ToJson(choice.configuration)},
                           {"time_us", TimeOrNull(choice.time_us)},
                           {"verified", choice.verified}});
  };
  add(answer.choice);
  std::ranges::for_each(answer.runners_up, add);
  PrintJson(json);
}

std::vector<Row> DescribeInference(const Answer& answer) {
  std::vector<Row> rows = {
      {"inferred", answer.choice.verified
                       ? "never run on this case; it passed its check on a case nearby"
                       : "never run on this case; UNVERIFIED: never checked on any"}};
  for (const Answer::Neighbour& neighbour : answer.neighbours) {
    if (rows.size() > kNeighboursShown) {
      rows.push_back({"", fmt::format("and {} more, up to {:.1f} doublings away",
                                      answer.neighbours.size() - kNeighboursShown,
                                      answer.neighbours.back().distance)});
      break;
    }
    rows.push_back(
        {rows.size() == 1 ? "drawn from" : "",
         fmt::format("{}: {:.1f} doublings away, {}{}",
                     FormatPairs(FromWire(neighbour.key.case_values())), neighbour.distance,
                     Counted(neighbour.configurations, "configuration"),
                     neighbour.time_us > 0 ? "; it took " + FormatTime(neighbour.time_us) : "")});
  }
  return rows;
}

void PrintAsText(const Answer& answer) {
  fmt::print("{}\n", Printable(FormatPairs(answer.choice.configuration)));
  std::vector<Row> rows =
      answer.inferred() ? DescribeInference(answer) : DescribeChoice(answer.choice);
  if (!answer.key.case_values().empty()) {
    rows.push_back({"case", FormatPairs(FromWire(answer.key.case_values()))});
  }
  rows.push_back({"device", answer.key.device_model()});
  if (answer.stale) {
    rows.push_back(
        {"stale", "measured under another revision or toolchain; recheck, or search again"});
  }
  for (size_t rank = 2; const Choice& choice : answer.runners_up) {
    rows.push_back({fmt::format("#{}", rank++),
                    FormatPairs(choice.configuration) +
                        (choice.time_us > 0 ? "  " + FormatTime(choice.time_us) : "") +
                        (choice.verified ? "" : "  UNVERIFIED")});
  }
  PrintTable(rows, "  ");
}

// A case without an answer is said, and the rest go on.
absl::Status AnswerEach(const StoreClient& store, BestQuery query, const std::vector<Values>& cases,
                        bool as_json) {
  RETURN_IF_ERROR(RequireStudy(store, query.study));
  absl::Status worst;
  size_t unanswered = 0;
  for (const Values& one : cases) {
    query.case_values = one;
    const absl::StatusOr<Answer> answer = FindBest(store, query);
    if (answer.ok()) {
      (as_json ? PrintAsJson : PrintAsText)(*answer);
      continue;
    }
    if (!absl::IsNotFound(answer.status()) && !absl::IsInvalidArgument(answer.status()))
      return answer.status();
    if (as_json)
      PrintJson(
          {{"config", nullptr}, {"case", ToJson(one)}, {"error", MessageOf(answer.status())}});
    PrintNotice(FormatPairs(one) + ": " + MessageOf(answer.status()));
    if (!absl::IsInvalidArgument(worst)) worst = answer.status();
    ++unanswered;
  }
  return worst.ok()
             ? worst
             : Error(worst.code(), "{} of {} cases have no answer", unanswered, cases.size());
}

}  // namespace

absl::Status BestCommand(const CommonArguments& common, const BestArguments& arguments) {
  BestQuery query{.study = ValidUtf8(arguments.study),
                  .device_model = ValidUtf8(arguments.device_model),
                  .top = arguments.top,
                  .exact = arguments.exact};
  const std::vector<std::string>& words = arguments.case_values;
  if (words.size() == 1 && words[0].find('=') == std::string::npos) {
    query.case_name = words[0];
  } else {
    ASSIGN_OR_RETURN(query.case_values, ParsePairArguments(words));
  }
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(common, arguments.study_file, query.study));
  query.on_disk = study.get();
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  if (!arguments.cases_file.empty()) {
    ASSIGN_OR_RETURN(const std::vector<Values> cases, ReadAskedCases(arguments.cases_file));
    return AnswerEach(*store, query, cases, common.json);
  }
  ASSIGN_OR_RETURN(const Answer answer, FindBest(*store, query));
  (common.json ? PrintAsJson : PrintAsText)(answer);
  return absl::OkStatus();
}

}  // namespace tuner
