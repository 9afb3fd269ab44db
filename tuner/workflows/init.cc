#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fcntl.h>
#include "common/files/install_folders.h"
#include "common/values/wire.h"
#include "tuner/init/kinds.h"
#include "tuner/init/refresh.h"
#include "tuner/source/diff.h"
#include "tuner/source/generated.h"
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

fs::path PathIn(const InitOptions& options, const fs::path& name) {
  return (options.folder / name).lexically_normal();
}

// With the kind in lower case, and for a refresh with what the first `init` was told.
absl::StatusOr<InitOptions> Completed(InitOptions options) {
  const bool may_lack_kind = options.refresh || options.skill;
  if (Kinds().contains(absl::AsciiStrToLower(options.kind))) {
    absl::AsciiStrToLower(&options.kind);
  } else if (std::error_code ignored;
             may_lack_kind && options.folder == "." && fs::exists(options.kind, ignored)) {
    options.folder = std::exchange(options.kind, "");
  } else if (!may_lack_kind || !options.kind.empty()) {
    return BadInput("KIND must be one of {}, not '{}'; see `tuner init --help`",
                    absl::StrJoin(InitKinds(), ", "), options.kind);
  }
  if (!options.refresh) return options;
  if (const fs::path named = options.folder; named.filename() == "config.pb")
    options.folder = named.has_parent_path() ? named.parent_path() : ".";
  const fs::path file = PathIn(options, "config.pb");
  const absl::StatusOr<std::string> text = ReadFile(file);
  if (!text.ok()) return BadInput("there is no study to refresh: {}", MessageOf(text.status()));
  const InitRequest first = InitRequest::NotedIn(*text);
  if (options.kind.empty()) options.kind = first.kind;
  if (options.only.empty()) options.only = first.only;
  if (options.functions.empty()) options.functions = first.functions;
  if (options.device.empty()) options.device = first.device;
  if (Kinds().contains(options.kind)) return options;
  return BadInput(
      "{} does not say which kind it is; run `tuner init KIND --refresh` with one of {}",
      file.native(), absl::StrJoin(InitKinds(), ", "));
}

// Writes all of the files, or none if one is there already.
absl::Status WriteNew(const InitOptions& options, const InitRequest& request,
                      InitSummary& summary) {
  for (const auto& [name, content] : summary.scaffold.files) {
    if (std::error_code ignored; fs::exists(fs::symlink_status(PathIn(options, name), ignored))) {
      return BadInput(
          "{} exists, and `tuner init` overwrites nothing; move it away first, or give --refresh",
          PathIn(options, name).native());
    }
  }
  for (const auto& [name, content] : summary.scaffold.files) {
    const fs::path path = PathIn(options, name);
    RETURN_IF_ERROR(MakeFolders(fs::absolute(path).parent_path()));
    ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL));
    RETURN_IF_ERROR(WriteAll(
        file, name.ends_with(".pb") ? content + NotesOn(request, content) : content, path));
    summary.written.push_back(path);
  }
  return absl::OkStatus();
}

absl::Status WriteRefreshed(const InitOptions& options, const InitRequest& request,
                            InitSummary& summary) {
  ASSIGN_OR_RETURN(const Refresh refresh, PlanRefresh(options.folder, request, summary.scaffold));
  summary.scaffold.to_do = refresh.to_do;
  ASSIGN_OR_RETURN(summary.diff, UnifiedDiff(refresh.before, refresh.after));
  for (const auto& [name, content] : refresh.after) {
    std::error_code ignored;
    // The study may be a link.
    const fs::path path = fs::weakly_canonical(fs::absolute(PathIn(options, name)), ignored);
    RETURN_IF_ERROR(WriteFileAtomically(path, content));
    summary.written.push_back(PathIn(options, name));
  }
  return absl::OkStatus();
}

absl::Status WriteSkill(const InitOptions& options, InitSummary& summary) {
  ASSIGN_OR_RETURN(const std::string skill,
                   ReadFile(FindInstallFolders().share / "resources/skill/SKILL.md"));
  const fs::path path = PathIn(options, kSkillFolder) / "SKILL.md";
  if (const absl::StatusOr<std::string> present = ReadFile(path); present.ok()) {
    if (*present == skill) return absl::OkStatus();
    return BadInput("{} exists, and `tuner init` overwrites nothing; move it away first",
                    path.native());
  }
  RETURN_IF_ERROR(MakeFolders(path.parent_path()));
  summary.written.push_back(path);
  return WriteFileAtomically(path, skill);
}

// Checks the study as `tuner space` does, and counts its first case. Warnings join the to-do list.
absl::StatusOr<double> CountLegal(const Context& context, const fs::path& file,
                                  Scaffold& scaffold) {
  ASSIGN_OR_RETURN(const auto study, Study::Load(file));
  RETURN_IF_ERROR(RequireParameters(*study));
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

absl::StatusOr<InitSummary> Init(const Context& context, const InitOptions& given) {
  ASSIGN_OR_RETURN(const InitOptions options, Completed(given));
  InitSummary summary{.kind = options.kind, .study_file = PathIn(options, "config.pb")};
  if (!options.kind.empty()) {
    ASSIGN_OR_RETURN(const InitTarget target, TargetOf(context, options));
    ASSIGN_OR_RETURN(const SourceFolder folder, SourceFolder::Open(options.folder, options.only));
    ASSIGN_OR_RETURN(summary.scaffold, Kinds().at(options.kind).draft(folder, target));
    if (!target.device_model.empty()) summary.scaffold.device_model = target.device_model;
    const InitRequest request{options.kind, options.only, options.functions, options.device};
    RETURN_IF_ERROR(options.refresh ? WriteRefreshed(options, request, summary)
                                    : WriteNew(options, request, summary));
    const absl::StatusOr<double> legal = CountLegal(context, summary.study_file, summary.scaffold);
    if (legal.ok()) summary.legal = *legal;
    if (!legal.ok()) summary.scaffold.to_do.push_back(MessageOf(legal.status()));
  }
  if (options.skill) RETURN_IF_ERROR(WriteSkill(options, summary));
  return summary;
}

}  // namespace tuner
