#include "tuner/workflows/doctor.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>
#include <unistd.h>

#include "common/process/command.h"
#include "common/process/output.h"
#include "common/records/outcome.h"
#include "common/records/stamps.h"
#include "common/text/format.h"
#include "common/text/text.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

constexpr auto kProbeTimeout = std::chrono::minutes(3);
// Hiding a shorter value would blot out ordinary words and numbers.
constexpr size_t kShortestSecret = 6;

struct Probe {
  // Empty is both kinds.
  std::string_view device_kind;
  const char* name;
  // The last line of its output is the summary.
  const char* command;
  const char* advice;
  // No study can work without it.
  bool is_essential = false;
};

constexpr std::array kProbes = {
    Probe{"", "system", R"(. /etc/os-release; echo "$PRETTY_NAME, $(uname -rm), $(nproc) cores")",
          ""},
    Probe{"npu", "driver", "npu-smi info && npu-smi info -m && npu-smi info | grep -m1 npu-smi",
          "Install the driver, and put npu-smi on the PATH. Your user must be in the driver's "
          "group, usually HwHiAiUser. A container needs /dev/davinci* and the driver's folder.",
          true},
    Probe{"gpu", "driver", "nvidia-smi && nvidia-smi -L",
          "Install NVIDIA's driver, and put nvidia-smi on the PATH.", true},
    Probe{"npu", "CANN", R"(readlink -e "${ASCEND_HOME_PATH:?is not set}")",
          "Run `source /usr/local/Ascend/cann/set_env.sh`. In older releases that file is in "
          "/usr/local/Ascend/ascend-toolkit.",
          true},
    Probe{"npu", "compiler", "bisheng --version && bisheng --version | grep -m1 version",
          "bisheng comes with CANN's toolkit, and its set_env.sh puts it on the PATH. The runtime "
          "package alone does not have it."},
    Probe{"gpu", "compiler", "cc --version | head -1",
          "Triton builds its launchers with a C compiler. Install gcc and Python's headers."},
    Probe{"npu", "profiler", "command -v msprof || msprof",
          "msprof comes with CANN's toolkit, and its set_env.sh puts it on the PATH."},
    Probe{"npu", "PyTorch",
          R"(python3 -c 'import torch, torch_npu; torch.ones(8).npu().sum().item()
print("torch", torch.__version__, "with torch_npu", torch_npu.__version__)')",
          "Only Python kernels need it. Install the torch_npu that matches both your PyTorch and "
          "your CANN, into the python3 that is first on the PATH."},
    Probe{
        "gpu", "PyTorch",
        R"(python3 -c 'import torch; torch.ones(8).cuda().sum().item(); print("torch", torch.__version__)')",
        "Install PyTorch for CUDA into the python3 that is first on the PATH."},
};

std::string LastLine(std::string text) {
  absl::StripAsciiWhitespace(&text);
  text.erase(0, text.rfind('\n') + 1);
  RE2::Replace(&text, R"(^bash: line \d+: )", "");
  return OneLine(text);
}

HostCheck RunProbe(const Probe& probe) {
  CappedLog log;
  const absl::StatusOr<Ending> ending = RunCommand(
      {.arguments = {"bash", "--norc", "-c", fmt::format("exec 2>&1; {}", probe.command)},
       .environment = InheritedEnvironment(),
       .timeout = kProbeTimeout,
       .on_output = [&](Stream, std::string_view bytes) { log.Add(bytes); }});
  HostCheck check{.name = probe.name, .summary = LastLine(log.Text()), .output = log.Text()};
  if (ending.ok() && ending->Succeeded()) return check;
  check.result = HostCheck::Result::kFailed;
  check.advice = probe.advice;
  if (check.summary.empty())
    check.summary = ending.ok() ? Describe(*ending, kProbeTimeout) : MessageOf(ending.status());
  return check;
}

