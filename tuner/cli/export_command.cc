#include <absl/strings/str_join.h>

#include "common/text/text.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {

absl::Status ExportCommand(const CommonArguments& common, const ExportRequest& arguments) {
  ExportRequest request = arguments;
  if (common.json && request.format.empty() && request.output.empty()) request.format = "json";
  ASSIGN_OR_RETURN(const ExportSummary summary, Export(common, request));
  if (request.output.empty()) {
    fmt::print("{}", summary.text);
  } else if (common.json) {
    PrintJson({{"written", request.output},
               {"format", summary.format},
               {"cases", summary.cases},
               {"configurations", summary.configurations},
               {"files", summary.files},
               {"release", TextOrNull(summary.release)}});
  } else {
    fmt::print("wrote {} for {}{}\n", Printable(absl::StrJoin(summary.files, " and ")),
               Counted(summary.cases, "case"),
               summary.release.empty() ? "" : " of release " + Printable(summary.release));
  }
  return absl::OkStatus();
}

}  // namespace tuner
