#include "tuner/cli/json.h"

#include <map>

#include "common/records/outcome.h"
#include "common/values/wire.h"
#include "tuner/cli/output.h"

namespace tuner {

Json ToJson(const v1::Trial& trial) {
  Json json;
  json["id"] = trial.id();
  json["config"] = ToJson(FromWire(trial.configuration()));
  json["case"] = ToJson(FromWire(trial.key().case_values()));
  json["outcome"] = NameOf(trial.outcome());
  json["time_us"] = TimeOrNull(trial.time_us());
  json["purpose"] = NameOf(trial.purpose());
  json["verified"] = trial.checked();
  json["baseline"] = trial.baseline();
  json["reason"] = trial.reason();
  json["label"] = trial.label();
  json["round"] = trial.round();
  json["device"] = trial.key().device_model();
  json["device_id"] = trial.device_id();
  json["runner"] = trial.runner();
  json["revision"] = trial.key().revision();
  json["toolchain"] = trial.key().toolchain();
  json["timing_method"] = trial.timing_method();
  json["search"] = trial.search_id();
  json["finished"] = FormatDate(trial.finished_unix_us());
  json["wall_seconds"] = trial.wall_seconds();
  json["build_cached"] = trial.build_cached();
  json["profile_files"] = trial.profile_files_size();
  json["metrics"] = std::map<std::string, double>(trial.metrics().begin(), trial.metrics().end());
  if (!trial.samples_us().empty()) json["samples_us"] = trial.samples_us();
  if (trial.has_step()) {
    json["step"]["changed_from"] = ToJson(FromWire(trial.step().changed_from()));
    json["step"]["kept"] = trial.step().kept();
  }
  return json;
}

Json ToJson(const Choice& choice) {
  Json json;
  json["config"] = ToJson(choice.configuration);
  json["time_us"] = TimeOrNull(choice.time_us);
  json["verified"] = choice.verified;
  json["confirmed"] = choice.verdict.has_value();
  const v1::Verdict verdict = choice.verdict.value_or(v1::Verdict());
  const v1::Verdict::Speedup& speedup = verdict.speedup();
  json["baseline_time_us"] = TimeOrNull(verdict.baseline_time_us());
  json["speedup"] = verdict.has_speedup() ? Json(speedup.ratio()) : Json();
  json["speedup_interval"] =
      verdict.has_speedup() ? Json::array({speedup.low(), speedup.high()}) : Json();
  json["reference_time_us"] = TimeOrNull(verdict.reference_time_us());
  json["reference_ratio"] = IsUsableTime(verdict.reference_time_us())
                                ? Json(verdict.reference_time_us() / verdict.time_us())
                                : Json();
  return json;
}

void PrintJson(const Json& json) {
  fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace tuner
