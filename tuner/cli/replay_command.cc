#include <algorithm>

#include "common/text/text.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

bool HasClock(const ReplayResult& result) { return result.seconds.back() > 0; }

size_t ConfigurationsOf(const ReplayResult& result) {
  size_t sum = 0;
  for (const ReplayResult::Case& one : result.cases) sum += one.configurations;
  return sum;
}

double MeanOf(const std::vector<ReplayResult::Case>& cases, double ReplayResult::Case::* figure) {
  double sum = 0;
  for (const ReplayResult::Case& one : cases) sum += one.*figure;
  return sum / static_cast<double>(cases.size());
}

Json ReplayedCasesJson(const std::vector<ReplayResult::Case>& cases) {
  Json json = Json::array();
  for (const ReplayResult::Case& one : cases) {
    json.push_back({{"space", one.space.string()},
                    {"fraction_of_best", one.fraction_of_best},
                    {"trials", one.trials},
                    {"configurations", one.configurations},
                    {"best_time_us", one.best_time_us}});
  }
  return json;
}

void PrintReplayJson(const ReplayOptions& options, const ReplayResult& result) {
  Json json;
  json["fraction_of_best"] = result.fraction_of_best;
  if (HasClock(result)) json["seconds"] = result.seconds;
  json["strategy"] = options.strategy;
  json["seeds"] = options.seeds;
  json["configurations"] = ConfigurationsOf(result);
  json["best_time_us"] = MeanOf(result.cases, &ReplayResult::Case::best_time_us);
  json["builds"] = result.builds;
  json["cases"] = ReplayedCasesJson(result.cases);
  if (!result.untuned.empty()) json["untuned"] = ReplayedCasesJson(result.untuned);
  json["cpu_seconds_per_run"] = result.cpu_seconds_per_run;
  PrintJson(json);
}

void PrintReplayedCases(const char* title, const std::vector<ReplayResult::Case>& cases) {
  std::vector<Row> rows = {{title, "trials", "fraction of best"}};
  for (const ReplayResult::Case& one : cases) {
    rows.push_back({Printable(one.space.filename().string()), fmt::format("{:.1f}", one.trials),
                    fmt::format("{:.3f}", one.fraction_of_best)});
  }
  rows.push_back({"mean", fmt::format("{:.1f}", MeanOf(cases, &ReplayResult::Case::trials)),
                  fmt::format("{:.3f}", MeanOf(cases, &ReplayResult::Case::fraction_of_best))});
  PrintTable(rows, "  ");
}

void PrintWhenReached(const ReplayResult& result, double wanted) {
  const std::vector<double>& fractions = result.fraction_of_best;
  const auto first = std::ranges::find_if(fractions, [&](double f) { return f >= wanted; });
  if (first == fractions.end()) return fmt::print("does not reach {}\n", wanted);
  const size_t place = first - fractions.begin();
  fmt::print("reaches {} at trial {}{}\n", wanted, place + 1,
             HasClock(result) ? fmt::format(", after {:.1f} s", result.seconds[place]) : "");
}

void PrintReplayText(const ReplayOptions& options, const ReplayResult& result) {
  const size_t cases = result.cases.size();
  const std::string what =
      cases > 1 ? fmt::format("{} cases", cases)
                : fmt::format("{} configurations, whose best takes {}", ConfigurationsOf(result),
                              FormatTime(result.cases[0].best_time_us));
  fmt::print("{} on {}; mean of {} seed{}\n", options.strategy, what, options.seeds,
             options.seeds == 1 ? "" : "s");
  std::vector<Row> rows = {{"trials", "fraction of best"}};
  if (HasClock(result)) rows[0].emplace_back("seconds");
  const auto add = [&](size_t trials) {
    rows.push_back(
        {std::to_string(trials), fmt::format("{:.3f}", result.fraction_of_best[trials - 1])});
    if (HasClock(result)) rows.back().push_back(fmt::format("{:.1f}", result.seconds[trials - 1]));
  };
  for (const size_t each : {1, 5, 10, 25, 50, 100, 200, 500, 1000}) {
    if (each * cases < result.seconds.size()) add(each * cases);
  }
  add(result.seconds.size());
  PrintTable(rows, "  ");
  PrintWhenReached(result, 0.95);
  if (cases > 1) {
    PrintWhenReached(result, 0.97);
    PrintReplayedCases("case", result.cases);
  }
  if (!result.untuned.empty()) PrintReplayedCases("untuned case", result.untuned);
}

}  // namespace

absl::Status ReplayCommand(const CommonArguments& common, const ReplayOptions& arguments) {
  ASSIGN_OR_RETURN(const ReplayResult result, Replay(arguments));
  (common.json ? PrintReplayJson : PrintReplayText)(arguments, result);
  return absl::OkStatus();
}

}  // namespace tuner
