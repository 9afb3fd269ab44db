#include "tuner/init/recorded.h"

#include "tuner/init/python.h"
#include "tuner/scan/python_scan.h"

namespace tuner {
namespace {

absl::Status AddStudy(const nlohmann::json& reply, const fs::path& recording,
                      RecordedKernel& kernel) {
  const nlohmann::json& given = reply["fields"];
  for (const nlohmann::json& one : given["parameters"]) kernel.tuned.push_back(one["parameter"]);
  for (const nlohmann::json& one : given["left"]) {
    kernel.left.push_back({given["place"], one["constant"], one["reason"]});
  }
  if (kernel.tuned.empty()) {
    kernel.skipped = "it has nothing to tune";
    return absl::OkStatus();
  }
  Fields fields = ToFields(given);
  fields.texts["name"] = kernel.study;
  fields.texts["recording"] = recording;
  reply["files"].get_to(kernel.files);
  ASSIGN_OR_RETURN(kernel.files["config.pb"], Render("recorded", fields));
  ASSIGN_OR_RETURN(kernel.files["tune.py"], Render("recorded-harness", fields));
  kernel.identity = reply["identity"];
  for (const nlohmann::json& one : reply["cases"]) {
    kernel.cases.push_back({one["label"], one["calls"], one["signature"], one["fixed"]});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<RecordedKernel>> DraftRecordedStudies(const fs::path& recording) {
  ASSIGN_OR_RETURN(const nlohmann::json reply, ScanPython({"record", recording}));
  std::vector<RecordedKernel> kernels;
  for (const nlohmann::json& one : reply["kernels"]) {
    kernels.push_back({.name = one["name"],
                       .study = one["study"],
                       .share = one["share"],
                       .calls = one["calls"],
                       .skipped = one.value("skipped", "")});
    if (one.contains("fields")) RETURN_IF_ERROR(AddStudy(one, recording, kernels.back()));
  }
  return kernels;
}

}  // namespace tuner
