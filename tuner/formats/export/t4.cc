#include "tuner/formats/export/t4.h"

#include <absl/strings/str_join.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "common/records/outcome.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

using Json = nlohmann::ordered_json;

std::string Dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ObjectOf(const WireValues& values) {
  Json json = Json::object();
  for (const auto& [name, value] : FromWire(values)) {
    json[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return json;
}

const char* InvalidityOf(v1::Outcome outcome) {
  switch (outcome) {
    case v1::OUTCOME_OK:
      return "correct";
    case v1::OUTCOME_BUILD_FAILED:
    case v1::OUTCOME_BUILD_KILLED:
      return "compile";
    case v1::OUTCOME_WRONG_RESULT:
      return "correctness";
    case v1::OUTCOME_BUILD_TIMEOUT:
    case v1::OUTCOME_RUN_TIMEOUT:
    case v1::OUTCOME_TOO_SLOW:
      return "timeout";
    default:
      return "runtime";
  }
}

Json MeasurementsOf(const v1::Trial& trial) {
  Json measurements = Json::array();
  const auto add = [&](const std::string& name, Json value, const char* unit) {
    Json& measurement = measurements.emplace_back();
    measurement["name"] = name;
    measurement["value"] = std::move(value);
    measurement["unit"] = unit;
  };
  // A failure has text for its time, as in Kernel Tuner's files, so that no reader ranks it.
  const bool is_timed = trial.outcome() == v1::OUTCOME_OK;
  add("time", is_timed ? Json(trial.time_us()) : Json(NameOf(trial.outcome())), "us");
  for (const auto& [name, value] :
       std::map<std::string, double>(trial.metrics().begin(), trial.metrics().end())) {
    if (std::isfinite(value)) add(name, value, "");
  }
  return measurements;
}

Json OursOf(const v1::Search& current, const v1::Trial& trial) {
  Json json;
  const auto add_unless = [&](const char* name, const std::string& text, const std::string& usual) {
    if (text != usual) json[name] = text;
  };
  json["id"] = trial.id();
  json["case"] = ObjectOf(trial.key().case_values());
  json["outcome"] = NameOf(trial.outcome());
  json["purpose"] = NameOf(trial.purpose());
  if (trial.outcome() != v1::OUTCOME_OK && IsUsableTime(trial.time_us())) {
    json["time_us"] = trial.time_us();
  }
  if (trial.baseline()) json["baseline"] = true;
  add_unless("reason", trial.reason(), "");
  add_unless("label", trial.label(), "");
  add_unless("timing_method", trial.timing_method(), "");
  add_unless("device_id", trial.device_id(), "");
  add_unless("device", trial.key().device_model(), current.device_model());
  add_unless("revision", trial.key().revision(), current.revision());
  add_unless("toolchain", trial.key().toolchain(), current.toolchain());
  return json;
}

Json ResultOf(const v1::Search& current, const v1::Trial& trial) {
  Json json;
  json["timestamp"] =
      absl::FormatTime("%Y-%m-%d %H:%M:%E6S%Ez", absl::FromUnixMicros(trial.finished_unix_us()),
                       absl::UTCTimeZone());
  json["configuration"] = ObjectOf(trial.configuration());
  json["times"]["runtimes"] =
      std::vector<double>(trial.samples_us().begin(), trial.samples_us().end());
  json["invalidity"] = InvalidityOf(trial.outcome());
  json["correctness"] = trial.checked() ? 1 : 0;
  json["measurements"] = MeasurementsOf(trial);
  json["objectives"].push_back("time");
  json["tuner"] = OursOf(current, trial);
  return json;
}

Json MetadataOf(const v1::Search& current) {
  Json json;
  json["autotuner"] = "tuner";
  json["autotuner_version"] = current.tuner_version();
  json["timeunit"] = "microseconds";
  json["device"] = current.device_model();
  json["study"] = current.study().name();
  json["revision"] = current.revision();
  json["toolchain"] = current.toolchain();
  json["search"] = current.id();
  return json;
}

}  // namespace

absl::StatusOr<std::string> WriteT4(const v1::Search& current,
                                    const std::vector<v1::Trial>& trials) {
  std::vector<const v1::Trial*> ordered;
  ordered.reserve(trials.size());
  for (const v1::Trial& trial : trials) ordered.push_back(&trial);
  std::ranges::sort(ordered, {}, [](const v1::Trial* trial) {
    return std::pair<int64_t, std::string_view>(trial->finished_unix_us(), trial->id());
  });
  std::vector<std::string> results;
  std::vector<std::string> references;
  for (const v1::Trial* trial : ordered) {
    (trial->purpose() == v1::PURPOSE_REFERENCE ? references : results)
        .push_back(Dump(ResultOf(current, *trial)));
  }
  if (results.empty())
    return NotFound("study '{}' has no trials to export", current.study().name());

  // A result on each line, for diffs.
  std::string text =
      fmt::format("{{\n\"schema_version\": \"1.0.0\",\n\"metadata\": {},\n\"results\": [\n{}\n]",
                  Dump(MetadataOf(current)), absl::StrJoin(results, ",\n"));
  if (!references.empty()) {
    text += fmt::format(",\n\"references\": [\n{}\n]", absl::StrJoin(references, ",\n"));
  }
  return text + "\n}\n";
}

}  // namespace tuner
