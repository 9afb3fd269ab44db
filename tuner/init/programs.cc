// `tuner init ascend-c` and `tuner init command`: programs whose sites are numbers in their code.
#include <algorithm>

#include "tuner/init/constants.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

// The register interface is the Ascend950's, but a folder may hold a kernel for each chip.
bool IsForAscend950(const CppDraft& draft) {
  const std::string cmake = draft.folder().Read("CMakeLists.txt").value_or("");
  if (Contains(cmake, "dav-2201|dav-3510")) return !Contains(cmake, "dav-2201");
  const auto& files = draft.source().files();
  return !draft.source().FindAll(R"(\bRegTensor\b|__simd_vf__)").empty() &&
         std::ranges::none_of(files, [](auto& file) { return Contains(file.path, "arch35"); });
}

// Sets `pass_pattern` to the first text in the program or its scripts that sounds like a verdict.
absl::Status FindPassMarker(CppDraft& draft, const std::string& verifier) {
  const std::string marker =
      R"re((?i)["'][^"'\n]*?(\b(?:(?:test|check|compar|verif|case|result|accuracy|precision|complet))re"
      R"re([\w ]*?[ :]+(?:pass|success)\w*|passed\b)))re";
  std::vector<std::string> texts;
  if (!verifier.empty()) {
    ASSIGN_OR_RETURN(texts.emplace_back(), draft.folder().Read(verifier));
  }
  for (const CppSource::File& file : draft.source().files()) texts.push_back(file.code);
  for (const std::string& text : texts) {
    const std::vector<CodeMatch> found = FindAll(marker, text);
    if (found.empty()) continue;
    draft.Set("pass_pattern", LiteralPattern(found[0][1]));
    draft.ToDo(
        fmt::format("check: see that '{}' is printed for a right result alone", found[0][1]));
    return absl::OkStatus();
  }
  draft.ToDo("check: pass_pattern must match the line that your program prints when it is right");
  return absl::OkStatus();
}

// Ascend's samples make their inputs with one script, and judge the output with another.
absl::Status DraftCheck(CppDraft& draft) {
  std::string verifier;
  for (const std::string prefix : {"", "scripts/"}) {
    if (draft.folder().Has(prefix + "gen_data.py"))
      draft.Set("generator", draft.PathInStudy(prefix + "gen_data.py"));
    if (draft.folder().Has(prefix + "verify_result.py")) verifier = prefix + "verify_result.py";
  }
  // A program that runs the scripts itself knows their arguments.
  if (!draft.source().FindAll(R"(gen_data\.py)").empty()) draft.Set("generator", "");
  const bool verifies = !draft.source().FindAll(R"(verify_result\.py)").empty();
  if (!verifies && !verifier.empty()) draft.Set("verifier", draft.PathInStudy(verifier));
  if (!verifies && !verifier.empty())
    draft.ToDo(fmt::format("check: the arguments of {}", verifier));
  if (!draft.source().FindAll(R"(\bargv\s*\[\s*[1-9])").empty()) {
    draft.ToDo("check and measure: the program's arguments, and `cases` for their values");
  }
  return FindPassMarker(draft, verifier);
}

void RedirectDevice(CppDraft& draft) {
  std::set<std::string> files;
  for (const Application& call : draft.source().Calls("(?:cuda|hip|aclrt)SetDevice")) {
    if (call.arguments.size() != 1 || !draft.source().ValueOf(call.arguments[0])) continue;
    draft.Found(call.whole, fmt::format("{}, which now takes $TUNER_DEVICE", call.whole));
    draft.Replace(call.whole, call.arguments[0],
                  {.replacement = R"(atoi(getenv("TUNER_DEVICE")))",
                   .tuning_only = "The trial runs on the device that is held for it."});
    if (files.insert(draft.source().FileOf(call.whole).path).second) {
      draft.Include(call.whole, "<stdlib.h>");
    }
  }
}

}  // namespace

absl::StatusOr<std::string> DraftAscendCSpace(CppDraft& draft) {
  draft.SetForAscend950(IsForAscend950(draft));
  const ValueFlow flow(draft.source());
  const CppSource::Tuned tuned = TuneConstants(draft, flow, Dialect::kAscendC);
  TuneHostTiling(draft, flow, tuned);
  if (draft.baseline().empty()) {
    std::string left;
    for (const auto& [place, name, reason] : draft.left()) {
      left += fmt::format("\n  {}: not tuned: {}: {}", place, name, reason);
    }
    return BadInput(
        "found no constant that sizes a buffer, a loop or a launch in {}, and no tiling on the "
        "host; `tuner init command` writes a study to fill in{}",
        draft.folder().root().native(), left);
  }
  WriteRules(draft, flow, tuned, Dialect::kAscendC);
  const auto is_tuned = [&](Code name) { return draft.baseline().Find(name) != nullptr; };
  if (is_tuned("block_dim") && is_tuned("tile_length") && is_tuned("buffer_num")) {
    draft.Set("estimate", "yes");
  }
  return draft.AscendModel();
}

absl::StatusOr<Scaffold> InitAscendCStudy(const SourceFolder& folder, const InitTarget& target) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  RETURN_IF_ERROR(ChooseKernel(draft, target.functions));
  FindProject(draft);
  ASSIGN_OR_RETURN(
      const std::string model,
      (HasCatlassTiles(draft.source()) ? DraftCatlassSpace : DraftAscendCSpace)(draft));
  if (draft.source().FindAll(R"(\bmain\s*\()").empty()) {
    draft.ToDo(
        "there is no main() here; if a wheel launches the kernel, run `tuner init "
        "torch-extension --function KERNEL` in the folder of its repository");
  }
  RETURN_IF_ERROR(DraftAclHooks(draft));
  RETURN_IF_ERROR(DraftBuild(draft));
  RETURN_IF_ERROR(DraftCheck(draft));
  const std::string& chip = target.device_model.empty() ? model : target.device_model;
  draft.Set("soc", chip.starts_with("Ascend950")      ? "ascend950"
                   : chip.starts_with("Ascend910_93") ? "ascend910_93"
                                                      : "ascend910b");
  return draft.Finish("ascend-c", model);
}

absl::StatusOr<Scaffold> InitCommandStudy(const SourceFolder& folder, const InitTarget& target) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  RETURN_IF_ERROR(ChooseFunctions(draft, target.functions));
  const ValueFlow flow(draft.source());
  WriteRules(draft, flow, TuneConstants(draft, flow, Dialect::kOther), Dialect::kOther);
  if (draft.baseline().empty()) {
    draft.ToDo("parameters and baseline: what to tune, and the values that it has now");
    // With no code to go by, the study is a form.
    if (source.files().empty())
      draft.AddParameter("block", {2, 4, 8, 16, 32, 64, 128, 256, 512}, 16);
    draft.Set(source.files().empty() ? "placeholder" : "nothing_found", "yes");
  }
  draft.Set("device_kind", target.device_kind);
  RedirectDevice(draft);
  RETURN_IF_ERROR(DraftBuild(draft));
  draft.ToDo("check: a command that fails on a wrong result");
  draft.ToDo("measure: a command that prints lines time_us=<number>");
  return draft.Finish("command", DefaultModel(target.device_kind));
}

}  // namespace tuner
