#include "runners/devices/hardware.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <cstdlib>

#include "common/files/files.h"
#include "common/files/install_folders.h"
#include "common/process/output.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;
// Newer releases first.
constexpr const char* kUsualCannFolders[] = {"/usr/local/Ascend/cann",
                                             "/usr/local/Ascend/ascend-toolkit/latest"};

// CANN's key for each of our names.
constexpr std::pair<const char*, const char*> kPlatformKeys[] = {
    {"cube_cores", "cube_core_cnt"},
    {"vector_cores", "vector_core_cnt"},
    {"l1_bytes", "l1_size"},
    {"l0a_bytes", "l0_a_size"},
    {"l0b_bytes", "l0_b_size"},
    {"l0c_bytes", "l0_c_size"},
    {"ub_bytes", "ub_size"},
    {"l2_bytes", "l2_size"},
    {"mhz", "cube_freq"}};

struct CatalogueLine {
  std::string glob;
  Values values;
};

absl::StatusOr<std::vector<CatalogueLine>> ReadCatalogue(const std::string& kind) {
  const fs::path path = FindInstallFolders().share / "resources/hardware" / (kind + ".txt");
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxFileBytes));
  std::vector<CatalogueLine> lines;
  int number = 0;
  for (absl::string_view written : absl::StrSplit(std::string(WithoutBom(text)), '\n')) {
    const std::string place = fmt::format("{}:{}", path.native(), ++number);
    written = absl::StripAsciiWhitespace(written);
    if (written.empty() || written[0] == '#') continue;
    const absl::StatusOr<Values> pairs = ParsePairs(std::string(written));
    RETURN_IF_ERROR(WithContext(pairs.status(), place));
    if (pairs->Find("model") == nullptr) return BadInput("{}: the line has no model", place);
    CatalogueLine& line = lines.emplace_back(CatalogueLine{ToText(*pairs->Find("model"))});
    for (const auto& [name, value] : *pairs) {
      if (name != "model") line.values.Set(name, value);
    }
  }
  return lines;
}

// Empty if CANN is not here, or does not know the SoC.
std::string ReadPlatformFile(const std::string& soc) {
  const char* home = std::getenv("ASCEND_HOME_PATH");
  for (const char* usual : kUsualCannFolders) {
    const fs::path cann = home == nullptr ? usual : home;
    for (const char* part : {"aarch64-linux", "x86_64-linux", "compiler", "runtime", "."}) {
      auto text = ReadFile(cann / part / "data/platform_config" / (soc + ".ini"), kMaxFileBytes);
      if (text.ok()) return *std::move(text);
    }
  }
  return "";
}

}  // namespace

absl::StatusOr<v1::Device> DescribeChip(const std::string& kind, const Chip& chip) {
  ASSIGN_OR_RETURN(const std::vector<CatalogueLine> catalogue, ReadCatalogue(kind));
  Values hardware = {{"kind", kind}};
  for (const auto& [glob, values] : catalogue) {
    const auto matches = [&pattern = glob](const std::string& name) {
      return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    // A MIG slice has only a part of its model's multiprocessors and cache.
    const bool is_slice = absl::StrContains(chip.model, " MIG ");
    if ((!is_slice && matches(chip.model)) || matches(chip.generation)) hardware.SetAll(values);
  }
  if (kind == "npu") {
    hardware.Set("soc", chip.model);
    const std::string platform = ReadPlatformFile(chip.model);
    for (const auto& [name, key] : kPlatformKeys) {
      const RE2 line(fmt::format(R"((?m)^[ \t]*{}[ \t]*=[ \t]*(\d+)\s*$)", key));
      if (int64_t value = 0; RE2::PartialMatch(platform, line, &value)) hardware.Set(name, value);
    }
  }
  v1::Device device;
  device.set_kind(kind);
  device.set_model(chip.model);
  *device.mutable_hardware() = ToWire(hardware);
  return device;
}

absl::StatusOr<v1::Device> DescribeModel(const std::string& model) {
  std::vector<std::string> known;
  for (const auto& [kind, brand] : {std::pair("npu", "Ascend"), std::pair("gpu", "NVIDIA ")}) {
    ASSIGN_OR_RETURN(const std::vector<CatalogueLine> catalogue, ReadCatalogue(kind));
    for (const auto& [glob, values] : catalogue) {
      if (glob.find_first_of("*?[") != std::string::npos || glob.starts_with("sm_")) continue;
      if (absl::EqualsIgnoreCase(glob, model) || absl::EqualsIgnoreCase(glob, brand + model)) {
        return DescribeChip(kind, {.model = glob});
      }
      known.push_back(glob);
    }
  }
  if (!ReadPlatformFile(model).empty()) return DescribeChip("npu", {.model = model});
  return BadInput("no description of the device '{}'; there are {}", OneLine(model),
                  absl::StrJoin(known, ", "));
}

}  // namespace tuner
