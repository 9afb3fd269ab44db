#include "common/text/text.h"
#include "tuner/workflows/tuning.h"

namespace tuner {
namespace {

constexpr size_t kMaxNpuTableBytes = 1 << 20;

bool IsNpuTable(const std::string& text) {
  return text.find("| NPU ") != std::string::npos || text.find("| npu-smi") != std::string::npos;
}

}  // namespace

v1::Reader ReaderOptions::ToReader() const {
  v1::Reader reader;
  reader.set_format(ValidUtf8(format));
  for (const std::string& kernel : kernels) reader.add_kernels(ValidUtf8(kernel));
  if (active_steps) reader.set_active_steps(*active_steps);
  reader.set_skip_calls(skip_calls);
  return reader;
}

absl::StatusOr<std::variant<Inspection, NpuTable>> Inspect(const InspectOptions& options) {
  std::error_code ignored;
  const std::string text = fs::is_regular_file(options.path, ignored)
                               ? ReadFile(options.path, kMaxNpuTableBytes).value_or("")
                               : "";
  if (!IsNpuTable(text)) return InspectProfile(options.path, options.reader.ToReader());
  const absl::StatusOr<NpuTable> table = ParseNpuTable(text);
  RETURN_IF_ERROR(WithContext(table.status(), options.path));
  if (table->chips.empty()) return NotFound("{}: lists no chip", options.path);
  return *table;
}

}  // namespace tuner
