// `tuner delete` and `tuner prune`.
#include "common/records/stamps.h"
#include "common/values/text.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr double kMicrosecondsPerDay = 86'400e6;
constexpr double kBytesPerMiB = 1 << 20;

Access AccessFor(bool dry_run) { return dry_run ? Access::kRead : Access::kWrite; }

void PrintRemoval(const v1::Removal& removal, const std::string& what, bool dry_run, bool as_json) {
  if (as_json) {
    return PrintJson({{"dry_run", dry_run},
                      {"searches", removal.searches()},
                      {"trials", removal.trials()},
                      {"logs", removal.logs()},
                      {"files", removal.files()},
                      {"bytes", removal.bytes()}});
  }
  fmt::print("{} {} and {}: {:.1f} MiB before compression\n", dry_run ? "would remove" : "removed",
             what, Counted(removal.files(), "stored file"),
             static_cast<double>(removal.bytes()) / kBytesPerMiB);
}

}  // namespace

absl::Status DeleteCommand(const CommonArguments& common, const DeleteArguments& arguments) {
  v1::DeleteStudyRequest request;
  request.set_study(ValidUtf8(arguments.study));
  request.set_dry_run(arguments.dry_run);
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(common, AccessFor(arguments.dry_run), request.study()));
  ASSIGN_OR_RETURN(const v1::Removal removal, store->DeleteStudy(request));
  PrintRemoval(
      removal,
      fmt::format("the study '{}' with {}, {}", request.study(),
                  Counted(removal.searches(), "search"), Counted(removal.trials(), "trial")),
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
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(common, AccessFor(arguments.dry_run), study));
  ASSIGN_OR_RETURN(const v1::Removal removal, store->Prune(request));
  PrintRemoval(removal, Counted(removal.logs(), "log"), arguments.dry_run, common.json);
  return absl::OkStatus();
}

}  // namespace tuner
