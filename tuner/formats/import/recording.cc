#include "tuner/formats/import/recording.h"

#include <algorithm>

#include "tuner/formats/import/json_results.h"

namespace tuner {
namespace {

// Adds the value if it is new.
uint32_t Place(const Value& value, Parameter& parameter) {
  if (const auto index = parameter.IndexOf(value)) return *index;
  parameter.values.push_back(value);
  return parameter.values.size() - 1;
}

absl::StatusOr<Recording> Read(const fs::path& path) {
  ASSIGN_OR_RETURN(std::string text, ReadUnpacked(path, kMaxRecordingBytes));
  ASSIGN_OR_RETURN(KernelTunerCache cache, ReadKernelTunerCache(std::move(text)));
  Recording recording{.device = cache.results[0].device_model,
                      .kernel = cache.kernel,
                      .parameters = std::move(cache.parameters)};
  for (const auto& [name, size] : cache.results[0].case_values) {
    const auto* only = std::get_if<int64_t>(&size);
    recording.case_values.Set(name, only != nullptr ? IntList{*only} : size);
  }
  for (const ForeignResult& read : cache.results) {
    Recording::Result& result = recording.results.emplace_back();
    for (const auto& [name, value] : read.configuration) {
      result.point.push_back(Place(value, recording.parameters[result.point.size()]));
    }
    if (read.trial.outcome() == v1::OUTCOME_OK) result.time_us = read.trial.time_us();
    result.samples_us.assign(read.trial.samples_us().begin(), read.trial.samples_us().end());
    result.failure = read.trial.reason();
    for (const auto& [name, value] : read.trial.metrics()) {
      if (IsBuildFact(name)) result.facts[name] = value;
    }
  }
  std::ranges::sort(recording.results, {}, &Recording::Result::point);
  if (std::ranges::adjacent_find(recording.results, {}, &Recording::Result::point) !=
      recording.results.end()) {
    return BadInput("two entries of 'cache' have the same configuration");
  }
  return recording;
}

}  // namespace

absl::StatusOr<Recording> ReadRecording(const fs::path& path) {
  absl::StatusOr<Recording> recording = Read(path);
  if (recording.ok()) return recording;
  return BadInput("{}: {}", path.string(), MessageOf(recording.status()));
}

}  // namespace tuner
