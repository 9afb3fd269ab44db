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
  const auto& [kind, scaffold, study, written, legal, diff] = summary;
  std::vector<std::string> left_lines;
  Json left = Json::array();
  for (const auto& [place, name, reason] : scaffold.left) {
    left_lines.push_back(fmt::format("{}: not tuned: {}: {}", place, name, reason));
    left.push_back(
        {{"place", ValidUtf8(place)}, {"name", ValidUtf8(name)}, {"reason", ValidUtf8(reason)}});
  }
  if (common.json) {
    // Readers of `to_do` expect what is not tuned there too.
    std::vector<std::string> to_do = left_lines;
    to_do.insert(to_do.end(), scaffold.to_do.begin(), scaffold.to_do.end());
    PrintJson({{"kind", kind.empty() ? Json() : Json(kind)},
               {"written", ListJson(written)},
               {"found", ListJson(scaffold.found)},
               {"left", left},
               {"to_do", ListJson(to_do)},
               {"valid", legal.has_value()},
               {"legal", OrNull(legal)},
               {"diff", diff}});
    return absl::OkStatus();
  }
  PrintList("Found:", scaffold.found);
  PrintList("Seen and left:", left_lines);
  PrintList("Still to fill in or look over:", scaffold.to_do);
  if (!diff.empty()) fmt::print("{}\n", diff);
  fmt::print("{}", written.empty() ? "Nothing had to change"
                                   : "Wrote " + Printable(absl::StrJoin(written, ", ")));
  if (legal) fmt::print(": {:.0f} legal configurations", *legal);
  if (legal && !scaffold.device_model.empty()) fmt::print(" on {}", scaffold.device_model);
  fmt::print(".\n");
  const std::string file = Printable(ShellWord(study));
  if (arguments.refresh) {
    fmt::print("Next: tuner judge {} --tune 30\n", file);
  } else if (!kind.empty()) {
    fmt::print("Next: tuner try {0} && tuner search {0}\n", file);
  }
  return absl::OkStatus();
}

}  // namespace tuner
