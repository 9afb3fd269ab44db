#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr size_t kNeighboursShown = 5;

std::vector<Row> DescribeInference(const Answer& answer) {
  std::vector<Row> rows = {
      {"inferred", answer.choice.verified
                       ? "never run on this case; it passed its check on a case nearby"
                       : "never run on this case; UNVERIFIED: never checked on any"}};
  for (const Answer::Neighbour& neighbour : answer.neighbours) {
    if (rows.size() > kNeighboursShown) {
      rows.push_back({"", fmt::format("and {} more, up to {:.1f} doublings away",
                                      answer.neighbours.size() - kNeighboursShown,
                                      answer.neighbours.back().distance)});
      break;
    }
    rows.push_back(
        {rows.size() == 1 ? "drawn from" : "",
         fmt::format("{}: {:.1f} doublings away, {}{}",
                     FormatPairs(FromWire(neighbour.key.case_values())), neighbour.distance,
                     Counted(neighbour.configurations, "configuration"),
                     neighbour.time_us > 0 ? "; it took " + FormatTime(neighbour.time_us) : "")});
  }
  return rows;
}

void PrintBestText(const Answer& answer) {
  fmt::print("{}\n", Printable(FormatPairs(answer.choice.configuration)));
  std::vector<Row> rows =
      answer.inferred() ? DescribeInference(answer) : DescribeChoice(answer.choice);
  if (!answer.key.case_values().empty()) {
    rows.push_back({"case", FormatPairs(FromWire(answer.key.case_values()))});
  }
  rows.push_back({"device", answer.key.device_model()});
  if (!answer.release.empty()) rows.push_back({"release", answer.release});
  if (answer.stale) {
    rows.push_back(
        {"stale", "measured under another revision or toolchain; recheck, or search again"});
  }
  for (size_t rank = 2; const Choice& choice : answer.runners_up) {
    rows.push_back({fmt::format("#{}", rank++),
                    FormatPairs(choice.configuration) +
                        (choice.time_us > 0 ? "  " + FormatTime(choice.time_us) : "") +
                        (choice.verified ? "" : "  UNVERIFIED")});
  }
  PrintTable(rows, "  ");
}

}  // namespace

absl::Status BestCommand(const CommonArguments& common, const BestOptions& arguments) {
  return Best(common, arguments, [&](const Values& asked, const absl::StatusOr<Answer>& answer) {
    if (answer.ok()) return common.json ? PrintJson(ToJson(*answer)) : PrintBestText(*answer);
    if (common.json) PrintJson(ToJson(asked, answer.status()));
    PrintNotice(FormatPairs(asked) + ": " + MessageOf(answer.status()));
  });
}

}  // namespace tuner
