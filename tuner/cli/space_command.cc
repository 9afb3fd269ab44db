#include <cmath>

#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "runners/devices/accelerators.h"
#include "runners/devices/hardware.h"
#include "runners/devices/host_cpu.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr size_t kValuesShown = 8;
constexpr size_t kLeftOutShown = 30;

struct CountedCase {
  CasePlan plan;
  Census census;
};

// The model that is named, or else what a search on this host would use.
absl::StatusOr<v1::Device> ChooseDevice(const std::string& kind, const std::string& model) {
  if (!model.empty()) {
    const v1::Device cpu = DescribeHostCpu();
    ASSIGN_OR_RETURN(v1::Device device,
                     model == "cpu" || model == cpu.model() ? cpu : DescribeModel(model));
    if (kind.empty() || kind == device.kind()) return device;
    return BadInput(R"(the study's device_kind is "{}", and that of {} is "{}")", kind,
                    device.model(), device.kind());
  }
  ASSIGN_OR_RETURN(const Accelerators accelerators, FindAccelerators(kind));
  if (!accelerators.found.empty()) return accelerators.found.front().description;
  for (const v1::Device& failure : accelerators.failures) PrintNotice(failure.unusable_reason());
  if (kind.empty() || kind == "cpu") return DescribeHostCpu();
  return BadInput(
      R"(the study's device_kind is "{}", and this host has none; name a model, as in --device {})",
      kind, kind == "npu" ? "Ascend910B3" : "H200");
}

Json CountJson(double count) {
  return count < std::ldexp(1, 63) ? Json(std::llround(count)) : Json(count);
}

Json CaseJson(const CountedCase& counted) {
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

void PrintAsJson(const Study& study, const v1::Device& device,
                 const std::vector<CountedCase>& cases) {
  Json json = CaseJson(cases.front());
  json["study"] = study.settings.name();
  json["revision"] = study.revision;
  json["device"] = device.model();
  json["hardware"] = ToJson(FromWire(device.hardware()));
  for (const CountedCase& counted : cases) json["cases"].push_back(CaseJson(counted));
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

void PrintCase(const CountedCase& counted) {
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

void PrintAsText(const Study& study, const v1::Device& device,
                 const std::vector<CountedCase>& cases) {
  fmt::print("{} on {}, revision {}\n", study.settings.name(), device.model(), study.revision);
  std::vector<Row> rows;
  for (const Parameter& parameter : cases.front().plan.space()->parameters()) {
    rows.push_back(
        {parameter.name, fmt::format("{} values", parameter.values.size()), ListValues(parameter)});
  }
  PrintTable(rows, "  ");
  for (const CountedCase& counted : cases) PrintCase(counted);
  PrintSource(study.source);
}

}  // namespace

absl::Status SpaceCommand(const CommonArguments& common, const SpaceArguments& arguments) {
  ASSIGN_OR_RETURN(const auto study, LoadStudy(common, arguments.file));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> selected, study->SelectCases(arguments.cases));
  ASSIGN_OR_RETURN(const v1::Device device,
                   ChooseDevice(study->settings.device_kind(), arguments.device_model));
  std::vector<CountedCase> cases;
  absl::Status emptiness;
  for (const StudyCase& one : selected) {
    ASSIGN_OR_RETURN(CasePlan plan, CasePlan::Create(*study, one, FromWire(device.hardware())));
    Census census = plan.space()->Count();
    if (const auto warning = plan.BaselineWarning()) PrintNotice(*warning);
    if (const auto error = plan.space()->LateError()) {
      PrintNotice("points where an expression fails count as illegal: " + *error);
    }
    emptiness.Update(plan.RequireLegalConfiguration());
    cases.push_back({std::move(plan), std::move(census)});
  }
  // The counts of an empty space show which constraint to look at.
  (common.json ? PrintAsJson : PrintAsText)(*study, device, cases);
  return emptiness;
}

}  // namespace tuner
