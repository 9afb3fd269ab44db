#include <absl/strings/str_join.h>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"

namespace tuner {
namespace {

void PrintList(const std::string& heading, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  fmt::print("{}\n", heading);
  for (const std::string& line : lines) fmt::print("  {}\n", Printable(line));
  fmt::print("\n");
}

Json ListJson(const std::vector<std::string>& lines) {
  Json json = Json::array();
  for (const std::string& line : lines) json.push_back(ValidUtf8(line));
  return json;
}

}  // namespace

absl::Status InitCommand(const CommonArguments& common, const InitOptions& arguments) {
  ASSIGN_OR_RETURN(const InitSummary summary, Init(common, arguments));
  const auto& [scaffold, study, written, legal] = summary;
  if (common.json) {
    PrintJson({{"kind", arguments.kind},
               {"written", ListJson(written)},
               {"found", ListJson(scaffold.found)},
               {"to_do", ListJson(scaffold.to_do)},
               {"valid", legal.has_value()},
               {"legal", OrNull(legal)}});
    return absl::OkStatus();
  }
  PrintList("Found:", scaffold.found);
  PrintList("Still to fill in or look over:", scaffold.to_do);
  fmt::print("Wrote {}", Printable(absl::StrJoin(written, ", ")));
  if (legal) fmt::print(": {:.0f} legal configurations", *legal);
  if (legal && !scaffold.device_model.empty()) fmt::print(" on {}", scaffold.device_model);
  fmt::print(".\nNext: tuner try {0} && tuner search {0}\n", Printable(ShellWord(study)));
  return absl::OkStatus();
}

}  // namespace tuner
