// The kinds whose kernels are Python. python/tuner/scan reads the code and gives the fields.
#include <algorithm>

#include "tuner/init/kinds.h"
#include "tuner/scan/python_scan.h"

namespace tuner {
namespace {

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

absl::StatusOr<Scaffold> InitPythonStudy(const std::string& kind, const SourceFolder& folder) {
  std::vector<std::string> command = {"init", kind, folder.root(), folder.StudyName()};
  const std::vector<std::string> chosen = folder.Files({".py"});
  for (const std::string& path : folder.AllFiles({".py"})) {
    command.push_back((std::ranges::binary_search(chosen, path) ? "+" : "-") + path);
  }
  ASSIGN_OR_RETURN(const nlohmann::json reply, ScanPython(command));
  if (reply.contains("error")) return BadInput("{}", reply["error"].get<std::string>());

  Scaffold scaffold;
  reply["found"].get_to(scaffold.found);
  reply["to_do"].get_to(scaffold.to_do);
  reply["device_model"].get_to(scaffold.device_model);
  for (const auto& [path, file] : reply["files"].items()) {
    ASSIGN_OR_RETURN(scaffold.files[path],
                     Render(file["template"].get<std::string>(), ToFields(file["fields"])));
  }
  return scaffold;
}

}  // namespace

absl::StatusOr<Scaffold> InitPyptoStudy(const SourceFolder& folder) {
  return InitPythonStudy("pypto", folder);
}

absl::StatusOr<Scaffold> InitTritonStudy(const SourceFolder& folder) {
  return InitPythonStudy("triton", folder);
}

}  // namespace tuner
