#include "tuner/cli/flags.h"
#include "tuner/cli/json.h"
#include "tuner/workflows/doctor.h"

namespace tuner {
namespace {

absl::Status DoctorCommand(const CommonArguments& common, const DoctorOptions& arguments) {
  DoctorOptions options = arguments;
  options.on_check = [&](const HostCheck& check) {
    if (common.json) {
      PrintJson({{"name", check.name},
                 {"result", NameOf(check.result)},
                 {"summary", check.summary},
                 {"advice", check.advice}});
    } else {
      fmt::print("{:8} {}: {}\n", NameOf(check.result), check.name, check.summary);
      if (!check.advice.empty()) fmt::print("{:8} {}\n", "", check.advice);
    }
    std::fflush(stdout);
  };
  ASSIGN_OR_RETURN(const std::vector<HostCheck> checks, CheckHost(common, options));
  common.notify(fmt::format("wrote {}; attach it to a bug report", options.output));
  const auto failed = std::ranges::count(checks, HostCheck::Result::kFailed, &HostCheck::result);
  return failed == 0 ? absl::OkStatus() : NotFound("{} of {} checks failed", failed, checks.size());
}

}  // namespace

void AddDoctorCommand(CommandTable& table) {
  auto [command, options] =
      table.Add("doctor", "Check this host step by step, and write a file for a bug report",
                "tuner doctor --study ascend-c", DoctorCommand);
  command.add_option("--device", options.device_kind, "The kind of device (default: npu)")
      ->transform(CLI::IsMember({"npu", "gpu"}, CLI::ignore_case));
  command
      .add_option("--output", options.output,
                  "The file for a bug report (default: tuner-doctor.txt)")
      ->type_name("FILE");
  command
      .add_flag("--no-studies", options.no_studies,
                "Skip the ready studies; the other checks take only seconds")
      ->excludes(AddRepeatable(command, "--study", options.studies, "NAME",
                               "Try this ready study, and not all of them"));
  command.add_option("--devices", options.runners.local.devices, "Try the studies on this device")
      ->type_name("ID");
  command.add_flag("--allow-busy", options.runners.local.allow_busy,
                   "Use a device that other processes use");
}

}  // namespace tuner
