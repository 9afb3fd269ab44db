#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

void PrintPortfolioJson(const std::string& study, const std::string& model,
                        const Portfolio& portfolio) {
  Json json = {{"study", study}, {"device", model}, {"regressions", Json::array()}};
  for (const Values& member : portfolio.members) json["configs"].push_back(ToJson(member));
  for (const Portfolio::Entry& entry : portfolio.entries) {
    json["cases"].push_back(
        {{"case", ToJson(entry.study_case.values)},
         {"name", entry.study_case.name},
         {"weight", entry.study_case.weight},
         {"config", entry.member ? ToJson(portfolio.members[*entry.member]) : Json()},
         {"time_us", TimeOrNull(entry.time_us)},
         {"best_time_us", TimeOrNull(entry.best_time_us)},
         {"baseline_time_us", TimeOrNull(entry.baseline_time_us)},
         {"verified", entry.verified},
         {"stale", entry.stale}});
    if (entry.regresses()) json["regressions"].push_back(ToJson(entry.study_case.values));
  }
  for (size_t size = 1; const Portfolio::Step& step : portfolio.steps) {
    json["sizes"].push_back({{"size", size++},
                             {"fraction_of_best", step.fraction_of_best},
                             {"unserved", step.unserved}});
  }
  PrintJson(json);
}

std::string RemarkOn(const Portfolio::Entry& entry) {
  if (!entry.member) return "NOT SERVED: none is legal and works here";
  if (entry.time_us == 0) return "a guess: never run here";
  return std::string(entry.regresses() ? "REGRESSES " : "") +
         (entry.verified ? "" : "UNVERIFIED ") + (entry.stale ? "stale" : "");
}

void PrintPortfolioText(const Portfolio& portfolio) {
  std::vector<Row> rows;
  for (const Values& member : portfolio.members)
    rows.push_back({fmt::format("#{}", rows.size() + 1), FormatPairs(member)});
  PrintTable(rows);

  rows = {{}, {"case", "weight", "takes", "time", "against its best", "against the baseline"}};
  for (const Portfolio::Entry& entry : portfolio.entries) {
    rows.push_back({entry.study_case.Label(), fmt::format("{:g}", entry.study_case.weight),
                    entry.member ? fmt::format("#{}", *entry.member + 1) : "-",
                    FormatTimeIfAny(entry.time_us), FormatChange(entry.time_us, entry.best_time_us),
                    FormatChange(entry.time_us, entry.baseline_time_us), RemarkOn(entry)});
  }
  PrintTable(rows);

  rows = {{}, {"configurations", "of each case's best speed", "gain"}};
  for (size_t i = 0; i < portfolio.steps.size(); ++i) {
    const Portfolio::Step& step = portfolio.steps[i];
    rows.push_back(
        {fmt::format("{}{}", i + 1, i + 1 == portfolio.members.size() ? " (chosen)" : ""),
         fmt::format("{:.1f}%", 100 * step.fraction_of_best),
         i == 0 ? ""
                : fmt::format(
                      "{:+.1f}%",
                      100 * (step.fraction_of_best / portfolio.steps[i - 1].fraction_of_best - 1)),
         step.unserved == 0 ? "" : "leaves " + Counted(step.unserved, "case") + " unserved"});
  }
  PrintTable(rows);
}

}  // namespace

absl::Status PortfolioCommand(const CommonArguments& common, const PortfolioRequest& arguments) {
  ASSIGN_OR_RETURN(const PortfolioSummary summary, MakePortfolio(common, arguments));
  common.json ? PrintPortfolioJson(arguments.study, summary.device_model, summary.portfolio)
              : PrintPortfolioText(summary.portfolio);
  const auto is_guess = [](const auto& entry) { return entry.member && entry.time_us == 0; };
  if (std::ranges::any_of(summary.portfolio.entries, is_guess)) {
    PrintNotice("some entries are guesses; with --study FILE they are checked and timed");
  }
  return summary.ending;
}

}  // namespace tuner
