// The host's accelerators, as their drivers' tools list them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status/status.h"

namespace tuner {

inline constexpr std::chrono::seconds kDriverToolTimeout(20);

struct Chip {
  struct Process {
    int64_t pid = 0;
    std::string name;
    std::optional<int64_t> memory_mb;
  };

  std::string model;
  // The number by which programs ask for it, unless a *_VISIBLE_DEVICES variable renumbers it.
  std::string id;
  // The same in every container, and fit for a file's name: "npu-4-0", or a GPU's UUID.
  std::string place;
  // "OK", or what is wrong.
  std::string health;
  std::vector<Process> processes;

  // Of an NPU.
  int npu_id = 0;
  int chip_id = 0;
  std::optional<int> physical_id;
  int64_t memory_used_mb = 0;
  int64_t memory_total_mb = 0;
  // Of a GPU, such as "sm_90".
  std::string generation;
};

struct NpuTable {
  std::string version;
  // With the models as the table spells them, and ids that count its rows.
  std::vector<Chip> chips;
};

// Reads the output of `npu-smi info`. kInvalidArgument names the line.
absl::StatusOr<NpuTable> ParseNpuTable(std::string_view text);

// These run the tool on the PATH. kNotFound means that there is none.
// As ParseNpuTable gives them, which is enough to tell their health and their processes.
absl::StatusOr<std::vector<Chip>> GlanceAtNpus();
// With their SoC names and the runtime's ids.
absl::StatusOr<std::vector<Chip>> ListNpus();
// Followed by their MIG slices, if $CUDA_VISIBLE_DEVICES names any.
absl::StatusOr<std::vector<Chip>> ListGpus();

std::string PlaceOfGpu(std::string uuid);

}  // namespace tuner
