#include "tuner/workflows/records.h"

namespace tuner {
namespace {

absl::Status WriteProfile(const StoreClient& store, const v1::Trial& trial,
                          const fs::path& output) {
  for (const v1::FileEntry& file : trial.profile_files()) {
    // A runner named it.
    const std::string path = trial.id() + "/" + file.path();
    if (!file.has_hash() || !IsPlainRelativePath(path)) continue;
    ASSIGN_OR_RETURN(const std::string content, store.GetBlob(file.hash()));
    RETURN_IF_ERROR(MakeFolders((output / path).parent_path()));
    RETURN_IF_ERROR(WriteFileAtomically(output / path, content));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<v1::Trial>> WriteProfiles(const Context& context,
                                                     const ProfilesOptions& options) {
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kRead, options.study));
  v1::ListTrialsRequest request;
  request.set_study(options.study);
  std::vector<v1::Trial> trials;
  RETURN_IF_ERROR(store->ForEachTrial(request, [&](const v1::Trial& trial) {
    if (!trial.profile_files().empty() && trial.id().starts_with(options.trial)) {
      trials.push_back(trial);
    }
  }));
  if (trials.empty()) {
    return NotFound(
        "no profiler files are stored: they are what `measure` leaves in $TUNER_OUTPUT");
  }
  // The tag keeps the folder out of a study's source, where it would change the revision.
  if (std::error_code ignored; !fs::exists(options.output, ignored)) {
    RETURN_IF_ERROR(MakeFolders(options.output));
    RETURN_IF_ERROR(WriteFileAtomically(fs::path(options.output) / "CACHEDIR.TAG",
                                        "Signature: 8a477f597d28d172789f06886806bc55\n"));
  }
  for (const v1::Trial& trial : trials)
    RETURN_IF_ERROR(WriteProfile(*store, trial, options.output));
  return trials;
}

}  // namespace tuner
