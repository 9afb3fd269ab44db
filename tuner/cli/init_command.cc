#include <absl/strings/str_join.h>
#include <fcntl.h>

#include "common/values/pairs.h"
#include "common/values/text.h"
#include "common/values/wire.h"
#include "runners/devices/hardware.h"
#include "runners/devices/host_cpu.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/init/kinds.h"
#include "tuner/study/case_plan.h"

namespace tuner {
namespace {

using Kind = absl::StatusOr<Scaffold> (*)(const SourceFolder&);

const std::map<std::string, Kind>& Kinds() {
  static const std::map<std::string, Kind> kinds = {
      {"ascend-c", InitAscendCStudy},
      {"catlass", InitCatlassStudy},
      {"command", InitCommandStudy},
      {"pypto", InitPyptoStudy},
      {"torch-extension", InitTorchExtensionStudy},
      {"triton", InitTritonStudy},
  };
  return kinds;
}

// Writes all of the files, or none if one is there already.
absl::Status WriteNew(const fs::path& folder, const Scaffold& scaffold) {
  for (const auto& [name, content] : scaffold.files) {
    if (std::error_code ignored; fs::exists(fs::symlink_status(folder / name, ignored))) {
      return BadInput("{} exists, and `tuner init` overwrites nothing; move it away first",
                      (folder / name).lexically_normal().native());
    }
  }
  for (const auto& [name, content] : scaffold.files) {
    const fs::path path = folder / name;
    RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
    RETURN_IF_ERROR(WriteAll(file, content, path));
  }
  return absl::OkStatus();
}

// Checks the study as `tuner space` does, and counts its first case. Warnings join the to-do list.
absl::StatusOr<double> CountLegal(const fs::path& file, Scaffold& scaffold) {
  ASSIGN_OR_RETURN(const auto study, Study::Load(file));
  ASSIGN_OR_RETURN(const v1::Device device, scaffold.device_model.empty()
                                                ? DescribeHostCpu()
                                                : DescribeModel(scaffold.device_model));
  ASSIGN_OR_RETURN(const CasePlan plan,
                   CasePlan::Create(*study, study->cases.front(), FromWire(device.hardware())));
  RETURN_IF_ERROR(plan.RequireLegalConfiguration());
  if (const auto warning = plan.BaselineWarning()) scaffold.to_do.push_back(*warning);
  return plan.space()->Count().legal;
}

void PrintList(const std::string& heading, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  fmt::print("{}\n", heading);
  for (const std::string& line : lines) fmt::print("  {}\n", Printable(line));
  fmt::print("\n");
}

Json ListJson(const std::vector<std::string>& lines) {
  Json json = Json::array();
  for (const std::string& line : lines) json.push_back(ValidUtf8(line));
  return json;
}

}  // namespace

std::vector<std::string> InitKinds() {
  std::vector<std::string> names;
  for (const auto& [name, kind] : Kinds()) names.push_back(name);
  return names;
}

absl::Status InitCommand(const CommonArguments& common, const InitArguments& arguments) {
  ASSIGN_OR_RETURN(const SourceFolder folder, SourceFolder::Open(arguments.folder, arguments.only));
  ASSIGN_OR_RETURN(Scaffold scaffold, Kinds().at(arguments.kind)(folder));
  RETURN_IF_ERROR(WriteNew(arguments.folder, scaffold));
  std::vector<std::string> written;
  written.reserve(scaffold.files.size());
  for (const auto& [name, content] : scaffold.files) {
    written.push_back((fs::path(arguments.folder) / name).lexically_normal());
  }
  const std::string study = (fs::path(arguments.folder) / "config.pb").lexically_normal();
  const absl::StatusOr<double> legal = CountLegal(study, scaffold);
  if (!legal.ok()) scaffold.to_do.push_back(MessageOf(legal.status()));

  if (common.json) {
    PrintJson({{"kind", arguments.kind},
               {"written", ListJson(written)},
               {"found", ListJson(scaffold.found)},
               {"to_do", ListJson(scaffold.to_do)},
               {"valid", legal.ok()},
               {"legal", legal.ok() ? Json(*legal) : Json()}});
    return absl::OkStatus();
  }
  PrintList("Found:", scaffold.found);
  PrintList("Still to fill in or look over:", scaffold.to_do);
  fmt::print("Wrote {}", Printable(absl::StrJoin(written, ", ")));
  if (legal.ok()) fmt::print(": {:.0f} legal configurations", *legal);
  if (legal.ok() && !scaffold.device_model.empty()) fmt::print(" on {}", scaffold.device_model);
  fmt::print(".\nNext: tuner try {0} && tuner search {0}\n", Printable(ShellWord(study)));
  return absl::OkStatus();
}

}  // namespace tuner
