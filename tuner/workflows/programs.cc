#include "tuner/workflows/programs.h"

#include <sys/stat.h>

#include <chrono>

#include "common/files/install_folders.h"
#include "common/process/foreground.h"
#include "tuner/scan/python_scan.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

constexpr const char* kRecordingFolder = ".recording";
constexpr const char* kTableName = "table.json";
constexpr int kTableFormat = 1;
// Starting and confirming take about so long, so a shorter search would try nothing.
constexpr double kLeastSearchSeconds = 6;
constexpr double kLeastShareWorthTuning = 0.01;
// In the program a kernel meets other caches than in a trial, so a smaller gain could be a loss.
constexpr double kLeastGainForTable = 1.03;

// Makes each Python process of the program load our hook.
Environment WithHook(Environment variables) {
  const char* inherited = std::getenv("PYTHONPATH");
  std::string& path = variables["PYTHONPATH"] =
      FindInstallFolders().share / "harness/tuner/program/site";
  if (inherited != nullptr && *inherited != '\0') path += fmt::format(":{}", inherited);
  return variables;
}

absl::Status WriteStudy(const fs::path& folder, const RecordedKernel& kernel) {
  RETURN_IF_ERROR(MakeFolders(folder));
  for (const auto& [path, content] : kernel.files) {
    RETURN_IF_ERROR(WriteFileAtomically(folder / path, content));
  }
  return absl::OkStatus();
}

// Sets the kernel's cases, or why it is skipped. Only an interrupt is an error.
absl::Status SearchKernel(const Context& context, const SearchRequest& request,
                          TunedKernel& kernel) {
  const absl::StatusOr<SearchReport> report = Search(context, request);
  if (!report.ok()) {
    const std::string message = MessageOf(report.status());
    kernel.recorded.skipped =
        message.find("wrong_result: ") != std::string::npos
            ? "its results differ from run to run, or hold NaN"
            : "it cannot be replayed: " + message.substr(0, message.find('\n'));
    return absl::OkStatus();
  }
  for (const CaseSummary& one : report->summary.cases) {
    if (!one.answer || !one.answer->verdict || !one.answer->verdict->has_speedup()) continue;
    const v1::Verdict& verdict = *one.answer->verdict;
    const bool gains = verdict.speedup().ratio() >= kLeastGainForTable;
    kernel.cases.push_back({.recorded = kernel.recorded.cases.at(one.study_case.index),
                            .config = gains ? one.answer->configuration : Values(),
                            .before_us = verdict.baseline_time_us(),
                            .after_us = gains ? verdict.time_us() : verdict.baseline_time_us()});
  }
  const absl::Status& ending = report->summary.ending;
  if (kernel.cases.empty()) kernel.recorded.skipped = "its search confirmed no winner";
  return absl::IsCancelled(ending) ? ending : absl::OkStatus();
}

std::string TableOf(const std::vector<TunedKernel>& kernels) {
  Json table = {{"tuner_table", kTableFormat}, {"kernels", Json::array()}};
  for (const auto& [recorded, cases] : kernels) {
    Json entry = {{"name", recorded.name}};
    for (const TunedKernel::Case& one : cases) {
      if (one.config.empty()) continue;
      Json config = one.recorded.fixed;
      config.update(ToJson(one.config));
      entry.update(recorded.identity);
      entry["cases"].push_back({{"config", config},
                                {"before_us", one.before_us},
                                {"after_us", one.after_us},
                                {"signature", one.recorded.signature}});
    }
    if (entry.contains("cases")) table["kernels"].push_back(entry);
  }
  return table.dump(1) + "\n";
}

}  // namespace

absl::StatusOr<RecordSummary> Record(const Context& /*context*/, const RecordOptions& options) {
  const fs::path recording = fs::absolute(options.output) / kRecordingFolder;
  RETURN_IF_ERROR(MakeFolders(options.output));
  // If it stays, mkdir says so.
  std::error_code ignored;
  fs::remove_all(recording, ignored);
  if (mkdir(recording.c_str(), S_IRWXU) != 0) return SystemError(errno, recording.native());
  RETURN_IF_ERROR(WriteFileAtomically(recording / ".gitignore", "*\n"));
  const auto bytes = static_cast<int64_t>(options.max_gib * (1 << 30));
  RecordSummary summary;
  ASSIGN_OR_RETURN(summary.exit_status,
                   RunInForeground(options.command,
                                   WithHook({{"TUNER_RECORDING", recording},
                                             {"TUNER_RECORDING_BYTES", std::to_string(bytes)}})));
  ASSIGN_OR_RETURN(summary.kernels, DraftRecordedStudies(recording));
  for (const RecordedKernel& kernel : summary.kernels) {
    if (kernel.skipped.empty())
      RETURN_IF_ERROR(WriteStudy(fs::path(options.output) / kernel.study, kernel));
  }
  return summary;
}

absl::StatusOr<TuneSummary> Tune(const Context& context, const TuneOptions& options) {
  ASSIGN_OR_RETURN(const RecordSummary recorded, Record(context, options));
  TuneSummary summary{.exit_status = recorded.exit_status};
  double shares_left = 0;
  for (const RecordedKernel& kernel : recorded.kernels) {
    std::string& skipped = summary.kernels.emplace_back(TunedKernel{kernel}).recorded.skipped;
    if (skipped.empty() && kernel.share < kLeastShareWorthTuning)
      skipped = "it takes under 1% of the time";
    if (skipped.empty()) shares_left += kernel.share;
  }
  if (summary.exit_status != 0) return summary;

  const auto start = std::chrono::steady_clock::now();
  for (TunedKernel& kernel : summary.kernels) {
    RecordedKernel& facts = kernel.recorded;
    if (!facts.skipped.empty()) continue;
    const double left =
        options.seconds -
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    const double own =
        std::max(left * facts.share / shares_left, std::min(left, kLeastSearchSeconds));
    shares_left = std::max(shares_left - facts.share, kLeastShareWorthTuning);
    if (!summary.ending.ok() || left < std::min(options.seconds, kLeastSearchSeconds) / 2) {
      facts.skipped = summary.ending.ok() ? "no time was left; see --seconds" : "interrupted";
      continue;
    }
    context.notify(fmt::format("tuning {} for up to {:.0f} s", facts.name, own));
    summary.ending = SearchKernel(context,
                                  {.file = fs::path(options.output) / facts.study,
                                   .seconds = own,
                                   .runners = options.runners},
                                  kernel);
  }
  summary.table = fs::path(options.output) / kTableName;
  RETURN_IF_ERROR(WriteFileAtomically(summary.table, TableOf(summary.kernels)));
  return summary;
}

absl::Status RunTuned(const RunOptions& options) {
  ASSIGN_OR_RETURN(const nlohmann::json reply, ScanPython({"table", options.table}));
  if (reply.contains("error")) return BadInput("{}", reply["error"].get<std::string>());
  return BecomeProgram(options.command, WithHook({{"TUNER_TABLE", fs::absolute(options.table)}}));
}

}  // namespace tuner
