#include "common/records/stamps.h"
#include "common/text/text.h"
#include "tuner/workflows/records.h"

namespace tuner {
namespace {

constexpr double kMicrosecondsPerDay = 86'400e6;

Access AccessFor(bool dry_run) { return dry_run ? Access::kRead : Access::kWrite; }

}  // namespace

absl::StatusOr<v1::Removal> Delete(const Context& context, const DeleteOptions& options) {
  v1::DeleteStudyRequest request;
  request.set_study(ValidUtf8(options.study));
  request.set_dry_run(options.dry_run);
  ASSIGN_OR_RETURN(const auto store,
                   OpenExistingStore(context, AccessFor(options.dry_run), request.study()));
  return store->DeleteStudy(request);
}

absl::StatusOr<v1::Removal> Prune(const Context& context, const PruneOptions& options) {
  v1::PruneRequest request;
  request.set_study(ValidUtf8(options.study));
  request.set_before_unix_us(NowUnixUs() -
                             static_cast<int64_t>(options.days * kMicrosecondsPerDay));
  request.set_keep_logs(options.keep_logs);
  request.set_keep_profiles(options.keep_profiles);
  request.set_dry_run(options.dry_run);
  const auto study = request.study().empty() ? std::nullopt : std::optional(request.study());
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, AccessFor(options.dry_run), study));
  return store->Prune(request);
}

}  // namespace tuner
