#include "tuner/serve/http_api.h"

#include <absl/strings/str_replace.h>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/workflows/views.h"

namespace tuner {

struct ApiCall {
  // Refuses a faulty query, and then a study that the database lacks.
  absl::Status Check(const std::string& study) const {
    RETURN_IF_ERROR(query.Finish());
    const absl::Status known = RequireStudy(*context.open_store, study);
    return absl::IsInvalidArgument(known) ? absl::NotFoundError(known.message()) : known;
  }

  Context context;
  HttpQuery query;
};

namespace {

constexpr size_t kUsualListLength = 100;
constexpr size_t kLongestList = 10'000;
constexpr size_t kMostAnswersListed = 1000;
constexpr size_t kLargestOffset = 1'000'000;
constexpr size_t kMostChartsKept = 64;

template <typename Item>
absl::StatusOr<Json> ListOf(const absl::StatusOr<std::vector<Item>>& items) {
  RETURN_IF_ERROR(items.status());
  Json list = Json::array();
  for (const Item& item : *items) list.push_back(ToJson(item));
  return list;
}

BestQuery ScopeOf(HttpQuery& query) {
  return {.study = query.Required("study"),
          .device_model = query.Text("device"),
          .release = {query.Text("release"), query.Flag("latest"), query.Text("toolchain")}};
}

absl::StatusOr<Json> GetStudies(ApiCall& call) {
  RETURN_IF_ERROR(call.query.Finish());
  return ListOf(ListStudies(call.context));
}

absl::StatusOr<Json> GetCases(ApiCall& call) {
  const std::string study = call.query.Required("study");
  RETURN_IF_ERROR(call.Check(study));
  ASSIGN_OR_RETURN(const auto cases, ListTriedCases(call.context, study));
  Json list = Json::array();
  for (const v1::KeySummary& one : cases) {
    const Values values = FromWire(one.key().case_values());
    list.push_back({{"case", ToJson(values)},
                    {"pairs", FormatPairs(values)},
                    {"device", one.key().device_model()},
                    {"revision", one.key().revision()},
                    {"trials", one.trials()},
                    {"updated", FormatDate(one.updated_unix_us())}});
  }
  return list;
}

absl::StatusOr<Json> GetTrials(ApiCall& call) {
  HttpQuery& query = call.query;
  TrialsOptions options{.study = query.Required("study"),
                        .cases = query.Repeated("case"),
                        .outcomes = query.Repeated("outcome"),
                        .purposes = query.Repeated("purpose"),
                        .device_model = query.Text("device"),
                        .revision = query.Text("revision"),
                        .label = query.Optional("label"),
                        .fastest = query.Number("fastest", 1, kLongestList),
                        .samples = query.Flag("samples"),
                        .newest_first = query.Flag("newest"),
                        .after_id = query.Text("after"),
                        .limit = query.Number("limit", 1, kLongestList).value_or(kUsualListLength)};
  options.values = query.Rest();
  RETURN_IF_ERROR(call.Check(options.study));
  Json list = Json::array();
  RETURN_IF_ERROR(ListTrials(call.context, options,
                             [&](const v1::Trial& trial) { list.push_back(ToJson(trial)); }));
  return list;
}

absl::StatusOr<Json> GetTrial(ApiCall& call) {
  const std::string study = call.query.Required("study");
  const std::string id = call.query.Required("id");
  RETURN_IF_ERROR(call.Check(study));
  ASSIGN_OR_RETURN(const v1::LoggedTrial logged, ReadLog(call.context, study, id));
  const absl::StatusOr<std::string> diff = DiffOfTrial(call.context, logged.trial());
  Json json = ToJson(logged.trial());
  json["log"] = logged.log();
  json["diff"] = diff.ok() ? Json(*diff) : Json();
  if (!diff.ok()) json["diff_error"] = MessageOf(diff.status());
  return json;
}

absl::StatusOr<Json> GetReleases(ApiCall& call) {
  const std::string study = call.query.Required("study");
  RETURN_IF_ERROR(call.Check(study));
  return ListOf(ListReleases(call.context, study));
}

absl::StatusOr<Json> GetDifference(ApiCall& call) {
  const std::string study = call.query.Required("study");
  const std::string before = call.query.Required("before");
  const std::string after = call.query.Required("after");
  RETURN_IF_ERROR(call.Check(study));
  ASSIGN_OR_RETURN(const auto difference, CompareReleases(call.context, study, before, after));
  return ToJson(difference);
}

absl::StatusOr<Json> GetRounds(ApiCall& call) {
  const std::string study = call.query.Required("study");
  const size_t limit = call.query.Number("limit", 1, kLongestList).value_or(kUsualListLength);
  RETURN_IF_ERROR(call.Check(study));
  ASSIGN_OR_RETURN(const auto rounds, ListEveryonesRounds(call.context, study, limit));
  Json list = Json::array();
  for (const auto& [source, round] : rounds) list.emplace_back(ToJson(round))["source"] = source;
  return list;
}

// One metric with its samples.
class Gauge {
 public:
  Gauge(const char* name, const char* help)
      : name_(name), text_(fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", name, help)) {}

  void Add(std::initializer_list<std::pair<const char*, std::string>> labels, double value) {
    text_ += name_;
    for (char before = '{'; const auto& [label, text] : labels) {
      text_ += fmt::format(
          R"({}{}="{}")", std::exchange(before, ','), label,
          absl::StrReplaceAll(text, {{"\\", R"(\\)"}, {"\"", R"(\")"}, {"\n", R"(\n)"}}));
    }
    text_ += fmt::format("}} {}\n", value);
  }

  const std::string& text() const { return text_; }

 private:
  const char* name_;
  std::string text_;
};

std::string MetricsOf(const std::vector<StudyOverview>& studies) {
  Gauge trials("tuner_study_trials", "Stored trials.");
  Gauge updated("tuner_study_updated_seconds", "When it last got a record, as Unix time.");
  Gauge release("tuner_study_release_info", "The current release.");
  for (const StudyOverview& study : studies) {
    const std::string& name = study.stored.name();
    trials.Add({{"study", name}}, study.stored.trials());
    updated.Add({{"study", name}}, study.stored.updated_unix_us() / 1e6);
    if (!study.release.empty()) release.Add({{"study", name}, {"release", study.release}}, 1);
  }
  return trials.text() + updated.text() + release.text();
}

std::string MetricsOf(const TeamStatus& status) {
  Gauge searches("tuner_searches", "Searches in each state.");
  for (const char* state : {"running", "cancelling", "lost"}) {
    searches.Add({{"state", state}}, std::ranges::count(status.searches, state, StateOf));
  }
  Gauge progress("tuner_search_progress_ratio", "The share of its trials that a search has run.");
  for (const v1::Activity& one : status.searches) {
    progress.Add({{"id", one.id()}, {"study", one.study()}, {"owner", one.owner()}},
                 static_cast<double>(one.trials()) / std::max<uint64_t>(one.most_trials(), 1));
  }
  Gauge devices("tuner_devices", "Devices in each state.");
  for (const char* state : {"working", "idle", "unusable"}) {
    devices.Add({{"state", state}},
                std::ranges::count(status.devices, state, &TeamStatus::Device::state));
  }
  return searches.text() + progress.text() + devices.text();
}

}  // namespace

HttpApi::HttpApi(ServedDatabase& database, Context context, RunnerChoice runners)
    : database_(database),
      context_(std::move(context)),
      runners_(std::move(runners)),
      charts_(kMostChartsKept) {}

absl::StatusOr<Context> HttpApi::CurrentContext() {
  Context context = context_;
  ASSIGN_OR_RETURN(context.open_store, database_.Store());
  return context;
}

absl::StatusOr<Json> HttpApi::Get(const std::string& path, HttpQuery query) {
  ApiCall call{.query = std::move(query)};
  ASSIGN_OR_RETURN(call.context, CurrentContext());
  const std::initializer_list<std::pair<const char*, std::function<absl::StatusOr<Json>(ApiCall&)>>>
      routes = {{"/api/best", std::bind_front(&HttpApi::GetBest, this)},
                {"/api/answers", std::bind_front(&HttpApi::GetAnswers, this)},
                {"/api/studies", GetStudies},
                {"/api/cases", GetCases},
                {"/api/trials", GetTrials},
                {"/api/trial", GetTrial},
                {"/api/releases", GetReleases},
                {"/api/releases/diff", GetDifference},
                {"/api/rounds", GetRounds},
                {"/api/charts", std::bind_front(&HttpApi::GetCharts, this)},
                {"/api/status", std::bind_front(&HttpApi::GetStatus, this)}};
  std::vector<std::string> paths;
  for (const auto& [known, get] : routes) {
    if (path == known) return get(call);
    paths.emplace_back(known);
  }
  return NotFound("there is nothing at {}; there are {}", Listed({path}),
                  Listed(paths, paths.size()));
}

absl::StatusOr<Json> HttpApi::GetBest(ApiCall& call) {
  BestQuery best = ScopeOf(call.query);
  best.top = call.query.Number("top", 1, kMostTop).value_or(1);
  best.exact = call.query.Flag("exact");
  std::vector<std::string> words = call.query.Repeated("case");
  std::ranges::move(call.query.Rest(), std::back_inserter(words));
  RETURN_IF_ERROR(call.query.Finish());
  RETURN_IF_ERROR(best.SetCase(words));
  const absl::StatusOr<Answer> answer = database_.Best(best);
  if (answer.ok()) return ToJson(*answer);
  RETURN_IF_ERROR(call.Check(best.study));
  return answer.status();
}

absl::StatusOr<Json> HttpApi::GetAnswers(ApiCall& call) {
  BestQuery best = ScopeOf(call.query);
  const size_t offset = call.query.Number("offset", 0, kLargestOffset).value_or(0);
  const size_t limit = call.query.Number("limit", 1, kMostAnswersListed).value_or(kUsualListLength);
  RETURN_IF_ERROR(call.Check(best.study));
  ASSIGN_OR_RETURN(const AnsweredCases all, ListAnsweredCases(call.context, best.Scope()));
  best.device_model = all.device_model;
  Json list = Json::array();
  for (size_t i = offset; i < std::min(all.cases.size(), offset + limit); ++i) {
    best.case_values = all.cases[i].values;
    const absl::StatusOr<Answer> answer = database_.Best(best);
    if (!absl::IsNotFound(answer.status())) RETURN_IF_ERROR(answer.status());
    Json& added = list.emplace_back(answer.ok() ? ToJson(*answer)
                                                : ToJson(best.case_values, answer.status()));
    added["name"] = all.cases[i].name;
    added["pairs"] = FormatPairs(best.case_values);
  }
  return Json{{"device", all.device_model},
              {"devices", all.device_models},
              {"release", TextOrNull(all.release)},
              {"cases", all.cases.size()},
              {"answers", std::move(list)}};
}

absl::StatusOr<Json> HttpApi::GetCharts(ApiCall& call) {
  const std::string study = call.query.Required("study");
  const std::string model = call.query.Required("device");
  const std::string pairs = call.query.Text("case");
  const std::string language = call.query.Optional("lang").value_or("en");
  const bool of_parameters = call.query.Flag("parameters");
  RETURN_IF_ERROR(call.Check(study));
  if (language != "en" && language != "zh") return BadInput("lang is 'en' or 'zh'");
  ASSIGN_OR_RETURN(const Values case_values, ParsePairs(pairs));
  ASSIGN_OR_RETURN(const v1::KeySummary newest, NewestKey(call.context, study, model, case_values));
  const std::string key =
      fmt::format("{}{}{}", language, of_parameters, newest.SerializeAsString());
  if (const auto kept = charts_.Find(key)) return *kept;
  ASSIGN_OR_RETURN(
      const CaseCharts drawn,
      DrawCase(call.context, newest.key(),
               language == "zh" ? Language::kChinese : Language::kEnglish, of_parameters));
  Json json = {{"trials", newest.trials()}, {"drawn", drawn.trials}, {"charts", Json::array()}};
  for (const Document::Charts& group : drawn.groups) {
    for (const auto& [caption, svg] : group.charts)
      json["charts"].push_back({{"caption", caption.Text()}, {"svg", svg}, {"small", group.small}});
  }
  charts_.Keep(key, std::make_shared<Json>(json));
  return json;
}

absl::StatusOr<Json> HttpApi::GetStatus(ApiCall& call) {
  RETURN_IF_ERROR(call.query.Finish());
  ASSIGN_OR_RETURN(const TeamStatus status, ReadStatus(call.context, runners_));
  return ToJson(status);
}

absl::StatusOr<std::string> HttpApi::Metrics() {
  ASSIGN_OR_RETURN(const Context context, CurrentContext());
  ASSIGN_OR_RETURN(const auto studies, ListStudies(context));
  ASSIGN_OR_RETURN(const TeamStatus status, ReadStatus(context, runners_));
  return MetricsOf(studies) + MetricsOf(status);
}

}  // namespace tuner
