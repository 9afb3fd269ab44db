#include "tuner/advice/observed.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/space/parameters.h"
#include "search/space/study_formulas.h"
#include "store/service/store_client.h"
#include "tuner/source/scratch_folder.h"

namespace tuner {
namespace {

// Two values are a choice, and no range.
constexpr size_t kLeastValuesOfRange = 3;

// The best time for each value of each parameter, by their texts.
using BestTimes = std::map<std::string, std::map<std::string, double>>;

// Sorted. Empty unless they are numbers that form a range.
std::vector<double> RangeOf(const v1::Parameter& parameter) {
  v1::Study alone;
  *alone.add_parameters() = parameter;
  const absl::StatusOr<std::vector<Parameter>> read = ReadParameters(alone);
  if (!read.ok() || read->front().values.size() < kLeastValuesOfRange) return {};
  std::vector<double> numbers;
  for (const Value& value : read->front().values) {
    if (const std::optional<double> number = AsNumber(value)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  // A list such as 0, 1, 2, 3 numbers the modes of something.
  const bool are_modes = !parameter.ints().empty() && numbers.front() == 0 &&
                         numbers.back() == static_cast<double>(numbers.size() - 1);
  return are_modes ? std::vector<double>() : numbers;
}

// The value that would continue the range past `end`. Sizes do not go below 1.
std::optional<double> Beyond(double end, double next, bool is_whole) {
  const bool doubles = end == 2 * next || next == 2 * end;
  double beyond = doubles && end != 0 && next != 0 ? end * end / next : end + (end - next);
  if (beyond <= 0 && end >= 0) beyond = end / 2;
  if (is_whole) beyond = std::trunc(beyond);
  if ((beyond <= 0 && end >= 0) || std::abs(beyond) > 0x1p62) return std::nullopt;
  return beyond;
}

std::optional<Observed::Edge> EdgeOf(const v1::Parameter& parameter, const StudyFormulas& formulas,
                                     const Observed& observed, const BestTimes& best_times) {
  const std::vector<double> range = RangeOf(parameter);
  const Value* value = observed.study_values.Find(parameter.name());
  if (range.empty() || value == nullptr) return std::nullopt;
  const bool is_greatest = AsNumber(*value) == range.back();
  if (!is_greatest && AsNumber(*value) != range.front()) return std::nullopt;
  const bool is_whole = parameter.floats().empty();
  const std::optional<double> next =
      Beyond(*AsNumber(*value), range[is_greatest ? range.size() - 2 : 1], is_whole);
  if (!next) return std::nullopt;
  Value beyond = *next;
  if (is_whole) beyond = static_cast<int64_t>(*next);

  Values scope = observed.study_values;
  scope.Set(parameter.name(), beyond);
  if (formulas.Broken({}, scope)) return std::nullopt;
  std::optional<double> rival_us;
  for (const auto& [text, time_us] : best_times.at(parameter.name())) {
    if (text != CanonicalText(*value)) rival_us = std::min(rival_us.value_or(time_us), time_us);
  }
  if (!rival_us) return std::nullopt;
  return Observed::Edge{parameter.name(), *value, beyond, is_greatest, *rival_us};
}

// An import has no known range, and a regression case is never searched.
bool IsSearched(const v1::Search& search, const v1::Key& key) {
  return search.purpose() != v1::PURPOSE_IMPORT &&
         std::ranges::none_of(search.study().cases(), [&](const v1::Case& one) {
           return one.regression_only() &&
                  ParsePairs(one.values()).value_or(Values()) == FromWire(key.case_values());
         });
}

absl::StatusOr<std::vector<Inspection::Task>> LongestTasks(const StoreClient& store,
                                                           const v1::Trial& trial) {
  const auto& files = trial.profile_files();
  const auto trace = std::find_if(files.rbegin(), files.rend(), [](const v1::FileEntry& file) {
    return file.has_hash() && absl::EndsWith(file.path(), "merged_swimlane.json");
  });
  if (trace == files.rend()) return std::vector<Inspection::Task>();
  ASSIGN_OR_RETURN(const std::string content, store.GetBlob(trace->hash()));
  const fs::path name = "swimlane.json";
  ScratchFolder folder;
  RETURN_IF_ERROR(folder.Put(name, content));
  const absl::StatusOr<Inspection> inspection = InspectProfile(folder.path() / name, {});
  return inspection.ok() ? inspection->longest_tasks : std::vector<Inspection::Task>();
}

}  // namespace

Observed ObserveProfile(const Inspection& inspection) {
  return {.format = inspection.format,
          .time_us = inspection.duration_us.value_or(0),
          .one_kernel = inspection.timed_kernels.size() <= 1,
          .metrics = inspection.metrics,
          .longest_tasks = inspection.longest_tasks};
}

Observed ObserveTrial(const v1::Search& search, const v1::Trial& trial) {
  const v1::Study& study = search.study();
  const v1::Reader& reader = study.measure().reader();
  Observed observed{
      .format = reader.format(),
      .time_us = trial.time_us(),
      .one_kernel = reader.kernels_size() <= 1 && std::ranges::count(reader.kernels(), "*") == 0,
      .metrics = {trial.metrics().begin(), trial.metrics().end()},
      .hardware = HardwareOf(study, FromWire(search.hardware())).value_or(Values())};
  const Values configuration = FromWire(trial.configuration());
  observed.parameters = configuration.Names();
  observed.study_values = StudyFormulas::Read(study, observed.hardware)
                              .value_or(StudyFormulas())
                              .Scope(FromWire(trial.key().case_values()), configuration);
  return observed;
}

absl::StatusOr<Observed> ObserveStored(const StoreClient& store, const v1::Search& search,
                                       const v1::Trial& trial) {
  Observed observed = ObserveTrial(search, trial);
  ASSIGN_OR_RETURN(observed.longest_tasks, LongestTasks(store, trial));
  return observed;
}

absl::StatusOr<Observed> ObserveWinner(const StoreClient& store, const v1::Search& search,
                                       const v1::Key& key, const Values& configuration) {
  v1::ListTrialsRequest request;
  *request.mutable_key() = key;
  std::optional<v1::Trial> newest;
  BestTimes best_times;
  std::set<std::string> timed;
  const auto richness = [](const v1::Trial& trial) {
    return std::pair(!trial.metrics().empty(), !trial.profile_files().empty());
  };
  RETURN_IF_ERROR(store.ForEachTrial(request, [&](const v1::Trial& trial) {
    if (trial.outcome() != v1::OUTCOME_OK || trial.purpose() == v1::PURPOSE_REFERENCE) return;
    const Values values = FromWire(trial.configuration());
    timed.insert(values.Identity());
    for (const auto& [name, value] : values) {
      double& best = best_times[name].emplace(CanonicalText(value), trial.time_us()).first->second;
      best = std::min(best, trial.time_us());
    }
    if (values == configuration && (!newest || richness(trial) >= richness(*newest)))
      newest = trial;
  }));
  if (!newest) return NotFound("'{}' has no successful trial", FormatPairs(configuration));

  ASSIGN_OR_RETURN(Observed observed, ObserveStored(store, search, *newest));
  // With so few, no difference in time can be laid to one parameter.
  if (timed.size() <= configuration.size() || !IsSearched(search, key)) return observed;
  ASSIGN_OR_RETURN(const auto formulas, StudyFormulas::Read(search.study(), observed.hardware));
  for (const v1::Parameter& parameter : search.study().parameters()) {
    if (!best_times.contains(parameter.name())) continue;
    if (const auto edge = EdgeOf(parameter, formulas, observed, best_times)) {
      observed.edges.push_back(*edge);
    }
  }
  return observed;
}

}  // namespace tuner
