#include "common/values/pairs.h"
#include "common/values/text.h"
#include "tuner/cli/answer_commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/inputs.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"
#include "tuner/cli/retiming.h"

namespace tuner {
namespace {

bool IsStale(const Catalogue& catalogue, const Portfolio::Entry& entry) {
  return entry.key && !catalogue.IsCurrent(*entry.key);
}

void PrintAsJson(const Catalogue& catalogue, const Portfolio& portfolio) {
  Json json = {{"study", catalogue.current.study().name()},
               {"device", catalogue.current.device_model()},
               {"regressions", Json::array()}};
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
         {"stale", IsStale(catalogue, entry)}});
    if (entry.regresses()) json["regressions"].push_back(ToJson(entry.study_case.values));
  }
  for (size_t size = 1; const Portfolio::Step& step : portfolio.steps) {
    json["sizes"].push_back({{"size", size++},
                             {"fraction_of_best", step.fraction_of_best},
                             {"unserved", step.unserved}});
  }
  PrintJson(json);
}

std::string RemarkOn(const Catalogue& catalogue, const Portfolio::Entry& entry) {
  if (!entry.member) return "NOT SERVED: none is legal and works here";
  if (entry.time_us == 0) return "a guess: never run here";
  return std::string(entry.regresses() ? "REGRESSES " : "") +
         (entry.verified ? "" : "UNVERIFIED ") + (IsStale(catalogue, entry) ? "stale" : "");
}

void PrintAsText(const Catalogue& catalogue, const Portfolio& portfolio) {
  std::vector<Row> rows;
  for (const Values& member : portfolio.members)
    rows.push_back({fmt::format("#{}", rows.size() + 1), FormatPairs(member)});
  PrintTable(rows);

  rows = {{}, {"case", "weight", "takes", "time", "against its best", "against the baseline"}};
  for (const Portfolio::Entry& entry : portfolio.entries) {
    rows.push_back({entry.study_case.Label(), fmt::format("{:g}", entry.study_case.weight),
                    entry.member ? fmt::format("#{}", *entry.member + 1) : "-",
                    FormatTimeIfAny(entry.time_us), FormatChange(entry.time_us, entry.best_time_us),
                    FormatChange(entry.time_us, entry.baseline_time_us),
                    RemarkOn(catalogue, entry)});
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

absl::Status Show(const Catalogue& catalogue, const Portfolio& portfolio, bool as_json) {
  (as_json ? PrintAsJson : PrintAsText)(catalogue, portfolio);
  if (std::ranges::any_of(portfolio.entries,
                          [](const auto& entry) { return entry.member && entry.time_us == 0; })) {
    PrintNotice("some entries are guesses; with --study FILE they are checked and timed");
  }
  const size_t unserved = portfolio.steps[portfolio.members.size() - 1].unserved;
  return unserved == 0 ? absl::OkStatus()
                       : NotFound("{} of the cases are not served; try a larger --size", unserved);
}

}  // namespace

absl::Status PortfolioCommand(const CommonArguments& common, const PortfolioArguments& arguments) {
  const std::string name = ValidUtf8(arguments.study);
  const std::string model = ValidUtf8(arguments.device_model);
  if (arguments.study_file.empty()) {
    ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
    ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(*store, {name, model}));
    ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
    ASSIGN_OR_RETURN(const auto cases,
                     SelectCases(StoredCases(catalogue, study, !arguments.cases.empty()),
                                 arguments.cases, "the study " + name));
    ASSIGN_OR_RETURN(const Portfolio portfolio,
                     ChoosePortfolio(catalogue, cases, {.size = arguments.size}));
    return Show(catalogue, portfolio, common.json);
  }
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(common, arguments.study_file, name));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(arguments.cases));
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(common, Access::kWrite, name));
  ASSIGN_OR_RETURN(GapFiller filler,
                   GapFiller::Begin(common, arguments.runners, *study, *store, model));
  ASSIGN_OR_RETURN(const Portfolio portfolio, filler.MeasuredPortfolio(cases, arguments.size));
  return Show(filler.catalogue(), portfolio, common.json);
}

}  // namespace tuner
