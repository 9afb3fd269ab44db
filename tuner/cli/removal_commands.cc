// `tuner delete` and `tuner prune`.
#include "common/records/stamps.h"
#include "common/values/text.h"
#include "tuner/answers/best.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/json.h"

namespace tuner {
namespace {

constexpr double kMicrosecondsPerDay = 86'400e6;
constexpr double kBytesPerMiB = 1 << 20;

absl::StatusOr<std::unique_ptr<StoreClient>> OpenToRemove(const CommonArguments& common,
                                                          const std::optional<std::string>& study,
                                                          bool dry_run) {
  // As a reader first, so that a mistyped --db makes no database.
  ASSIGN_OR_RETURN(auto store, OpenStore(common, Access::kRead));
  if (study) RETURN_IF_ERROR(RequireStudy(*store, *study));
  if (dry_run) return store;
  store.reset();
  return OpenStore(common, Access::kWrite);
}

void PrintRemoval(const v1::Removal& removal, const std::string& what, bool dry_run, bool as_json) {
  if (as_json) {
    return PrintJson({{"dry_run", dry_run},
                      {"searches", removal.searches()},
                      {"trials", removal.trials()},
                      {"logs", removal.logs()},
                      {"files", removal.files()},
                      {"bytes", removal.bytes()}});
  }
  fmt::print("{} {} and {} stored files: {:.1f} MiB before compression\n",
             dry_run ? "would remove" : "removed", what, removal.files(),
             static_cast<double>(removal.bytes()) / kBytesPerMiB);
}

}  // namespace

absl::Status DeleteCommand(const CommonArguments& common, const DeleteArguments& arguments) {
  v1::DeleteStudyRequest request;
  request.set_study(ValidUtf8(arguments.study));
  request.set_dry_run(arguments.dry_run);
  ASSIGN_OR_RETURN(const auto store, OpenToRemove(common, request.study(), arguments.dry_run));
  ASSIGN_OR_RETURN(const v1::Removal removal, store->DeleteStudy(request));
  PrintRemoval(removal,
               fmt::format("the study '{}' with {} searches, {} trials", request.study(),
                           removal.searches(), removal.trials()),
               arguments.dry_run, common.json);
  return absl::OkStatus();
}

absl::Status PruneCommand(const CommonArguments& common, const PruneArguments& arguments) {
  v1::PruneRequest request;
  request.set_study(ValidUtf8(arguments.study));
  request.set_before_unix_us(NowUnixUs() -
                             static_cast<int64_t>(arguments.days * kMicrosecondsPerDay));
  request.set_keep_logs(arguments.keep_logs);
  request.set_keep_profiles(arguments.keep_profiles);
  request.set_dry_run(arguments.dry_run);
  const auto study = request.study().empty() ? std::nullopt : std::optional(request.study());
  ASSIGN_OR_RETURN(const auto store, OpenToRemove(common, study, arguments.dry_run));
  ASSIGN_OR_RETURN(const v1::Removal removal, store->Prune(request));
  PrintRemoval(removal, fmt::format("{} logs", removal.logs()), arguments.dry_run, common.json);
  return absl::OkStatus();
}

}  // namespace tuner
