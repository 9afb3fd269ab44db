#include <absl/strings/match.h>

#include "common/text/format.h"
#include "tuner/rounds/restoration.h"
#include "tuner/workflows/rounds.h"

namespace tuner {
namespace {

absl::Status NoRounds(const fs::path& file) {
  return NotFound("{0} has no rounds; `tuner judge {0}` makes its source the original",
                  file.native());
}

// The study file itself may have been deleted.
absl::StatusOr<fs::path> StudyFileWithRounds(const std::string& argument) {
  const fs::path file = StudyFileOf(argument);
  std::error_code ignored;
  if (fs::exists(RoundsFileOf(file), ignored)) return file;
  return fs::exists(file, ignored) ? NoRounds(file) : NoStudyFile(argument);
}

absl::StatusOr<v1::Round> ChooseRound(const RoundHistory& history, const RollbackOptions& options) {
  if (!options.to) return *history.Accepted();
  if (absl::EqualsIgnoreCase(*options.to, "original")) return *history.Original();
  for (const v1::Round& round : history.all) {
    if (absl::EqualsIgnoreCase(*options.to, NameOf(round))) return round;
  }
  return BadInput("there is no round '{}'; the last is {}. See `tuner rounds {}`", *options.to,
                  history.NextNumber(/*judged=*/true) - 1, options.file);
}

}  // namespace

absl::StatusOr<RollbackSummary> Rollback(const Context& context, const RollbackOptions& options) {
  ASSIGN_OR_RETURN(const fs::path file, StudyFileWithRounds(options.file));
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kWrite, std::nullopt));
  ASSIGN_OR_RETURN(WorkingCopy copy, WorkingCopy::Open(*store, file, WorkingCopy::Use::kChange));
  if (copy.history().Original() == nullptr) return NoRounds(file);
  RollbackSummary summary;
  ASSIGN_OR_RETURN(summary.restored, ChooseRound(copy.history(), options));
  ASSIGN_OR_RETURN(const Restoration restoration,
                   Restoration::Plan(*store, file, summary.restored));
  summary.changes = restoration.Changes();
  if (summary.changes.empty()) return summary;
  ASSIGN_OR_RETURN(summary.replaced, restoration.StorePresent(copy));
  RETURN_IF_ERROR(WithContext(
      restoration.Write(),
      fmt::format("the files are only partly restored, and those from before are round {}",
                  NameOf(*summary.replaced))));
  return summary;
}

absl::StatusOr<RoundHistory> ListRounds(const Context& context, const std::string& file) {
  ASSIGN_OR_RETURN(const fs::path path, StudyFileWithRounds(file));
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const WorkingCopy copy,
                   WorkingCopy::Open(*store, path, WorkingCopy::Use::kRead));
  if (copy.history().Original() == nullptr) return NoRounds(path);
  return copy.history();
}

}  // namespace tuner
