// An export as the fused-MoE configuration files of vLLM or SGLang.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "tuner/formats/export/table.h"

namespace tuner {

enum class Engine { kVllm, kSglang };

struct MoeFiles {
  // By their paths within the folder that the engine is pointed to. At least one.
  std::map<std::string, std::string> texts;
  size_t cases = 0;
  std::vector<std::string> notices;
};

// `given` is what --set adds to each row, or replaces in it.
absl::StatusOr<MoeFiles> WriteMoeFiles(const ExportTable& table, Engine engine,
                                       const Values& given);

}  // namespace tuner
