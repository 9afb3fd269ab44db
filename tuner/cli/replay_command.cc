#include <algorithm>

#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr double kGoodEnough = 0.95;

std::optional<size_t> TrialsToGoodEnough(const std::vector<double>& fractions) {
  const auto first = std::ranges::find_if(fractions, [](double f) { return f >= kGoodEnough; });
  if (first == fractions.end()) return std::nullopt;
  return first - fractions.begin() + 1;
}

void PrintReplayJson(const ReplayOptions& options, const ReplayResult& result) {
  Json json;
  json["fraction_of_best"] = result.fraction_of_best;
  json["strategy"] = options.strategy;
  json["seeds"] = options.seeds;
  json["configurations"] = result.configurations;
  json["best_time_us"] = result.best_time_us;
  json["cpu_seconds_per_run"] = result.cpu_seconds_per_run;
  PrintJson(json);
}

void PrintReplayText(const ReplayOptions& options, const ReplayResult& result) {
  fmt::print("{} on {} configurations, whose best takes {}; mean of {} seed{}\n", options.strategy,
             result.configurations, FormatTime(result.best_time_us), options.seeds,
             options.seeds == 1 ? "" : "s");
  std::vector<Row> rows = {{"trials", "fraction of best"}};
  const auto add = [&](int trials) {
    rows.push_back(
        {std::to_string(trials), fmt::format("{:.3f}", result.fraction_of_best[trials - 1])});
  };
  for (const int trials : {1, 5, 10, 25, 50, 100, 200, 500, 1000}) {
    if (trials < options.trials) add(trials);
  }
  add(options.trials);
  PrintTable(rows, "  ");
  if (const auto trials = TrialsToGoodEnough(result.fraction_of_best)) {
    fmt::print("reaches {} at trial {}\n", kGoodEnough, *trials);
  } else {
    fmt::print("does not reach {}\n", kGoodEnough);
  }
}

}  // namespace

absl::Status ReplayCommand(const CommonArguments& common, const ReplayOptions& arguments) {
  ASSIGN_OR_RETURN(const ReplayResult result, Replay(arguments));
  (common.json ? PrintReplayJson : PrintReplayText)(arguments, result);
  return absl::OkStatus();
}

}  // namespace tuner
