// The kinds whose kernels are Python. share/tuner/python reads the code and gives the fields.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "runners/process/capture.h"
#include "runners/process/install_folders.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

constexpr std::chrono::seconds kReadingTimeout(600);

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
  // The user's PYTHONPATH and packages play no part, and nothing is written into the install.
  std::vector<std::string> command = {
      "python3", "-BES",        FindInstallFolders().share / "python/init_study.py",
      kind,      folder.root(), folder.StudyName()};
  const std::vector<std::string> chosen = folder.Files({".py"});
  for (const std::string& path : folder.AllFiles({".py"})) {
    command.push_back((std::ranges::binary_search(chosen, path) ? "+" : "-") + path);
  }
  ASSIGN_OR_RETURN(const std::string output, CaptureOutput(command, kReadingTimeout));
  const auto reply = nlohmann::json::parse(output, nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) return BadInput("python3 printed no JSON, but: {}", output);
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
