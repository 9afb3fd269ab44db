#include <algorithm>
#include <set>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/answers/best.h"
#include "tuner/cli/commands.h"
#include "tuner/cli/database.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

using Trials = std::vector<v1::Trial>;

constexpr size_t kShortId = 8;

class Filter {
 public:
  static absl::StatusOr<Filter> From(const TrialsArguments& arguments) {
    Filter filter(arguments);
    ASSIGN_OR_RETURN(filter.values_, ParsePairArguments(arguments.values));
    for (const std::string& text : arguments.cases) {
      ASSIGN_OR_RETURN(filter.cases_.emplace_back(), ParsePairs(text));
    }
    for (const std::string& name : arguments.outcomes) {
      ASSIGN_OR_RETURN(const v1::Outcome outcome, ParseOutcome(name));
      filter.outcomes_.insert(outcome);
    }
    for (const std::string& name : arguments.purposes) {
      ASSIGN_OR_RETURN(const v1::Purpose purpose, ParsePurpose(name));
      filter.purposes_.insert(purpose);
    }
    return filter;
  }

  bool Passes(const v1::Trial& trial) const {
    Values values = FromWire(trial.key().case_values());
    const bool on_case = cases_.empty() || std::ranges::any_of(cases_, [&](const Values& wanted) {
                           return values.Includes(wanted);
                         });
    values.SetAll(FromWire(trial.configuration()));
    return on_case && values.Includes(values_) &&
           (outcomes_.empty() || outcomes_.contains(trial.outcome())) &&
           (purposes_.empty() || purposes_.contains(trial.purpose())) &&
           (!arguments_.fastest || trial.outcome() == v1::OUTCOME_OK) &&
           (arguments_.device_model.empty() ||
            arguments_.device_model == trial.key().device_model()) &&
           trial.key().revision().starts_with(arguments_.revision) &&
           arguments_.label.value_or(trial.label()) == trial.label();
  }

 private:
  explicit Filter(const TrialsArguments& arguments) : arguments_(arguments) {}

  const TrialsArguments& arguments_;
  Values values_;
  std::vector<Values> cases_;
  std::set<v1::Outcome> outcomes_;
  std::set<v1::Purpose> purposes_;
};

void PrintAsCsv(const Trials& trials) {
  // Older revisions may have other parameters, so the columns are those of all trials.
  Values columns;
  for (const v1::Trial& trial : trials) columns.SetAll(FromWire(trial.key().case_values()));
  for (const v1::Trial& trial : trials) columns.SetAll(FromWire(trial.configuration()));
  Row header = {"id",       "finished", "purpose",  "outcome", "time_us",
                "verified", "device",   "revision", "label",   "reason"};
  for (const auto& [name, value] : columns) {
    header.push_back(std::ranges::count(header, name) > 0 ? "value." + name : name);
  }
  PrintCsvRow(header);
  for (const v1::Trial& trial : trials) {
    Row row = {trial.id(),
               FormatDate(trial.finished_unix_us()),
               NameOf(trial.purpose()),
               NameOf(trial.outcome()),
               IsUsableTime(trial.time_us()) ? ToText(trial.time_us()) : "",
               ToText(trial.checked()),
               trial.key().device_model(),
               trial.key().revision(),
               trial.label(),
               trial.reason()};
    Values values = FromWire(trial.key().case_values());
    values.SetAll(FromWire(trial.configuration()));
    for (const auto& column : columns) {
      const Value* value = values.Find(column.name);
      row.push_back(value == nullptr ? "" : ToText(*value));
    }
    PrintCsvRow(row);
  }
}

std::string Remarks(const v1::Trial& trial) {
  std::string remarks = trial.baseline() ? "baseline " : "";
  if (trial.has_step()) {
    remarks += fmt::format("{} from {} ", trial.step().kept() ? "kept" : "rolled back",
                           FormatPairs(FromWire(trial.step().changed_from())));
  }
  if (!trial.label().empty()) remarks += "[" + trial.label() + "] ";
  return remarks + trial.reason();
}

void PrintAsTable(const Trials& trials) {
  std::vector<Row> rows = {
      {"id", "purpose", "outcome", "time", "revision", "device", "case", "configuration", ""}};
  for (const v1::Trial& trial : trials) {
    const char* bound = trial.outcome() == v1::OUTCOME_TOO_SLOW ? ">" : "";
    rows.push_back({trial.id().substr(0, kShortId), NameOf(trial.purpose()),
                    NameOf(trial.outcome()),
                    IsUsableTime(trial.time_us()) ? bound + FormatTime(trial.time_us()) : "-",
                    trial.key().revision().substr(0, kShortId), trial.key().device_model(),
                    FormatPairs(FromWire(trial.key().case_values())),
                    FormatPairs(FromWire(trial.configuration())), Remarks(trial)});
  }
  // The case, device and revision are shown only where they tell trials apart.
  for (const size_t column : {6, 5, 4}) {
    const auto as_first = [&](const Row& row) { return row[column] == rows[1][column]; };
    if (!std::all_of(rows.begin() + 1, rows.end(), as_first)) continue;
    for (Row& row : rows) row.erase(row.begin() + column);
  }
  PrintTable(rows);
}

absl::Status PrintLog(const StoreClient& store, const TrialsArguments& arguments, bool as_json) {
  ASSIGN_OR_RETURN(const v1::LoggedTrial logged, store.GetTrial(arguments.study, *arguments.log));
  if (as_json) {
    Json json = ToJson(logged.trial());
    json["log"] = logged.log();
    PrintJson(json);
  } else {
    const std::string text = logged.log().empty() ? logged.trial().reason() + "\n" : logged.log();
    std::fwrite(text.data(), 1, text.size(), stdout);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status TrialsCommand(const CommonArguments& common, const TrialsArguments& arguments) {
  ASSIGN_OR_RETURN(const Filter filter, Filter::From(arguments));
  ASSIGN_OR_RETURN(const auto store, OpenStore(common, Access::kRead));
  RETURN_IF_ERROR(RequireStudy(*store, arguments.study));
  if (arguments.log) return PrintLog(*store, arguments, common.json);

  v1::ListTrialsRequest request;
  request.set_study(arguments.study);
  request.set_with_samples(arguments.samples);
  Trials trials;
  RETURN_IF_ERROR(store->ForEachTrial(request, [&](const v1::Trial& trial) {
    if (!filter.Passes(trial)) return;
    if (common.json && !arguments.fastest) return PrintJson(ToJson(trial));
    trials.push_back(trial);
  }));
  if (arguments.fastest) {
    const auto other =
        std::ranges::adjacent_find(trials, std::not_equal_to(), &v1::Trial::timing_method);
    if (other != trials.end()) {
      return BadInput(
          "times by {} and by {} cannot be ranked together; choose with --revision {} or {}",
          other[0].timing_method(), other[1].timing_method(),
          other[0].key().revision().substr(0, kShortId),
          other[1].key().revision().substr(0, kShortId));
    }
    std::ranges::stable_sort(trials, {}, &v1::Trial::time_us);
    trials.resize(std::min(trials.size(), *arguments.fastest));
  }
  if (common.json) {
    for (const v1::Trial& trial : trials) PrintJson(ToJson(trial));
  } else {
    (arguments.csv ? PrintAsCsv : PrintAsTable)(trials);
  }
  return absl::OkStatus();
}

}  // namespace tuner