// Its baseline on its first case.
HostCheck TryStudy(const Context& context, const DoctorOptions& options, const std::string& name,
                   const Study& study) {
  HostCheck check{.name = "study " + name};
  CappedLog log;
  std::optional<v1::Outcome> outcome;
  TryOptions attempt{.file = study.file.path(), .runners = options.runners};
  if (study.cases.size() > 1) attempt.cases = {study.cases[0].Label()};
  attempt.on_event = [&](const v1::JobEvent& event) { log.Add(event.output()); };
  attempt.on_trial = [&](const v1::Trial& trial, const std::string& /*workspace*/) {
    outcome = trial.outcome();
    check.summary = outcome == v1::OUTCOME_OK ? "right, in " + FormatTime(trial.time_us())
                                              : NameOf(trial.outcome()) + ": " + trial.reason();
  };
  const absl::Status status = Try(context, attempt);
  check.output = log.Text();
  if (status.ok()) return check;
  check.result = HostCheck::Result::kFailed;
  check.output += MessageOf(status);
  if (!outcome) check.summary = MessageOf(status).substr(0, MessageOf(status).find('\n'));
  check.advice = fmt::format(
      "{} `tuner try {}` shows all of its output.",
      outcome.value_or(v1::OUTCOME_HOST_FAULT) == v1::OUTCOME_HOST_FAULT
          ? "This study needs something that the host lacks. The others do not depend on it."
          : "The host seems fine, so this may be a fault of tuner. Please report it, with the "
            "file.",
      name);
  return check;
}

// Commands may print anything, so what could be a secret is hidden by its value.
std::string WithoutSecrets(std::string text) {
  static const RE2 secret_name("(?i)token|secret|passw|credential|key|auth");
  static const RE2 login_in_url(R"((://)[^/\s@]+@)");
  std::vector<std::pair<std::string, std::string>> hidden;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string name(variable.substr(0, variable.find('=')));
    const std::string value(variable.substr(std::min(name.size() + 1, variable.size())));
    if (name == "HOME" && value.size() > 1) hidden.emplace_back(value + "/", "~/");
    if (value.size() >= kShortestSecret && RE2::PartialMatch(name, secret_name))
      hidden.emplace_back(value, "[hidden]");
  }
  absl::StrReplaceAll(hidden, &text);
  RE2::GlobalReplace(&text, login_in_url, R"(\1[hidden]@)");
  return text;
}

std::string ReportOn(const std::vector<HostCheck>& checks) {
  std::string text = fmt::format("tuner {}\n", Version());
  for (const HostCheck& one : checks) {
    text += fmt::format("{}: {}: {}\n", one.name, NameOf(one.result), one.summary);
  }
  for (const HostCheck& one : checks) {
    if (!one.output.empty()) text += fmt::format("\n== {}\n{}\n", one.name, one.output);
  }
  return WithoutSecrets(ValidUtf8(text));
}

}  // namespace

const char* NameOf(HostCheck::Result result) {
  return std::array{"ok", "failed", "skipped"}.at(static_cast<size_t>(result));
}

absl::StatusOr<std::vector<HostCheck>> CheckHost(const Context& context,
                                                 const DoctorOptions& options) {
  // Its trials are no results of the user's.
  Context scratch = context;
  scratch.database = fs::temp_directory_path() / ("tuner-doctor-" + NewId());
  const absl::Cleanup remove = [&] {
    std::error_code ignored;
    fs::remove_all(scratch.database, ignored);
  };
  std::vector<std::pair<std::string, std::unique_ptr<const Study>>> studies;
  std::vector<std::string> names = options.studies;
  for (const auto& [name, file] : ReadyStudies()) {
    if (options.studies.empty() && !options.no_studies) names.push_back(name);
  }
  for (const std::string& name : names) {
    ASSIGN_OR_RETURN(auto study, LoadStudy(scratch, name));
    if (!options.studies.empty() || study->settings.device_kind() == options.device_kind)
      studies.emplace_back(name, std::move(study));
  }

  std::vector<HostCheck> checks;
  const auto add = [&](HostCheck check) {
    options.on_check(checks.emplace_back(std::move(check)));
    return WriteFileAtomically(options.output, ReportOn(checks));
  };
  std::string lacking;
  for (const Probe& probe : kProbes) {
    if (!probe.device_kind.empty() && probe.device_kind != options.device_kind) continue;
    RETURN_IF_ERROR(add(RunProbe(probe)));
    const bool failed = checks.back().result == HostCheck::Result::kFailed;
    if (probe.is_essential && failed && lacking.empty()) lacking = probe.name;
  }
  for (const auto& [name, study] : studies) {
    RETURN_IF_ERROR(add(lacking.empty()
                            ? TryStudy(scratch, options, name, *study)
                            : HostCheck{.name = "study " + name,
                                        .result = HostCheck::Result::kSkipped,
                                        .summary = "first mend the check '" + lacking + "'"}));
  }
  return checks;
}

}  // namespace tuner
