// backup, restore and merge: all three copy records, which are harmless to add twice.
#include <cerrno>

#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/json.h"

namespace tuner {
namespace {

absl::StatusOr<uint64_t> CountTrials(const StoreClient& store) {
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store.ListStudies());
  uint64_t trials = 0;
  for (const v1::StudySummary& study : studies) trials += study.trials();
  return trials;
}

absl::StatusOr<uint64_t> Copy(const StoreClient& from, const StoreClient& to) {
  ASSIGN_OR_RETURN(const uint64_t before, CountTrials(to));
  RETURN_IF_ERROR(from.CopyTo(to));
  ASSIGN_OR_RETURN(const uint64_t after, CountTrials(to));
  return after - before;
}

void PrintAdded(uint64_t trials, const std::string& place, bool as_json) {
  if (as_json) return PrintJson({{"trials_added", trials}});
  fmt::print("{} trials added to {}\n", trials, place);
}

absl::Status CopyIn(const CommonArguments& common, const std::string& place, bool needs_empty) {
  ASSIGN_OR_RETURN(const auto source, OpenStore(common, Access::kRead, place));
  ASSIGN_OR_RETURN(const auto target, OpenStore(common, Access::kWrite));
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, target->ListStudies());
  if (needs_empty && !studies.empty()) {
    return BadInput("{} is not empty; restore into a new database, or add to this one with `merge`",
                    common.database);
  }
  ASSIGN_OR_RETURN(const uint64_t added, Copy(*source, *target));
  PrintAdded(added, common.database, common.json);
  return absl::OkStatus();
}

}  // namespace

absl::Status BackupCommand(const CommonArguments& common, const CopyArguments& arguments) {
  ASSIGN_OR_RETURN(const auto source, OpenStore(common, Access::kRead));
  // Refuses a folder that is someone else's.
  const absl::Status existing = InspectFolder(arguments.place).status();
  if (!absl::IsNotFound(existing)) RETURN_IF_ERROR(existing);
  // A first backup gets its name only once it is whole. A later one only ever adds.
  const fs::path place = (fs::path(arguments.place) / "").parent_path();
  const fs::path folder = existing.ok() ? place : fs::path(place.native() + ".partial");
  ASSIGN_OR_RETURN(auto target, StoreClient::Open(folder, Access::kWrite));
  ASSIGN_OR_RETURN(const uint64_t added, Copy(*source, *target));
  target.reset();
  if (rename(folder.c_str(), place.c_str()) != 0) return SystemError(errno, place.native());
  PrintAdded(added, place, common.json);
  return absl::OkStatus();
}

absl::Status RestoreCommand(const CommonArguments& common, const CopyArguments& arguments) {
  return CopyIn(common, arguments.place, /*needs_empty=*/true);
}

absl::Status MergeCommand(const CommonArguments& common, const CopyArguments& arguments) {
  return CopyIn(common, arguments.place, /*needs_empty=*/false);
}

}  // namespace tuner
