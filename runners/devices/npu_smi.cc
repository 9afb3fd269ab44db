#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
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

size_t ColumnOf(const Cells& headings, const char* start) {
  const auto starts = [&](const std::string& one) {
    return absl::StartsWithIgnoreCase(one, start);
  };
  return std::ranges::find_if(headings, starts) - headings.begin();
}

// The cells that name a chip, which drivers split in different ways.
std::string TextBefore(const Cells& cells, size_t column) {
  return OneLine(absl::StrJoin(cells.begin(), cells.begin() + column, " "));
}

// Each chip has two lines, and a table of processes follows the chips.
class NpuTableReader {
 public:
  // False if the line is not understood.
  bool Read(const Cells& cells) {
    if (expects_second_line_) {
      expects_second_line_ = false;
      return ReadSecondLine(cells, table_.chips.back());
    }
    if (cells[0].empty() || !absl::ascii_isdigit(cells[0][0])) {
      ReadHeadings(cells);
      return true;
    }
    if (!process_headings_.empty()) return ReadProcess(cells);
    expects_second_line_ = true;
    table_.chips.push_back({.id = std::to_string(table_.chips.size())});
    return ReadFirstLine(cells, table_.chips.back());
  }

  absl::StatusOr<NpuTable> Finish() && {
    if (expects_second_line_) return BadInput("cut off: the last chip has no second line");
    return std::move(table_);
  }

 private:
  void ReadHeadings(const Cells& cells) {
    RE2::PartialMatch(cells[0], R"(Version:\s*(\S+))", &table_.version);
    if (ColumnOf(cells, "health") < cells.size()) health_ = ColumnOf(cells, "health");
    if (ColumnOf(cells, "process id") < cells.size()) process_headings_ = cells;
  }

  bool ReadFirstLine(const Cells& cells, Chip& chip) const {
    if (cells.size() < health_ + 2) return false;
    chip.health = cells[health_];
    return RE2::FullMatch(TextBefore(cells, health_), R"((\d+) (\S.*))", &chip.npu_id, &chip.model);
  }

  // A 950 has one chip on each NPU, and gives it no number.
  bool ReadSecondLine(const Cells& cells, Chip& chip) const {
    std::string id;
    std::string physical;
    if (cells.size() < health_ + 2 ||
        !RE2::FullMatch(TextBefore(cells, health_), R"((\d{0,6}) ?(\d{0,6}))", &id, &physical)) {
      return false;
    }
    if (!id.empty()) chip.chip_id = std::stoi(id);
    if (!physical.empty()) chip.physical_id = std::stoi(physical);
    chip.place = fmt::format("npu-{}-{}", chip.npu_id, chip.chip_id);
    RE2::PartialMatch(cells.back(), R"((\d+)\s*/\s*(\d+)$)", &chip.memory_used_mb,
                      &chip.memory_total_mb);
    return true;
  }

  bool ReadProcess(const Cells& cells) {
    const auto cell = [&](const char* heading) {
      const size_t column = ColumnOf(process_headings_, heading);
      return column < std::min(cells.size(), process_headings_.size()) ? cells[column] : "";
    };
    int npu_id = 0;
    std::string chip_id;
    Chip::Process process{.name = cell("process name")};
    if (!RE2::FullMatch(cell("process id"), R"((\d+))", &process.pid) ||
        !RE2::FullMatch(TextBefore(cells, ColumnOf(process_headings_, "process id")),
                        R"((\d+) ?(\d*))", &npu_id, &chip_id)) {
      return false;
    }
    if (int64_t mb = 0; RE2::FullMatch(cell("process memory"), R"((\d+))", &mb)) {
      process.memory_mb = mb;
    }
    for (Chip& chip : table_.chips) {
      if (chip.npu_id == npu_id && (chip_id.empty() || std::to_string(chip.chip_id) == chip_id)) {
        chip.processes.push_back(process);
      }
    }
    return true;
  }

  NpuTable table_;
  size_t health_ = 1;
  Cells process_headings_;
  bool expects_second_line_ = false;
};

std::string AskNpuSmi(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), {"npu-smi", "info"});
  return CaptureOutput(arguments, kDriverToolTimeout).value_or("");
}

// A chip that the map lacks keeps its place in the table as its id. A 950's map has no logic ids.
void SetRuntimeIds(std::vector<Chip>& chips) {
  const std::string map = AskNpuSmi({"-m"});
  if (!RE2::PartialMatch(map, R"((?i)NPU ID\s+Chip ID\s+Chip Logic ID)")) return;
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
  // One edition of the driver names the 910B1 so.
  if (absl::StrContains(name, "A2G3")) return "Ascend910B1";
  if (!name.starts_with("Ascend")) return "Ascend" + name;
  const std::string variant = field("NPU Name", "");
  return variant.empty() ? name : name + "_" + variant;
}

}  // namespace

absl::StatusOr<NpuTable> ParseNpuTable(std::string_view text) {
  NpuTableReader reader;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(std::string(WithoutBom(text)), '\n')) {
    ++number;
    const Cells cells = CellsOf(line);
    if (!cells.empty() && !reader.Read(cells)) {
      return BadInput("line {} is cut off, or not of `npu-smi info`", number);
    }
  }
  return std::move(reader).Finish();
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
