#include "tuner/cli/inputs.h"

#include "runners/process/install_folders.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr const char* kStudyFileName = "config.pb";

}  // namespace

std::map<std::string, fs::path> ReadyStudies() {
  std::map<std::string, fs::path> studies;
  std::error_code ignored;
  for (const fs::path& folder :
       fs::directory_iterator(FindInstallFolders().share / "configs", ignored)) {
    if (fs::exists(folder / kStudyFileName, ignored)) {
      studies[folder.filename()] = fs::canonical(folder / kStudyFileName, ignored);
    }
  }
  return studies;
}

absl::StatusOr<std::unique_ptr<const Study>> LoadStudy(const std::string& argument) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(argument, ignored) ? fs::path(argument) / kStudyFileName
                                                            : fs::path(argument);
  if (!fs::exists(file, ignored)) {
    const std::map<std::string, fs::path> ready = ReadyStudies();
    if (ready.contains(argument)) return Study::Load(ready.at(argument));
  }
  return Study::Load(file);
}

absl::StatusOr<Runners> ConnectRunners(const RunnerArguments& arguments, const Study& study) {
  return Runners::Connect({.addresses = arguments.addresses,
                           .token_file = arguments.token_file,
                           .device_kind = study.settings.device_kind(),
                           .local = {.work_dir = arguments.work_dir,
                                     .devices = arguments.devices,
                                     .allow_busy = arguments.allow_busy,
                                     .allow_unhealthy = arguments.allow_unhealthy,
                                     .jobs_per_device = arguments.jobs_per_device},
                           .wait_seconds = arguments.wait_seconds},
                          PrintNotice);
}

}  // namespace tuner
