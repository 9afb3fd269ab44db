#include "common/text/text.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"

namespace tuner {
namespace {

Json PairJson(const Comparison::Pair& pair) {
  const std::optional<double> before_us = pair.BeforeUs();
  const std::optional<double> after_us = pair.AfterUs();
  Json json;
  json["case"] = ToJson(pair.Either().case_values);
  json["device"] = pair.Either().device_model;
  json["comparable"] = pair.Comparable();
  if (!pair.Comparable()) {
    json["after_case"] = ToJson(pair.after->case_values);
    json["after_device"] = pair.after->device_model;
  }
  json["before_us"] = OrNull(before_us);
  json["after_us"] = OrNull(after_us);
  json["change_percent"] =
      before_us && after_us ? Json(100 * (*after_us / *before_us - 1)) : Json();
  json["within_noise"] = OrNull(pair.WithinNoise());
  json["metrics"] = Json::object();
  for (const auto& [name, values] : pair.BothMetrics()) {
    json["metrics"][name] = {{"before", OrNull(values.first)}, {"after", OrNull(values.second)}};
  }
  return json;
}

}  // namespace

absl::Status ReportCommand(const CommonArguments& common, const ReportOptions& arguments) {
  if (arguments.document.output.empty() && arguments.team_folder.empty() && common.json) {
    return BadInput("--json lists the files written; give --output or --team-files");
  }
  ASSIGN_OR_RETURN(const ReportSummary summary, Report(common, arguments));
  fmt::print("{}", summary.markdown);
  Json json;
  for (const fs::path& path : summary.written) {
    json["written"].push_back(ValidUtf8(path.native()));
    if (!common.json) fmt::print("{}\n", Printable(path.native()));
  }
  if (common.json) PrintJson(json);
  return absl::OkStatus();
}

absl::Status CompareCommand(const CommonArguments& common, const CompareOptions& arguments) {
  const std::string& output = arguments.document.output;
  ASSIGN_OR_RETURN(const CompareSummary summary, Compare(common, arguments));
  if (common.json) {
    Json json;
    json["timing_method"] = summary.timing_method;
    for (const Comparison::Pair& pair : summary.comparison.pairs)
      json["cases"].push_back(PairJson(pair));
    PrintJson(json);
  } else {
    fmt::print("{}", output.empty() ? summary.markdown : output + "\n");
  }
  return summary.ending;
}

}  // namespace tuner
