#include <cmath>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr size_t kValuesShown = 8;
constexpr size_t kLeftOutShown = 30;

Json CountJson(double count) {
  return count < std::ldexp(1, 63) ? Json(std::llround(count)) : Json(count);
}

Json CaseJson(const SpaceSummary::Case& counted) {
  const Census& census = counted.census;
  Json json;
  json["case"] = ToJson(counted.plan.study_case().values);
  json["legal"] = CountJson(census.legal);
  json["combinations"] = CountJson(census.combinations);
  json["exact"] = census.exact;
  json["constraints"] = Json::array();
  for (const Census::Removal& removal : census.removals) {
    Json& added = json["constraints"].emplace_back();
    added["constraint"] = removal.constraint;
    added["removes"] = CountJson(removal.breaking);
    added["removes_alone"] = CountJson(removal.breaking_alone);
  }
  return json;
}

void PrintSpaceJson(const Study& study, const v1::Device& device,
                    const std::vector<SpaceSummary::Case>& cases) {
  Json json = CaseJson(cases.front());
  json["study"] = study.settings.name();
  json["revision"] = study.revision;
  json["device"] = device.model();
  json["hardware"] = ToJson(FromWire(device.hardware()));
  for (const SpaceSummary::Case& counted : cases) json["cases"].push_back(CaseJson(counted));
  json["source_files"] = study.source.tree().entries_size();
  json["left_out"] = Json::array();
  for (const auto& [path, reason] : study.source.left_out()) {
    json["left_out"].push_back({{"path", path}, {"reason", reason}});
  }
  PrintJson(json);
}

std::string ListValues(const Parameter& parameter) {
  std::string text;
  const size_t count = parameter.values.size();
  for (size_t i = 0; i < std::min(count, kValuesShown); ++i) {
    text += ShellWord(ToText(parameter.values[i])) + " ";
  }
  if (count > kValuesShown + 1) text += "... ";
  if (count > kValuesShown) text += ShellWord(ToText(parameter.values.back())) + " ";
  return parameter.run_time ? text + "(run time)" : text;
}

void PrintCase(const SpaceSummary::Case& counted) {
  const Census& census = counted.census;
  const std::string label = Printable(counted.plan.study_case().Label());
  fmt::print("\n{}{}{:.0f} legal of {:.0f} combinations{}\n", label.empty() ? "" : label + ": ",
             census.exact ? "" : "about ", census.legal, census.combinations,
             census.exact ? "" : " (estimated from a sample)");
  if (census.removals.empty()) return;
  std::vector<Row> rows = {{"removes", "it alone", "constraint"}};
  for (const Census::Removal& removal : census.removals) {
    rows.push_back({fmt::format("{:.0f}", removal.breaking),
                    fmt::format("{:.0f}", removal.breaking_alone), removal.constraint});
  }
  PrintTable(rows, "  ");
}

void PrintSource(const SourceTree& source) {
  uint64_t bytes = 0;
  for (const v1::FileEntry& entry : source.tree().entries()) bytes += entry.size_bytes();
  const size_t left_out = source.left_out().size();
  fmt::print("\nsource: {} files, {:.1f} MB, in {}{}\n", source.tree().entries_size(), bytes / 1e6,
             Printable(source.root().native()), left_out == 0 ? "" : "; left out:");
  std::vector<Row> rows;
  for (size_t i = 0; i < std::min(left_out, kLeftOutShown); ++i) {
    rows.push_back({source.left_out()[i].path, source.left_out()[i].reason});
  }
  PrintTable(rows, "  ");
  if (left_out > kLeftOutShown)
    fmt::print("  and {} more; --json lists all\n", left_out - kLeftOutShown);
}

void PrintSpaceText(const Study& study, const v1::Device& device,
                    const std::vector<SpaceSummary::Case>& cases) {
  fmt::print("{} on {}, revision {}\n", study.settings.name(), device.model(), study.revision);
  std::vector<Row> rows;
  for (const Parameter& parameter : cases.front().plan.space()->parameters()) {
    rows.push_back(
        {parameter.name, fmt::format("{} values", parameter.values.size()), ListValues(parameter)});
  }
  PrintTable(rows, "  ");
  for (const SpaceSummary::Case& counted : cases) PrintCase(counted);
  PrintSource(study.source);
}

}  // namespace

absl::Status SpaceCommand(const CommonArguments& common, const SpaceOptions& arguments) {
  ASSIGN_OR_RETURN(const SpaceSummary summary, CountSpace(common, arguments));
  (common.json ? PrintSpaceJson : PrintSpaceText)(*summary.study, summary.device, summary.cases);
  return summary.ending;
}

}  // namespace tuner
