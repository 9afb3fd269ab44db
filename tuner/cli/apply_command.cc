#include <absl/strings/str_join.h>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

void Explain(const ApplySummary& decision) {
  if (decision.is_baseline) {
    PrintNotice(decision.changed.empty()
                    ? "nothing beat the baseline, so the source stays as it is"
                    : "nothing beat the baseline, so this undoes the earlier apply");
    if (decision.source_lacks_baseline) {
      PrintNotice(
          "the baseline was timed with its edits made, and they differ from the source as written; "
          "see that it has " +
          FormatPairs(decision.winner));
    }
    return;
  }
  PrintNotice("the winner is " + FormatPairs(decision.winner));
  for (const Portfolio::Entry& entry : decision.entries) {
    std::string line = (entry.study_case.values.empty() ? "" : entry.study_case.Label() + ": ") +
                       FormatTime(entry.time_us);
    if (entry.baseline_time_us > 0)
      line += ", " + FormatChange(entry.time_us, entry.baseline_time_us) + " against the baseline";
    PrintNotice(line + (entry.regresses() ? ": REGRESSES" : ""));
  }
  if (!decision.unedited.empty())
    PrintNotice("no edit holds these, so set them where you build or launch: " +
                FormatPairs(decision.unedited));
  if (decision.changed.empty()) PrintNotice("the source needs no change");
}

void PrintApplyJson(const ApplySummary& decision, const std::string& diff) {
  Json json = {{"config", ToJson(decision.winner)},     {"baseline", decision.is_baseline},
               {"changed", decision.changed},           {"diff", diff},
               {"unedited", ToJson(decision.unedited)}, {"regressions", Json::array()}};
  for (const Portfolio::Entry& entry : decision.entries) {
    json["cases"].push_back({{"case", ToJson(entry.study_case.values)},
                             {"time_us", entry.time_us},
                             {"baseline_time_us", TimeOrNull(entry.baseline_time_us)}});
    if (entry.regresses()) json["regressions"].push_back(ToJson(entry.study_case.values));
  }
  PrintJson(json);
}

}  // namespace

absl::Status ApplyCommand(const CommonArguments& common, const ApplyOptions& arguments) {
  ASSIGN_OR_RETURN(const ApplySummary decision, Apply(common, arguments));
  const std::string& diff = decision.diff;
  Explain(decision);
  if (common.json) {
    PrintApplyJson(decision, diff);
  } else if (arguments.in_place || !arguments.output.empty()) {
    const std::vector<std::string>& changed = decision.changed;
    fmt::print(
        "{}: {}\n", Printable(arguments.in_place ? decision.source_dir.native() : arguments.output),
        changed.empty() ? "unchanged" : "changed " + Printable(absl::StrJoin(changed, ", ")));
  } else {
    std::fwrite(diff.data(), 1, diff.size(), stdout);
    std::error_code ignored;
    if (!diff.empty() && !fs::equivalent(".", decision.source_dir, ignored))
      PrintNotice("run `git apply` in " + decision.source_dir.native());
  }
  return absl::OkStatus();
}

}  // namespace tuner
