#include "tuner/cli/inputs.h"

#include "runners/process/install_folders.h"
#include "tuner/cli/database.h"
#include "tuner/cli/output.h"
#include "tuner/source/stored_source.h"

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

absl::StatusOr<std::unique_ptr<const Study>> LoadStudy(const CommonArguments& common,
                                                       const std::string& argument) {
  const auto unapply = [&](const v1::Study& study, SourceTree& source) {
    // There may be no database yet. A command that needs one opens it again, and reports the error.
    const auto store = OpenStore(common, Access::kRead);
    const absl::Status status = store.ok() ? Unapply(**store, study, source) : absl::OkStatus();
    // An older server knows of no application.
    return absl::IsUnimplemented(status) ? absl::OkStatus() : status;
  };
  std::error_code ignored;
  const fs::path file = fs::is_directory(argument, ignored) ? fs::path(argument) / kStudyFileName
                                                            : fs::path(argument);
  if (!fs::exists(file, ignored)) {
    const std::map<std::string, fs::path> ready = ReadyStudies();
    if (ready.contains(argument)) return Study::Load(ready.at(argument), unapply);
  }
  return Study::Load(file, unapply);
}

absl::StatusOr<std::unique_ptr<const Study>> LoadStudyNamed(const CommonArguments& common,
                                                            const std::string& argument,
                                                            const std::string& name) {
  if (argument.empty()) return nullptr;
  ASSIGN_OR_RETURN(auto study, LoadStudy(common, argument));
  if (study->settings.name() == name) return study;
  return BadInput("{} is the study '{}', not '{}'", argument, study->settings.name(), name);
}

RunnerChoice ChooseRunners(const CommonArguments& common, const RunnerArguments& arguments) {
  RunnerChoice choice;
  choice.addresses = arguments.addresses;
  choice.token_file = common.token_file;
  choice.channel = {.tls_ca = common.tls_ca, .insecure = common.insecure};
  if (arguments.slurm_jobs > 0) {
    choice.slurm = {arguments.slurm_jobs, arguments.sbatch_options, arguments.slurm_dir};
  }
  choice.local.work_dir = arguments.work_dir;
  choice.local.devices = arguments.devices;
  choice.local.allow_busy = arguments.allow_busy;
  choice.local.allow_unhealthy = arguments.allow_unhealthy;
  choice.local.jobs_per_device = arguments.jobs_per_device;
  choice.wait_seconds = arguments.wait_seconds;
  return choice;
}

absl::StatusOr<Runners> ConnectRunners(const CommonArguments& common,
                                       const RunnerArguments& arguments, const Study& study) {
  RunnerChoice choice = ChooseRunners(common, arguments);
  choice.device_kind = study.settings.device_kind();
  return Runners::Connect(choice, PrintNotice);
}

}  // namespace tuner
