#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "tuner/answers/best.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/summary.h"

namespace tuner {
namespace {

void PrintAsJson(const Answer& answer) {
  Json json = ToJson(answer.choice);
  json["match"] = "exact";
  json["stale"] = answer.stale;
  json["case"] = ToJson(FromWire(answer.key.case_values()));
  json["device"] = answer.key.device_model();
  json["revision"] = answer.key.revision();
  json["toolchain"] = answer.key.toolchain();
  PrintJson(json);
}

void PrintAsText(const Answer& answer) {
  fmt::print("{}\n", Printable(FormatPairs(answer.choice.configuration)));
  std::vector<Row> rows = DescribeChoice(answer.choice);
  if (!answer.key.case_values().empty()) {
    rows.push_back({"case", FormatPairs(FromWire(answer.key.case_values()))});
  }
  rows.push_back({"device", answer.key.device_model()});
  if (answer.stale) {
    rows.push_back({"stale", "measured under another revision or toolchain; search again"});
  }
  PrintTable(rows, "  ");
}

}  // namespace

absl::Status BestCommand(const CommonArguments& common, const BestArguments& arguments) {
  BestQuery query{.study = ValidUtf8(arguments.study),
                  .device_model = ValidUtf8(arguments.device_model)};
  ASSIGN_OR_RETURN(query.case_values, ParsePairArguments(arguments.case_values));
  if (!arguments.study_file.empty()) {
    ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.study_file));
    if (study->settings.name() != query.study) {
      return BadInput("{} is the study '{}', not '{}'", arguments.study_file,
                      study->settings.name(), query.study);
    }
    query.revision = study->revision;
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  ASSIGN_OR_RETURN(const Answer answer, FindBest(*store, query));
  (common.json ? PrintAsJson : PrintAsText)(answer);
  return absl::OkStatus();
}

}  // namespace tuner
