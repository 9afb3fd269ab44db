#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/process/capture.h"
#include "common/process/output.h"
#include "common/tables/csv_table.h"
#include "common/text/text.h"
#include "runners/devices/chips.h"

namespace tuner {
namespace {

constexpr const char* kNoDevicesEnding = "exit status 6";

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

}  // namespace

absl::StatusOr<std::vector<Chip>> ListGpus() {
  std::vector<Chip> chips;
  const auto gpus =
      Query("gpu", "index,uuid,name,compute_cap,ecc.errors.uncorrected.volatile.total");
  if (MessageOf(gpus.status()).ends_with(kNoDevicesEnding)) return chips;
  RETURN_IF_ERROR(gpus.status());
  for (const auto& [line, cells] : *gpus) {
    chips.push_back({.model = OneLine(cells[2]),
                     .id = OneLine(cells[0]),
                     .place = absl::StrReplaceAll(cells[1], {{"/", ""}}),
                     .health = HealthOf(cells[4]),
                     .generation = "sm_" + absl::StrReplaceAll(cells[3], {{".", ""}})});
  }
  if (chips.empty()) return chips;
  ASSIGN_OR_RETURN(const auto processes,
                   Query("compute-apps", "gpu_uuid,pid,process_name,used_memory"));
  for (const auto& [line, cells] : processes) {
    const auto chip = std::ranges::find(chips, cells[0], &Chip::place);
    if (chip == chips.end()) continue;
    chip->processes.push_back({.pid = static_cast<int64_t>(NumberIn(cells[1]).value_or(0)),
                               .name = OneLine(cells[2]),
                               .memory_mb = NumberIn(cells[3])});
  }
  return chips;
}

}  // namespace tuner
