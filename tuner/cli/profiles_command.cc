#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/answers/best.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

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

absl::Status ProfilesCommand(const CommonArguments& common, const ProfilesArguments& arguments) {
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  RETURN_IF_ERROR(RequireStudy(*store, arguments.study));
  v1::ListTrialsRequest request;
  request.set_study(arguments.study);
  std::vector<v1::Trial> trials;
  RETURN_IF_ERROR(store->ForEachTrial(request, [&](const v1::Trial& trial) {
    if (!trial.profile_files().empty() && trial.id().starts_with(arguments.trial)) {
      trials.push_back(trial);
    }
  }));
  if (trials.empty()) {
    return NotFound(
        "no profiler files are stored: they are what `measure` leaves in $TUNER_OUTPUT");
  }
  // The tag keeps the folder out of a study's source, where it would change the revision.
  if (std::error_code ignored; !fs::exists(arguments.output, ignored)) {
    RETURN_IF_ERROR(MakeFolders(arguments.output));
    RETURN_IF_ERROR(WriteFileAtomically(fs::path(arguments.output) / "CACHEDIR.TAG",
                                        "Signature: 8a477f597d28d172789f06886806bc55\n"));
  }
  std::vector<Row> rows;
  for (const v1::Trial& trial : trials) {
    RETURN_IF_ERROR(WriteProfile(*store, trial, arguments.output));
    const std::string folder = fs::path(arguments.output) / trial.id();
    Json json = ToJson(trial);
    json["folder"] = folder;
    if (common.json) PrintJson(json);
    rows.push_back({folder, trial.baseline() ? "baseline" : NameOf(trial.purpose()),
                    FormatPairs(FromWire(trial.key().case_values())),
                    FormatPairs(FromWire(trial.configuration()))});
  }
  if (!common.json) PrintTable(rows);
  return absl::OkStatus();
}

}  // namespace tuner
