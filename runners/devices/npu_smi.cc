#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "common/files/files.h"
#include "common/process/capture.h"
#include "common/process/output.h"
#include "common/text/text.h"
#include "runners/devices/chips.h"

namespace tuner {
namespace {

using Cells = std::vector<std::string>;

// Widths change between drivers, so only the bars count.
Cells CellsOf(absl::string_view line) {
  line = absl::StripAsciiWhitespace(line);
  Cells cells;
  if (!absl::ConsumePrefix(&line, "|")) return cells;
  absl::ConsumeSuffix(&line, "|");
  for (const absl::string_view cell : absl::StrSplit(line, '|')) {
    cells.push_back(OneLine(std::string(absl::StripAsciiWhitespace(cell))));
  }
  return cells;
}

bool ReadFirstLine(const Cells& cells, Chip& chip) {
  if (cells.size() != 3) return false;
  chip.health = cells[1];
  return RE2::FullMatch(cells[0], R"((\d+)\s+(\S.*))", &chip.npu_id, &chip.model);
}

bool ReadSecondLine(const Cells& cells, Chip& chip) {
  std::string physical;
  if (cells.size() != 3 ||
      !RE2::FullMatch(cells[0], R"((\d+)\s*(\d{0,6}))", &chip.chip_id, &physical)) {
    return false;
  }
  if (!physical.empty()) chip.physical_id = std::stoi(physical);
  chip.place = fmt::format("npu-{}-{}", chip.npu_id, chip.chip_id);
  RE2::PartialMatch(cells[2], R"((\d+)\s*/\s*(\d+)$)", &chip.memory_used_mb, &chip.memory_total_mb);
  return true;
}

bool ReadProcess(const Cells& cells, std::vector<Chip>& chips) {
  int npu_id = 0;
  int chip_id = 0;
  Chip::Process process;
  if (cells.size() < 3 || !RE2::FullMatch(cells[0], R"((\d+)\s+(\d+))", &npu_id, &chip_id) ||
      !RE2::FullMatch(cells[1], R"((\d+))", &process.pid)) {
    return false;
  }
  process.name = cells[2];
  if (int64_t mb = 0; cells.size() > 3 && RE2::FullMatch(cells[3], R"((\d+))", &mb)) {
    process.memory_mb = mb;
  }
  for (Chip& chip : chips) {
    if (chip.npu_id == npu_id && chip.chip_id == chip_id) chip.processes.push_back(process);
  }
  return true;
}

std::string AskNpuSmi(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"npu-smi", "info"});
  return CaptureOutput(arguments, kDriverToolTimeout).value_or("");
}

// A chip that the map lacks keeps its place in the table as its id.
void SetRuntimeIds(std::vector<Chip>& chips) {
  const std::string map = AskNpuSmi({"-m"});
  for (Chip& chip : chips) {
    const RE2 row(fmt::format(R"((?m)^[ \t]*{}[ \t]+{}[ \t]+(\d+)\s)", chip.npu_id, chip.chip_id));
    RE2::PartialMatch(map, row, &chip.id);
  }
}

std::string SocNameOf(const Chip& chip) {
  const std::string board = AskNpuSmi(
      {"-t", "board", "-i", std::to_string(chip.npu_id), "-c", std::to_string(chip.chip_id)});
  const auto field = [&](const char* key, std::string otherwise) {
    RE2::PartialMatch(board, fmt::format(R"((?m)^\s*{}[ \t]*:[ \t]*([\w-]+))", key), &otherwise);
    return otherwise == "NA" ? "" : otherwise;
  };
  const std::string name = field("Chip Name", chip.model);
  if (!name.starts_with("Ascend")) return "Ascend" + name;
  const std::string variant = field("NPU Name", "");
  return variant.empty() ? name : name + "_" + variant;
}

}  // namespace

absl::StatusOr<NpuTable> ParseNpuTable(std::string_view text) {
  NpuTable table;
  enum { kFirstLine, kSecondLine, kProcess } expected = kFirstLine;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(std::string(WithoutBom(text)), '\n')) {
    ++number;
    const Cells cells = CellsOf(line);
    if (cells.empty()) continue;
    if (cells[0].empty() || !absl::ascii_isdigit(cells[0][0])) {
      RE2::PartialMatch(cells[0], R"(Version:\s*(\S+))", &table.version);
      const bool starts_processes =
          cells.size() > 1 && absl::StartsWithIgnoreCase(cells[1], "process");
      if (starts_processes && expected == kFirstLine) expected = kProcess;
      continue;
    }
    bool understood = false;
    if (expected == kProcess) {
      understood = ReadProcess(cells, table.chips);
    } else if (expected == kFirstLine) {
      table.chips.push_back({.id = std::to_string(table.chips.size())});
      understood = ReadFirstLine(cells, table.chips.back());
      expected = kSecondLine;
    } else {
      understood = ReadSecondLine(cells, table.chips.back());
      expected = kFirstLine;
    }
    if (!understood) return BadInput("line {} is cut off, or not of `npu-smi info`", number);
  }
  if (expected == kSecondLine) return BadInput("cut off: the last chip has no second line");
  return table;
}

absl::StatusOr<std::vector<Chip>> GlanceAtNpus() {
  ASSIGN_OR_RETURN(const std::string text, CaptureOutput({"npu-smi", "info"}, kDriverToolTimeout));
  absl::StatusOr<NpuTable> table = ParseNpuTable(text);
  RETURN_IF_ERROR(WithContext(table.status(), "npu-smi"));
  return std::move(table->chips);
}

absl::StatusOr<std::vector<Chip>> ListNpus() {
  ASSIGN_OR_RETURN(std::vector<Chip> chips, GlanceAtNpus());
  if (!chips.empty()) SetRuntimeIds(chips);
  // Each question takes a while, and chips that the table names alike are alike.
  std::map<std::string, std::string> soc_names;
  for (Chip& chip : chips) {
    if (!soc_names.contains(chip.model)) soc_names[chip.model] = SocNameOf(chip);
    chip.model = soc_names[chip.model];
  }
  return chips;
}

}  // namespace tuner
