#include "tuner/scan/python_scan.h"

#include "common/files/install_folders.h"
#include "common/process/capture.h"

namespace tuner {

absl::StatusOr<nlohmann::json> ScanPython(std::vector<std::string> arguments) {
  // The user's PYTHONPATH and packages play no part, and nothing is written into the install.
  arguments.insert(arguments.begin(),
                   {"python3", "-BES", FindInstallFolders().share / "harness/tuner/scan"});
  ASSIGN_OR_RETURN(const std::string output, CaptureOutput(arguments, std::chrono::minutes(10)));
  auto reply = nlohmann::json::parse(output, nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) return BadInput("python3 printed no JSON, but: {}", output);
  return reply;
}

}  // namespace tuner
