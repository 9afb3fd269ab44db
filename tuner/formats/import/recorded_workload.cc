#include "tuner/formats/import/recorded_workload.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/status/suggest.h"
#include "common/values/wire.h"
#include "runners/devices/hardware.h"
#include "tuner/formats/import/recording.h"

namespace tuner {
namespace {

using RecordedResults = std::vector<RecordedCase::Result>;

std::vector<std::string> ParameterNames(const std::vector<Parameter>& parameters) {
  std::vector<std::string> names;
  names.reserve(parameters.size());
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

// The recording's results as points of `shared`, which has the same names and gains its values.
RecordedResults Renumbered(const Recording& recording, std::vector<Parameter>& shared) {
  RecordedResults results;
  results.reserve(recording.results.size());
  for (const Recording::Result& result : recording.results) {
    const auto kind = result.time_us ? Observation::Kind::kTimed : Observation::Kind::kFailed;
    results.push_back({Point(shared.size()), {kind, result.time_us.value_or(0)}, result.facts});
  }
  for (size_t own = 0; own < shared.size(); ++own) {
    const auto parameter =
        std::ranges::find(shared, recording.parameters[own].name, &Parameter::name);
    std::vector<uint32_t> places;
    for (const Value& value : recording.parameters[own].values) {
      places.push_back(parameter->IndexOf(value).value_or(parameter->values.size()));
      if (places.back() == parameter->values.size()) parameter->values.push_back(value);
    }
    for (size_t r = 0; r < results.size(); ++r) {
      results[r].point[parameter - shared.begin()] = places[recording.results[r].point[own]];
    }
  }
  return results;
}

}  // namespace

absl::StatusOr<RecordedWorkload> ReadWorkload(const std::vector<fs::path>& paths,
                                              const std::vector<std::string>& run_time) {
  RecordedWorkload workload;
  std::vector<Parameter> shared;
  std::vector<std::pair<Values, RecordedResults>> cases;
  for (const fs::path& path : paths) {
    ASSIGN_OR_RETURN(Recording recording, ReadRecording(path));
    if (cases.empty()) {
      workload = {recording.device, recording.kernel};
      shared = recording.parameters;
    }
    const std::vector<std::string> names = ParameterNames(recording.parameters);
    if (!std::ranges::is_permutation(names, ParameterNames(shared))) {
      return BadInput("{}: it records another kernel than {}: its parameters are {}, not {}",
                      path.string(), paths[0].string(), absl::StrJoin(names, ", "),
                      absl::StrJoin(ParameterNames(shared), ", "));
    }
    if (recording.device != workload.device) recording.case_values.Set("device", recording.device);
    cases.emplace_back(recording.case_values, Renumbered(recording, shared));
  }
  for (const std::string& name : run_time) {
    const auto parameter = std::ranges::find(shared, name, &Parameter::name);
    if (parameter == shared.end()) {
      return BadInput("{}: the run-time value '{}' is not among its parameters{}",
                      paths[0].string(), name, DidYouMean(name, ParameterNames(shared)));
    }
    parameter->run_time = true;
  }
  const Values hardware =
      FromWire(DescribeModel(workload.device).value_or(v1::Device()).hardware());
  for (auto& [values, results] : cases)
    workload.cases.emplace_back(shared, values, std::move(results), 1, hardware);
  return workload;
}

}  // namespace tuner
