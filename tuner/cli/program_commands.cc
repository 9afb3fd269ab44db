// `tuner record`, `tune` and `run`. The program's own output comes first, and its status is ours.
#include <absl/strings/str_join.h>

#include <cstdlib>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/cli/flags.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/workflows/programs.h"

namespace tuner {
namespace {

Json KernelJson(const RecordedKernel& kernel, const std::string& output) {
  Json json = {{"name", kernel.name},
               {"share", kernel.share},
               {"calls", kernel.calls},
               {"study", kernel.files.empty() ? Json() : Json(fs::path(output) / kernel.study)},
               {"tuned", kernel.tuned},
               {"left", Json::object()},
               {"skipped", kernel.skipped.empty() ? Json() : Json(kernel.skipped)}};
  for (const LeftConstant& one : kernel.left) json["left"][one.name] = one.reason;
  return json;
}

void PrintKernel(const RecordedKernel& kernel, std::vector<Row> rows) {
  fmt::print("{}: {:.0f}% of the kernels' time, in {} launches\n", Printable(kernel.name),
             100 * kernel.share, kernel.calls);
  for (const LeftConstant& one : kernel.left)
    rows.push_back({"left", one.name + ": " + one.reason});
  if (!kernel.skipped.empty()) rows.push_back({"skipped", kernel.skipped});
  PrintTable(rows, "  ");
}

absl::Status EndAsTheProgram(int exit_status, bool has_kernels) {
  if (!has_kernels) PrintNotice("the program launched no Triton kernel");
  if (exit_status == 0) return absl::OkStatus();
  PrintNotice(
      fmt::format("the program ended with status {}; what it launched is kept", exit_status));
  std::exit(exit_status);
}

absl::Status RecordCommand(const CommonArguments& common, const RecordOptions& options) {
  ASSIGN_OR_RETURN(const RecordSummary summary, Record(common, options));
  Json kernels = Json::array();
  for (const RecordedKernel& kernel : summary.kernels) {
    kernels.push_back(KernelJson(kernel, options.output));
    std::vector<Row> rows = {{"study", fs::path(options.output) / kernel.study},
                             {"tunes", absl::StrJoin(kernel.tuned, ", ")}};
    if (!common.json) PrintKernel(kernel, kernel.skipped.empty() ? rows : std::vector<Row>());
  }
  if (common.json) PrintJson({{"kernels", kernels}});
  return EndAsTheProgram(summary.exit_status, !kernels.empty());
}

absl::Status TuneCommand(const CommonArguments& common, const TuneOptions& options) {
  ASSIGN_OR_RETURN(const TuneSummary summary, Tune(common, options));
  Json kernels = Json::array();
  for (const auto& [recorded, cases] : summary.kernels) {
    Json& json = kernels.emplace_back(KernelJson(recorded, options.output));
    json["cases"] = Json::array();
    std::vector<Row> rows;
    for (const auto& [launch, config, before_us, after_us] : cases) {
      json["cases"].push_back({{"case", launch.label},
                               {"calls", launch.calls},
                               {"before_us", before_us},
                               {"after_us", after_us},
                               {"config", config.empty() ? Json() : ToJson(config)}});
      const std::string result = config.empty()
                                     ? ", and nothing is clearly faster"
                                     : fmt::format(" -> {} ({:.2f}x) with {}", FormatTime(after_us),
                                                   before_us / after_us, FormatPairs(config));
      rows.push_back({"case", launch.label});
      rows.push_back({"", FormatTime(before_us) + result});
    }
    if (!common.json) PrintKernel(recorded, rows);
  }
  if (common.json) {
    PrintJson(
        {{"kernels", kernels}, {"table", summary.table.empty() ? Json() : Json(summary.table)}});
  } else if (!summary.table.empty()) {
    fmt::print("wrote {0}; use it with: tuner run --table {0} -- COMMAND\n", summary.table);
  }
  RETURN_IF_ERROR(summary.ending);
  return EndAsTheProgram(summary.exit_status, !kernels.empty());
}

absl::Status RunTunedCommand(const CommonArguments& /*common*/, const RunOptions& options) {
  return RunTuned(options);
}

void AddProgram(CLI::App& command, std::vector<std::string>& words) {
  command.add_option("COMMAND", words, "The program and its arguments, after --")->required();
}

void AddRecording(CLI::App& command, RecordOptions& options) {
  options.output = "tuned";
  command.add_option("--output", options.output, "The folder for the studies (default: tuned)")
      ->type_name("DIR");
  command
      .add_option("--max-gib", options.max_gib,
                  "Save at most this many GiB of tensors (default: 2)")
      ->check(Number(0, 1e6));
  AddProgram(command, options.command);
}

}  // namespace

void AddProgramCommands(CommandTable& table) {
  auto [record, recording] =
      table.Add("record", "Run a Python program, and write a study for each of its Triton kernels",
                "tuner record --output tuned -- python3 serve.py", RecordCommand);
  AddRecording(record, recording);
  auto [tune, tuning] = table.Add("tune", "Record a Python program, tune it, and write a table",
                                  "tuner tune --output tuned -- python3 serve.py", TuneCommand);
  AddRecording(tune, tuning);
  tune.add_option("--seconds", tuning.seconds, "The time for all searches together (default: 40)")
      ->check(Number(1));
  AddRunners(tune, tuning.runners);
  auto [run, running] =
      table.Add("run", "Run a Python program with the values of a table",
                "tuner run --table tuned/table.json -- python3 serve.py", RunTunedCommand);
  run.add_option("--table", running.table, "The table that `tuner tune` wrote")
      ->type_name("FILE")
      ->required();
  AddProgram(run, running.command);
}

}  // namespace tuner
