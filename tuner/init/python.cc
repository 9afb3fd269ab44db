// The kinds whose kernels are Python. python/tuner/scan reads the code, and its reply is the plain
// data of studies/findings.py there.
#include "tuner/init/python.h"

#include <algorithm>

#include "tuner/init/draft.h"
#include "tuner/init/kinds.h"
#include "tuner/scan/python_scan.h"

namespace tuner {

Fields ToFields(const nlohmann::json& object) {
  Fields fields;
  for (const auto& [name, value] : object.items()) {
    if (value.is_array()) {
      std::vector<Fields>& list = fields.lists[name];
      for (const nlohmann::json& item : value) list.push_back(ToFields(item));
    } else if (value.is_boolean()) {
      fields.texts[name] = value.get<bool>() ? "true" : "";
    } else {
      fields.texts[name] = value.get<std::string>();
    }
  }
  return fields;
}

namespace {

Value ToValue(const nlohmann::json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number()) return value.get<int64_t>();
  return value.get<std::string>();
}

void AddEntry(Draft& draft, const nlohmann::json& entry) {
  if (entry.contains("values")) {
    std::vector<Value> values;
    for (const nlohmann::json& value : entry["values"]) values.push_back(ToValue(value));
    draft.AddChoice(entry["name"], values, ToValue(entry["now"]));
  } else if (entry.contains("factors")) {
    draft.AddUnrollList(entry["name"], entry["factors"], entry["max_length"], entry["now"]);
  } else if (entry.contains("name")) {
    draft.Derive(entry["name"], entry["expression"], entry["why"]);
  } else {
    draft.Require(entry["expression"], entry["why"]);
  }
}

absl::StatusOr<std::string> RenderPythonStudy(const nlohmann::json& study) {
  Draft draft(study["name"]);
  for (const auto& [field, text] : ToFields(study["fields"]).texts) draft.Set(field, text);
  for (const nlohmann::json& site : study["sites"]) {
    draft.BeginSite(site["title"]);
    for (const nlohmann::json& entry : site["entries"]) AddEntry(draft, entry);
  }
  for (const nlohmann::json& edit : study["edits"]) {
    const std::string tuning_only = edit["tuning_only"];
    draft.AddEdit(edit["file"], edit["pattern"], 1,
                  {.replacement = edit["replacement"],
                   .when = edit["when"],
                   .tuning_only = tuning_only,
                   .python = tuning_only.empty(),
                   .line = edit["line"]});
  }
  return draft.RenderStudy(study["template"]);
}

absl::StatusOr<Scaffold> InitPythonStudy(const std::string& kind, const SourceFolder& folder,
                                         const InitTarget& target) {
  const nlohmann::json request = {{"kind", kind},
                                  {"name", folder.StudyName()},
                                  {"functions", target.functions},
                                  {"device_kind", target.device_kind},
                                  {"device_model", target.device_model},
                                  {"host_kind", target.host_kind}};
  std::vector<std::string> command = {
      "init", request.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace), folder.root()};
  const std::vector<std::string> chosen = folder.Files({".py"});
  for (const std::string& path : folder.AllFiles({".py"})) {
    command.push_back((std::ranges::binary_search(chosen, path) ? "+" : "-") + path);
  }
  ASSIGN_OR_RETURN(const nlohmann::json reply, ScanPython(command));
  if (reply.contains("error")) return BadInput("{}", reply["error"].get<std::string>());

  Scaffold scaffold;
  reply["found"].get_to(scaffold.found);
  reply["to_do"].get_to(scaffold.to_do);
  scaffold.device_model = DefaultModel(reply["device_kind"]);
  for (const nlohmann::json& one : reply["left"]) {
    scaffold.left.push_back({one["place"], one["name"], one["reason"]});
  }
  for (const auto& [path, study] : reply["studies"].items()) {
    ASSIGN_OR_RETURN(scaffold.files[path], RenderPythonStudy(study));
  }
  for (const auto& [path, file] : reply["files"].items()) {
    ASSIGN_OR_RETURN(scaffold.files[path], Render(file["template"], ToFields(file["fields"])));
  }
  return scaffold;
}

}  // namespace

absl::StatusOr<Scaffold> InitPyptoStudy(const SourceFolder& folder, const InitTarget& target) {
  return InitPythonStudy("pypto", folder, target);
}

absl::StatusOr<Scaffold> InitTritonStudy(const SourceFolder& folder, const InitTarget& target) {
  return InitPythonStudy("triton", folder, target);
}

}  // namespace tuner
