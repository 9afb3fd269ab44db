#include <absl/strings/str_join.h>

#include <algorithm>

#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr size_t kKernelsShown = 20;

Json ChipJson(const Chip& chip) {
  Json json;
  json["model"] = chip.model;
  json["health"] = chip.health;
  json["busy"] = !chip.processes.empty();
  json["npu_id"] = chip.npu_id;
  json["chip_id"] = chip.chip_id;
  json["physical_id"] = OrNull(chip.physical_id);
  json["memory_used_mb"] = chip.memory_used_mb;
  json["memory_total_mb"] = chip.memory_total_mb;
  json["processes"] = Json::array();
  for (const auto& [pid, name, memory_mb] : chip.processes) {
    json["processes"].push_back({{"pid", pid}, {"name", name}, {"memory_mb", OrNull(memory_mb)}});
  }
  return json;
}

void PrintNpuTable(const NpuTable& table, bool as_json) {
  Json json;
  json["format"] = "npu-smi";
  json["version"] = table.version;
  std::vector<Row> rows = {{"NPU", "chip", "model", "health", "memory", "used by"}};
  for (const Chip& chip : table.chips) {
    json["devices"].push_back(ChipJson(chip));
    std::string users;
    for (const Chip::Process& one : chip.processes)
      users += fmt::format("{} ({}) ", one.pid, one.name);
    rows.push_back({std::to_string(chip.npu_id), std::to_string(chip.chip_id), chip.model,
                    chip.health,
                    fmt::format("{} of {} MB", chip.memory_used_mb, chip.memory_total_mb), users});
  }
  as_json ? PrintJson(json) : PrintTable(rows);
}

Json CoreJson(const Inspection::Core& core) {
  Json json;
  json["name"] = core.name;
  json["tasks"] = core.tasks;
  json["work_us"] = core.work_us;
  json["wait_us"] = core.wait_us;
  json["schedule_wait_us"] = OrNull(core.schedule_wait_us);
  json["predecessor_wait_us"] =
      core.schedule_wait_us ? Json(core.wait_us - *core.schedule_wait_us) : Json();
  return json;
}

void PrintInspectJson(const Inspection& inspection) {
  Json json;
  json["format"] = inspection.format;
  json["duration_us"] = inspection.duration_us.ok() ? Json(*inspection.duration_us) : Json();
  json["reason"] = MessageOf(inspection.duration_us.status());
  json["kernel"] = absl::StrJoin(inspection.timed_kernels, " + ");
  json["samples_us"] = inspection.samples_us;
  json["device_ids"] = inspection.device_ids;
  json["metrics"] = inspection.metrics;
  for (const char* list : {"kernels", "cores", "longest_tasks"}) json[list] = Json::array();
  for (const Inspection::Kernel& kernel : inspection.kernels) {
    json["kernels"].push_back({{"name", kernel.name},
                               {"core_type", kernel.core_type},
                               {"launches", kernel.launches},
                               {"total_us", kernel.total_us},
                               {"first_us", OrNull(kernel.first_us)},
                               {"block_dim", OrNull(kernel.block_dim)}});
  }
  for (const Inspection::Core& core : inspection.cores) json["cores"].push_back(CoreJson(core));
  for (const auto& [name, core, duration_us] : inspection.longest_tasks) {
    json["longest_tasks"].push_back({{"name", name}, {"core", core}, {"duration_us", duration_us}});
  }
  PrintJson(json);
}

void PrintSection(const std::vector<Row>& rows) {
  if (rows.size() <= 1) return;
  fmt::print("\n");
  PrintTable(rows);
}

void PrintInspectText(const Inspection& inspection) {
  const size_t calls = inspection.samples_us.size();
  const size_t timed = inspection.timed_kernels.size();
  std::vector<Row> rows = {
      {"format", inspection.format},
      {"kernel", timed > 3 ? fmt::format("the sum of {}", timed)
                           : absl::StrJoin(inspection.timed_kernels, " + ")},
      {"device", absl::StrJoin(inspection.device_ids, ", ")},
      {"duration", inspection.duration_us.ok()
                       ? FormatTime(*inspection.duration_us) +
                             (calls > 1 ? fmt::format(", the median of {} calls", calls) : "")
                       : "none: " + MessageOf(inspection.duration_us.status())}};
  std::erase_if(rows, [](const Row& row) { return row[1].empty(); });
  PrintTable(rows);

  std::vector<Inspection::Kernel> kernels = inspection.kernels;
  std::ranges::stable_sort(kernels, std::greater(), &Inspection::Kernel::total_us);
  rows = {{"total", "launches", "core", "kernel"}};
  for (size_t i = 0; i < std::min(kernels.size(), kKernelsShown); ++i) {
    rows.push_back({FormatTime(kernels[i].total_us), std::to_string(kernels[i].launches),
                    kernels[i].core_type, kernels[i].name});
  }
  PrintSection(rows);
  if (kernels.size() > kKernelsShown)
    fmt::print("and {} more; --json lists all\n", kernels.size() - kKernelsShown);

  rows = {{"metric", "value"}};
  for (const auto& [name, value] : inspection.metrics)
    rows.push_back({name, fmt::format("{:.6g}", value)});
  PrintSection(rows);
  rows = {{"time", "core", "longest tasks"}};
  for (const auto& [name, core, time_us] : inspection.longest_tasks)
    rows.push_back({FormatTime(time_us), core, name});
  PrintSection(rows);
}

}  // namespace

absl::Status InspectCommand(const CommonArguments& common, const InspectOptions& arguments) {
  ASSIGN_OR_RETURN(const auto found, Inspect(arguments));
  if (const auto* table = std::get_if<NpuTable>(&found)) {
    PrintNpuTable(*table, common.json);
    return absl::OkStatus();
  }
  const auto& inspection = std::get<Inspection>(found);
  if (const std::string guess = GuessIn(inspection); !guess.empty()) common.notify(guess);
  (common.json ? PrintInspectJson : PrintInspectText)(inspection);
  // With nothing asked for, a list of the kernels is an answer too.
  const absl::Status& untimed = inspection.duration_us.status();
  return absl::IsFailedPrecondition(untimed) ? absl::OkStatus() : untimed;
}

}  // namespace tuner
