#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "common/process/capture.h"
#include "common/process/output.h"
#include "common/tables/csv_table.h"
#include "common/text/text.h"
#include "runners/devices/chips.h"

namespace tuner {
namespace {

constexpr const char* kNoDevicesEnding = "exit status 6";
constexpr const char* kGpuFields = "index,uuid,name,ecc.errors.uncorrected.volatile.total";

// The rows of the answer, with a cell for each of the fields in their order.
absl::StatusOr<std::vector<CsvTable::Row>> Query(const std::string& subject,
                                                 const std::string& fields) {
  ASSIGN_OR_RETURN(const std::string text,
                   CaptureOutput({"nvidia-smi", fmt::format("--query-{}={}", subject, fields),
                                  "--format=csv,nounits"},
                                 kDriverToolTimeout));
  if (text.empty()) return std::vector<CsvTable::Row>();
  ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Parse(text, "nvidia-smi"));
  if (std::ssize(table.columns()) != std::ranges::count(fields, ',') + 1) {
    return BadInput("nvidia-smi: unexpected answer: {}", OneLine(text));
  }
  return table.rows();
}

// A card without ECC says [N/A].
std::string HealthOf(const std::string& uncorrected_errors) {
  if (NumberIn(uncorrected_errors).value_or(0) > 0) {
    return uncorrected_errors + " uncorrected memory errors";
  }
  const bool has_failed = uncorrected_errors.find("Error") != std::string::npos ||
                          uncorrected_errors.find("GPU ") != std::string::npos;
  return has_failed ? OneLine(uncorrected_errors) : "OK";
}

// Adds each slice of a partitioned GPU, named as CUDA names it. It has its GPU's health.
absl::Status AddMigSlices(std::vector<Chip>& chips) {
  ASSIGN_OR_RETURN(const std::string listing,
                   CaptureOutput({"nvidia-smi", "-L"}, kDriverToolTimeout));
  std::optional<Chip> gpu;
  for (const absl::string_view piece : absl::StrSplit(listing, '\n')) {
    const std::string line(piece);
    std::string uuid;
    std::string size;
    if (RE2::PartialMatch(line, R"(^GPU \d+:.*\(UUID: (\S+)\))", &uuid)) {
      const auto found = std::ranges::find(chips, PlaceOfGpu(uuid), &Chip::place);
      gpu = found == chips.end() ? std::nullopt : std::optional(*found);
    } else if (gpu && RE2::PartialMatch(line, R"(^\s*MIG (\S+).*\(UUID: (\S+)\))", &size, &uuid)) {
      Chip& slice = chips.emplace_back(*gpu);
      slice.model += " MIG " + size;
      slice.id = uuid;
      slice.place = PlaceOfGpu(uuid);
    }
  }
  return absl::OkStatus();
}

}  // namespace

std::string PlaceOfGpu(std::string uuid) {
  std::ranges::replace(uuid, '/', '_');
  return uuid;
}

absl::StatusOr<std::vector<Chip>> ListGpus() {
  std::vector<Chip> chips;
  auto gpus = Query("gpu", std::string(kGpuFields) + ",compute_cap");
  // Older drivers, such as 470, lack that field.
  if (absl::StrContains(MessageOf(gpus.status()), "compute_cap")) gpus = Query("gpu", kGpuFields);
  if (absl::StrContains(MessageOf(gpus.status()), kNoDevicesEnding)) return chips;
  RETURN_IF_ERROR(gpus.status());
  for (const auto& [line, cells] : *gpus) {
    Chip& chip = chips.emplace_back(Chip{.model = OneLine(cells[2]),
                                         .id = OneLine(cells[0]),
                                         .place = PlaceOfGpu(cells[1]),
                                         .health = HealthOf(cells[3])});
    if (cells.size() > 4) chip.generation = "sm_" + absl::StrReplaceAll(cells[4], {{".", ""}});
  }
  if (chips.empty()) return chips;
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  if (visible != nullptr && absl::StrContains(visible, "MIG-")) {
    RETURN_IF_ERROR(AddMigSlices(chips));
  }
  ASSIGN_OR_RETURN(const auto processes,
                   Query("compute-apps", "gpu_uuid,pid,process_name,used_memory"));
  for (const auto& [line, cells] : processes) {
    const auto chip = std::ranges::find(chips, PlaceOfGpu(cells[0]), &Chip::place);
    if (chip == chips.end()) continue;
    chip->processes.push_back({.pid = static_cast<int64_t>(NumberIn(cells[1]).value_or(0)),
                               .name = OneLine(cells[2]),
                               .memory_mb = NumberIn(cells[3])});
  }
  return chips;
}

}  // namespace tuner
