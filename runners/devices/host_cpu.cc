#include "runners/devices/host_cpu.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <map>

#include "common/files/files.h"
#include "common/process/output.h"
#include "common/text/text.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

// Where the system does not say: sizes that any current processor has at least.
constexpr int64_t kLeastL1dBytes = 32 << 10;
constexpr int64_t kLeastL2Bytes = 256 << 10;

std::string ModelName(const std::string& arch) {
  std::map<std::string, std::string> fields;
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::pair<absl::string_view, absl::string_view> field =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    fields[std::string(absl::StripAsciiWhitespace(field.first))] =
        OneLine(std::string(field.second));
  }
  // Arm processors have numbers, and a name only on some kernels.
  if (fields.contains("CPU part")) {
    return fmt::format("{} {} {}", arch, fields["CPU implementer"], fields["CPU part"]);
  }
  return fields["model name"].empty() ? arch : fields["model name"];
}

int64_t DataCacheBytes(int level, int64_t otherwise) {
  for (int index = 0;; ++index) {
    const fs::path cache = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}", index);
    int its_level = 0;
    std::string type;
    int64_t kibibytes = 0;
    if (!(std::ifstream(cache / "level") >> its_level)) return otherwise;
    std::ifstream(cache / "type") >> type;
    std::ifstream(cache / "size") >> kibibytes;
    if (its_level == level && type != "Instruction" && kibibytes > 0) return kibibytes << 10;
  }
}

struct VectorUnit {
  int64_t bytes;
  int64_t registers;
};

VectorUnit WidestVectorUnit() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return {64, 32};
  if (__builtin_cpu_supports("avx")) return {32, 16};
  return {16, 16};
#else
  return {16, 32};
#endif
}

}  // namespace

int64_t UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return sysconf(_SC_NPROCESSORS_ONLN);
}

v1::Device DescribeHostCpu() {
  utsname system{};
  uname(&system);
  const std::string arch = system.machine;
  const VectorUnit vector = WidestVectorUnit();
  v1::Device device;
  device.set_id("0");
  device.set_kind("cpu");
  device.set_model(ModelName(arch));
  *device.mutable_hardware() = ToWire({{"kind", device.kind()},
                                       {"arch", arch},
                                       {"cores", UsableCores()},
                                       {"l1d_bytes", DataCacheBytes(1, kLeastL1dBytes)},
                                       {"l2_bytes", DataCacheBytes(2, kLeastL2Bytes)},
                                       {"l3_bytes", DataCacheBytes(3, 0)},
                                       {"vector_bytes", vector.bytes},
                                       {"vector_registers", vector.registers}});
  return device;
}

}  // namespace tuner
