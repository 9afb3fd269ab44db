// backup, restore, merge, repair, delete and prune.
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr double kBytesPerMiB = 1 << 20;

absl::Status PrintAdded(const absl::StatusOr<uint64_t>& trials, const std::string& place,
                        bool as_json) {
  RETURN_IF_ERROR(trials.status());
  as_json ? PrintJson({{"trials_added", *trials}})
          : fmt::print("{} trials added to {}\n", *trials, place);
  return absl::OkStatus();
}

void PrintRemoval(const v1::Removal& removal, const std::string& what, bool dry_run, bool as_json) {
  if (as_json) {
    return PrintJson({{"dry_run", dry_run},
                      {"searches", removal.searches()},
                      {"trials", removal.trials()},
                      {"releases", removal.releases()},
                      {"logs", removal.logs()},
                      {"files", removal.files()},
                      {"bytes", removal.bytes()}});
  }
  fmt::print("{} {} and {}: {:.1f} MiB before compression\n", dry_run ? "would remove" : "removed",
             what, Counted(removal.files(), "stored file"),
             static_cast<double>(removal.bytes()) / kBytesPerMiB);
}

}  // namespace

absl::Status BackupCommand(const CommonArguments& common, const std::string& arguments) {
  return PrintAdded(Backup(common, arguments), arguments, common.json);
}

absl::Status RestoreCommand(const CommonArguments& common, const std::string& arguments) {
  return PrintAdded(Restore(common, arguments), common.database, common.json);
}

absl::Status MergeCommand(const CommonArguments& common, const std::string& arguments) {
  return PrintAdded(Merge(common, arguments), common.database, common.json);
}

absl::Status RepairCommand(const CommonArguments& common, const std::string& arguments) {
  ASSIGN_OR_RETURN(const Salvage salvage, Repair(common, arguments));
  if (common.json) {
    PrintJson({{"trials_saved", salvage.trials},
               {"trials_lost", salvage.trials_lost},
               {"damaged_files", salvage.damaged_files}});
    return absl::OkStatus();
  }
  fmt::print("{} saved in {}\n", Counted(salvage.trials, "trial"), arguments);
  if (salvage.trials_lost > 0) fmt::print("at least {} lost\n", salvage.trials_lost);
  if (!salvage.damaged_files.empty()) {
    fmt::print("not wholly readable: {}\n", Listed(salvage.damaged_files));
  }
  return absl::OkStatus();
}

absl::Status DeleteCommand(const CommonArguments& common, const DeleteOptions& arguments) {
  ASSIGN_OR_RETURN(const v1::Removal removal, Delete(common, arguments));
  PrintRemoval(
      removal,
      fmt::format("the study '{}' with {}{}, {}", arguments.study,
                  removal.releases() > 0 ? Counted(removal.releases(), "release") + ", " : "",
                  Counted(removal.searches(), "search"), Counted(removal.trials(), "trial")),
      arguments.dry_run, common.json);
  return absl::OkStatus();
}

absl::Status PruneCommand(const CommonArguments& common, const PruneOptions& arguments) {
  ASSIGN_OR_RETURN(const v1::Removal removal, Prune(common, arguments));
  PrintRemoval(removal, Counted(removal.logs(), "log"), arguments.dry_run, common.json);
  return absl::OkStatus();
}

}  // namespace tuner
