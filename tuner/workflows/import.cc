#include "tuner/workflows/records.h"

namespace tuner {
namespace {

// Opens the database only to read, so that a bad file leaves no new one behind.
absl::StatusOr<PreparedImport> PrepareAgainstStore(const Context& context,
                                                   const ImportOptions& options) {
  const auto store = OpenStore(context, Access::kRead);
  if (!absl::IsNotFound(store.status())) RETURN_IF_ERROR(store.status());
  return PrepareImport(options, store.ok() ? store->get() : nullptr, context.command_line);
}

}  // namespace

absl::StatusOr<PreparedImport> Import(const Context& context, const ImportRequest& request) {
  ASSIGN_OR_RETURN(PreparedImport prepared, PrepareAgainstStore(context, request.options));
  if (request.dry_run || prepared.records.trials().empty()) return prepared;
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kWrite));
  RETURN_IF_ERROR(store->AppendAll(prepared.records));
  return prepared;
}

}  // namespace tuner
