#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include "common/values/wire.h"
#include "tuner/init/kinds.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

struct Kind {
  absl::StatusOr<Scaffold> (*draft)(const SourceFolder&, const InitTarget&);
  // The kinds of device that its kernels run on.
  std::vector<std::string> device_kinds;
};

const std::map<std::string, Kind>& Kinds() {
  static const std::map<std::string, Kind> kinds = {
      {"ascend-c", {InitAscendCStudy, {"npu"}}},
      {"catlass", {InitCatlassStudy, {"npu"}}},
      {"command", {InitCommandStudy, {"npu", "gpu", "cpu"}}},
      {"pypto", {InitPyptoStudy, {"npu"}}},
      {"torch-extension", {InitTorchExtensionStudy, {"npu"}}},
      {"triton", {InitTritonStudy, {"npu", "gpu", "cpu"}}},
  };
  return kinds;
}

absl::StatusOr<InitTarget> TargetOf(const Context& context, const InitOptions& options) {
  InitTarget target{.functions = options.functions};
  if (options.device.empty()) {
    // A host whose driver is broken can still write a study.
    target.host_kind = DescribeDevice(context, "", "").value_or(v1::Device()).kind();
    return target;
  }
  target.device_kind = absl::AsciiStrToLower(options.device);
  if (target.device_kind != "npu" && target.device_kind != "gpu" && target.device_kind != "cpu") {
    ASSIGN_OR_RETURN(const v1::Device device, DescribeDevice(context, "", options.device));
    target.device_kind = device.kind();
    target.device_model = device.model();
  }
  const std::vector<std::string>& allowed = Kinds().at(options.kind).device_kinds;
  if (std::ranges::count(allowed, target.device_kind) > 0) return target;
  return BadInput("--device {}: `tuner init {}` writes studies for the {} alone", options.device,
                  options.kind, absl::StrJoin(allowed, " or "));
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
absl::StatusOr<double> CountLegal(const Context& context, const fs::path& file,
                                  Scaffold& scaffold) {
  ASSIGN_OR_RETURN(const auto study, Study::Load(file));
  ASSIGN_OR_RETURN(
      const v1::Device device,
      DescribeDevice(context, "", scaffold.device_model.empty() ? "cpu" : scaffold.device_model));
  ASSIGN_OR_RETURN(const CasePlan plan,
                   CasePlan::Create(*study, study->cases.front(), FromWire(device.hardware())));
  RETURN_IF_ERROR(plan.RequireLegalConfiguration());
  if (const auto warning = plan.BaselineWarning()) scaffold.to_do.push_back(*warning);
  return plan.space()->Count().legal;
}

}  // namespace

std::vector<std::string> InitKinds() {
  std::vector<std::string> names;
  for (const auto& [name, kind] : Kinds()) names.push_back(name);
  return names;
}

absl::StatusOr<InitSummary> Init(const Context& context, const InitOptions& options) {
  ASSIGN_OR_RETURN(const InitTarget target, TargetOf(context, options));
  ASSIGN_OR_RETURN(const SourceFolder folder, SourceFolder::Open(options.folder, options.only));
  const auto path_of = [&](const fs::path& name) {
    return (options.folder / name).lexically_normal();
  };
  InitSummary summary{.study_file = path_of("config.pb")};
  ASSIGN_OR_RETURN(summary.scaffold, Kinds().at(options.kind).draft(folder, target));
  if (!target.device_model.empty()) summary.scaffold.device_model = target.device_model;
  RETURN_IF_ERROR(WriteNew(options.folder, summary.scaffold));
  for (const auto& [name, content] : summary.scaffold.files)
    summary.written.push_back(path_of(name));
  const absl::StatusOr<double> legal = CountLegal(context, summary.study_file, summary.scaffold);
  if (legal.ok()) summary.legal = *legal;
  if (!legal.ok()) summary.scaffold.to_do.push_back(MessageOf(legal.status()));
  return summary;
}

}  // namespace tuner
