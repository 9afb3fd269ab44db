#include <cerrno>
#include "tuner/source/scratch_folder.h"
#include "tuner/workflows/records.h"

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

absl::StatusOr<uint64_t> CopyIn(const Context& context, const std::string& place,
                                bool needs_empty) {
  ASSIGN_OR_RETURN(const auto source, OpenStore(context, Access::kRead, place));
  ASSIGN_OR_RETURN(const auto target, OpenStore(context, Access::kWrite));
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, target->ListStudies());
  if (needs_empty && !studies.empty()) {
    return BadInput("{} is not empty; restore into a new database, or add to this one with `merge`",
                    context.database);
  }
  return Copy(*source, *target);
}

absl::StatusOr<uint64_t> CopyOut(const StoreClient& source, const std::string& other) {
  // Refuses a folder that is someone else's.
  const absl::Status existing = InspectFolder(other).status();
  if (!absl::IsNotFound(existing)) RETURN_IF_ERROR(existing);
  // A first backup gets its name only once it is whole. A later one only ever adds.
  const fs::path place = (fs::path(other) / "").parent_path();
  const fs::path folder = existing.ok() ? place : fs::path(place.native() + ".partial");
  ASSIGN_OR_RETURN(auto target, StoreClient::Open(folder, Access::kWrite));
  ASSIGN_OR_RETURN(const uint64_t added, Copy(source, *target));
  target.reset();
  if (rename(folder.c_str(), place.c_str()) != 0) return SystemError(errno, place.native());
  return added;
}

}  // namespace

absl::StatusOr<uint64_t> Backup(const Context& context, const std::string& other) {
  ASSIGN_OR_RETURN(const auto source, OpenStore(context, Access::kRead));
  return CopyOut(*source, other);
}

absl::StatusOr<Salvage> Repair(const Context& context, const std::string& other) {
  if (NamesServer(context.database)) {
    return BadInput("repair reads a database's folder; run it on the host of {}", context.database);
  }
  if (std::error_code ignored; fs::equivalent(context.database, other, ignored)) {
    return BadInput("repair leaves {} as it is; name a new folder for what it saves", other);
  }
  const ScratchFolder scratch;
  ASSIGN_OR_RETURN(const auto salvaged, SalvagedStore::Open(context.database, scratch.path()));
  RETURN_IF_ERROR(CopyOut(*salvaged.records, other).status());
  return salvaged.summary;
}

absl::StatusOr<uint64_t> Restore(const Context& context, const std::string& other) {
  return CopyIn(context, other, /*needs_empty=*/true);
}

absl::StatusOr<uint64_t> Merge(const Context& context, const std::string& other) {
  return CopyIn(context, other, /*needs_empty=*/false);
}

}  // namespace tuner
