#include "tuner/workflows/json.h"

#include <map>

#include "common/records/outcome.h"
#include "common/text/format.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

Json RatioOrNull(double ratio) { return ratio > 0 ? Json(ratio) : Json(); }

void AddSpeedup(const v1::Verdict::Speedup& speedup, Json& json) {
  json["speedup"] = RatioOrNull(speedup.ratio());
  json["speedup_interval"] =
      speedup.ratio() > 0 ? Json::array({speedup.low(), speedup.high()}) : Json();
}

Json RoundCaseToJson(const v1::Round::Case& one) {
  const bool ran = one.outcome() != v1::OUTCOME_UNSPECIFIED;
  Json json = {
      {"case", ToJson(FromWire(one.values()))},
      {"name", one.label()},
      {"weight", one.weight()},
      {"config", ToJson(FromWire(one.configuration()))},
      {"verdict", one.verdict() == v1::ROUND_UNJUDGED ? Json() : Json(NameOf(one.verdict()))},
      {"outcome", ran ? Json(NameOf(one.outcome())) : Json()},
      {"reason", one.reason()},
      {"trial", ran ? Json(one.trial_id()) : Json()},
      {"time_us", TimeOrNull(one.time_us())},
      {"accepted_time_us", TimeOrNull(one.accepted_time_us())},
      {"original_time_us", TimeOrNull(one.original_time_us())},
      {"reference_time_us", TimeOrNull(one.reference_time_us())}};
  AddSpeedup(one.speedup(), json);
  return json;
}

}  // namespace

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

Json ToJson(const Answer& answer) {
  Json json = ToJson(answer.choice);
  json["match"] = answer.inferred() ? "inferred" : "exact";
  json["stale"] = answer.stale;
  json["case"] = ToJson(FromWire(answer.key.case_values()));
  json["device"] = answer.key.device_model();
  json["revision"] = answer.key.revision();
  json["toolchain"] = answer.key.toolchain();
  json["release"] = TextOrNull(answer.release);
  json["neighbours"] = Json::array();
  for (const Answer::Neighbour& neighbour : answer.neighbours) {
    json["neighbours"].push_back({{"case", ToJson(FromWire(neighbour.key.case_values()))},
                                  {"distance", neighbour.distance},
                                  {"configurations", neighbour.configurations},
                                  {"time_us", TimeOrNull(neighbour.time_us)}});
  }
  const auto add = [&](const Choice& choice) {
    json["top"].push_back({{"config", ToJson(choice.configuration)},
                           {"time_us", TimeOrNull(choice.time_us)},
                           {"verified", choice.verified}});
  };
  add(answer.choice);
  std::ranges::for_each(answer.runners_up, add);
  return json;
}

Json ToJson(const v1::Round& round) {
  Json json = {{"round", round.number()},
               {"label", round.label()},
               {"verdict", NameOf(round.verdict())},
               {"reason", round.reason()}};
  AddSpeedup(round.speedup(), json);
  json["speedup_over_original"] = RatioOrNull(round.speedup_over_original());
  json["tried"] = std::vector<std::string>(round.tried().begin(), round.tried().end());
  json["repeats"] = round.repeats();
  json["device"] = round.device_model();
  json["revision"] = round.revision();
  json["finished"] = FormatDate(round.finished_unix_us());
  for (const v1::Round::Case& one : round.cases()) json["cases"].push_back(RoundCaseToJson(one));
  return json;
}

Json ToJson(const Values& asked, const absl::Status& why_unanswered) {
  return {{"config", nullptr}, {"case", ToJson(asked)}, {"error", MessageOf(why_unanswered)}};
}

Json ToJson(const StudyOverview& overview) {
  return {{"name", overview.stored.name()},
          {"trials", overview.stored.trials()},
          {"cases", overview.cases},
          {"revisions", overview.revisions},
          {"updated", FormatDate(overview.stored.updated_unix_us())},
          {"devices", overview.device_models},
          {"release", TextOrNull(overview.release)}};
}

Json ToJson(const ReleaseOverview& overview) {
  const v1::Publication& publication = overview.publication;
  Json json;
  json["study"] = publication.study();
  json["release"] = publication.name();
  json["current"] = overview.current;
  json["published"] = FormatDate(publication.published_unix_us());
  json["by"] = publication.publisher();
  json["revision"] = publication.revision();
  json["source"] = publication.source_dir();
  json["note"] = publication.note();
  json["cases"] = overview.cases;
  for (const v1::Search& target : overview.targets) {
    json["targets"].push_back(
        {{"device", target.device_model()}, {"toolchain", target.toolchain()}});
  }
  const auto& restoration = overview.restoration;
  json["restored"] = restoration ? Json(FormatDate(restoration->published_unix_us())) : Json();
  json["restored_by"] = restoration ? Json(restoration->publisher()) : Json();
  return json;
}

Json ToJson(const ReleaseDifference& difference) {
  const auto side = [](const v1::Verdict* verdict) -> Json {
    if (verdict == nullptr) return nullptr;
    return {{"config", ToJson(FromWire(verdict->winner()))},
            {"time_us", verdict->time_us()},
            {"toolchain", verdict->key().toolchain()}};
  };
  Json json = {{"before", difference.before->name()}, {"after", difference.after->name()}};
  for (const ReleaseChange& change : difference.changes) {
    json["cases"].push_back({{"case", ToJson(change.case_values)},
                             {"device", change.device_model},
                             {"change", change.Kind()},
                             {"before", side(change.before)},
                             {"after", side(change.after)}});
  }
  return json;
}

Json ToJson(const v1::Activity& search) {
  Json json;
  json["id"] = search.id();
  json["study"] = search.study();
  json["owner"] = search.owner();
  json["state"] = StateOf(search);
  json["purpose"] = NameOf(search.purpose());
  json["started"] = FormatDate(search.started_unix_us());
  json["revision"] = search.revision();
  json["trials"] = search.trials();
  json["most_trials"] = search.most_trials();
  json["seconds_left"] =
      search.has_seconds_left() && !search.lost() ? Json(search.seconds_left()) : Json();
  json["case"] = ToJson(FromWire(search.case_values()));
  json["config"] = search.best_time_us() > 0 ? ToJson(FromWire(search.best())) : Json();
  json["time_us"] = TimeOrNull(search.best_time_us());
  json["baseline_time_us"] = TimeOrNull(search.baseline_time_us());
  json["silent_seconds"] = search.silent_seconds();
  json["cancelled_by"] = TextOrNull(search.cancelled_by());
  return json;
}

Json ToJson(const TeamStatus& status) {
  Json json = {
      {"searches", Json::array()}, {"devices", Json::array()}, {"silent_runners", Json::array()}};
  for (const v1::Activity& search : status.searches) json["searches"].push_back(ToJson(search));
  for (const auto& [runner, id, model, state, doing] : status.devices) {
    json["devices"].push_back(
        {{"runner", runner}, {"id", id}, {"model", model}, {"state", state}, {"doing", doing}});
  }
  for (const auto& [runner, why] : status.silent_runners)
    json["silent_runners"].push_back({{"runner", runner}, {"error", why}});
  return json;
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string StateOf(const v1::Activity& search) {
  if (search.lost()) return "lost";
  return search.cancelled_by().empty() ? "running" : "cancelling";
}

std::string ToLine(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tuner
