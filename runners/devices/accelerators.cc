#include "runners/devices/accelerators.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <cstdlib>

#include "common/process/output.h"
#include "common/text/text.h"
#include "runners/devices/hardware.h"

namespace tuner {
namespace {

// In the order in which the runtime numbers them. Like it, this stops at an entry that is no chip.
std::vector<Chip> Visible(const std::vector<Chip>& chips, const char* list) {
  std::vector<Chip> visible;
  for (const absl::string_view piece : absl::StrSplit(list, ',')) {
    const std::string entry(piece);
    const auto chip = std::ranges::find_if(chips, [&](const Chip& one) {
      const bool is_uuid = entry.starts_with("GPU-") || entry.starts_with("MIG-");
      return one.id == entry || (is_uuid && one.place.starts_with(PlaceOfGpu(entry)));
    });
    if (chip == chips.end()) break;
    visible.push_back(*chip);
    // Most drivers show a process only one MIG slice.
    if (entry.starts_with("MIG-")) break;
  }
  return visible;
}

// Ascend's runtime takes no other list. Ids have no leading zeros, so a longer one is larger.
bool AreAscending(const std::vector<Chip>& chips) {
  const auto rank = [](const Chip& chip) { return std::pair(chip.id.size(), chip.id); };
  return std::ranges::adjacent_find(chips, std::greater_equal(), rank) == chips.end();
}

absl::Status AddKind(const std::string& kind, const absl::StatusOr<std::vector<Chip>>& listing,
                     const char* variable, Accelerators& accelerators) {
  if (absl::IsNotFound(listing.status())) return absl::OkStatus();
  const char* list = std::getenv(variable);
  std::vector<Chip> chips = listing.value_or(std::vector<Chip>());
  std::string failure = OneLine(MessageOf(listing.status()));
  if (list != nullptr && !chips.empty()) {
    chips = Visible(chips, list);
    if (chips.empty()) failure = fmt::format("{}='{}' hides them all", variable, OneLine(list));
    if (kind == "npu" && !AreAscending(chips)) {
      chips.clear();
      failure = fmt::format("the runtime refuses {}='{}': the ids must ascend, with no repeats",
                            variable, OneLine(list));
    }
  }
  if (!failure.empty()) {
    v1::Device& failed = accelerators.failures.emplace_back();
    failed.set_kind(kind);
    failed.set_unusable_reason(failure);
  }
  for (size_t index = 0; index < chips.size(); ++index) {
    ASSIGN_OR_RETURN(v1::Device description, DescribeChip(kind, chips[index]));
    description.set_id(list == nullptr ? chips[index].id : std::to_string(index));
    accelerators.found.push_back({std::move(description), chips[index]});
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Accelerators> FindAccelerators(const std::string& kind) {
  Accelerators accelerators;
  if (kind.empty() || kind == "npu") {
    RETURN_IF_ERROR(AddKind("npu", ListNpus(), "ASCEND_RT_VISIBLE_DEVICES", accelerators));
  }
  if (kind.empty() || kind == "gpu") {
    RETURN_IF_ERROR(AddKind("gpu", ListGpus(), "CUDA_VISIBLE_DEVICES", accelerators));
  }
  return accelerators;
}

void SetCondition(const absl::StatusOr<std::vector<Chip>>& listing, const std::string& place,
                  const Tolerance& tolerance, v1::Device& description) {
  if (!listing.ok()) return description.set_unusable_reason(OneLine(MessageOf(listing.status())));
  const auto chip = std::ranges::find(*listing, place, &Chip::place);
  if (chip == listing->end()) return description.set_unusable_reason("it is no longer listed");
  description.set_health(chip->health);
  description.set_busy(!chip->processes.empty());
  if (chip->health != "OK" && !tolerance.unhealthy) {
    description.set_unusable_reason(
        fmt::format("its health is '{}'; --allow-unhealthy uses it anyway", chip->health));
  } else if (description.busy() && !tolerance.busy) {
    description.set_unusable_reason(
        fmt::format("process {} ({}) uses it; --allow-busy uses it anyway",
                    chip->processes.front().pid, chip->processes.front().name));
  }
}

}  // namespace tuner
