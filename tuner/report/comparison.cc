#include "tuner/report/comparison.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/confirmation/answer.h"
#include "tuner/catalogue/catalogue.h"
#include "tuner/report/study_record.h"

namespace tuner {
namespace {

using Measurement = Comparand::Measurement;

constexpr size_t kLeastDigits = 4;
// Each side is given this much, however steady its samples: two runs never agree better.
constexpr double kLeastNoise = 0.01;

// How far a measurement's times lie below and above its own, as factors.
struct Scatter {
  double low = 1 - kLeastNoise;
  double high = 1 + kLeastNoise;
};

// Covers the middle 80% of its samples and of its repeats. Nothing if it has just one time.
std::optional<Scatter> ScatterOf(const Measurement& measurement) {
  std::optional<Scatter> scatter;
  for (std::vector<double> times_us : {measurement.samples_us, measurement.repeats_us}) {
    if (times_us.size() < 2) continue;
    std::ranges::sort(times_us);
    const size_t tail = times_us.size() / 10;
    const Scatter so_far = scatter.value_or(Scatter());
    scatter = {std::min(so_far.low, times_us[tail] / *measurement.time_us),
               std::max(so_far.high, times_us[times_us.size() - 1 - tail] / *measurement.time_us)};
  }
  return scatter;
}

// The trials of one key, which the record points into.
struct LoadedKey {
  std::deque<v1::Trial> trials;
  KeyRecord record;
};

absl::Status LoadKey(const StoreClient& store, const v1::Key& key, LoadedKey& loaded) {
  v1::ListTrialsRequest request;
  *request.mutable_key() = key;
  return store.ForEachTrial(
      request, [&](const v1::Trial& one) { loaded.record.Add(loaded.trials.emplace_back(one)); });
}

absl::StatusOr<Measurement> MeasurementOf(const StoreClient& store, const v1::Trial& trial,
                                          const KeyRecord& record) {
  const v1::Key& key = trial.key();
  const Values configuration = FromWire(trial.configuration());
  Measurement measurement{.device_model = key.device_model(),
                          .case_values = FromWire(key.case_values()),
                          .timing_method = trial.timing_method(),
                          .samples_us = {trial.samples_us().begin(), trial.samples_us().end()},
                          .metrics = {trial.metrics().begin(), trial.metrics().end()}};
  const auto is_timed = [](const v1::Trial& one) {
    return one.outcome() == v1::OUTCOME_OK && IsUsableTime(one.time_us());
  };
  if (is_timed(trial)) measurement.time_us = trial.time_us();
  if (!is_timed(trial)) measurement.failure = NameOf(trial.outcome());
  for (const v1::Trial* other : record.trials) {
    if (is_timed(*other) && FromWire(other->configuration()) == configuration) {
      measurement.repeats_us.push_back(other->time_us());
    }
  }
  ASSIGN_OR_RETURN(const std::vector<v1::Search> searches, store.ListSearches(key.study()));
  const auto search = std::ranges::find(searches, trial.search_id(), &v1::Search::id);
  const bool is_reference = trial.purpose() == v1::PURPOSE_REFERENCE;
  const v1::Study& study =
      search == searches.end() ? v1::Study::default_instance() : search->study();
  measurement.facts = {
      {"fact_study", key.study()},
      {"column_case", FormatPairs(measurement.case_values)},
      {"fact_configuration", is_reference ? NameOf(trial.purpose()) : FormatPairs(configuration)},
      {"column_label", trial.label()},
      {"column_revision", key.revision()},
      {"setup_device", key.device_model()},
      {"setup_toolchain", key.toolchain().substr(0, key.toolchain().find('\n'))},
      {"setup_measure", (is_reference ? study.reference() : study.measure()).command()}};
  return measurement;
}

absl::StatusOr<Measurement> BestUnder(const StoreClient& store, const v1::Key& key) {
  LoadedKey loaded;
  RETURN_IF_ERROR(LoadKey(store, key, loaded));
  ASSIGN_OR_RETURN(const v1::Leaders leaders, store.GetLeaders(key, 1));
  const std::optional<Choice> choice = ChooseAnswer(leaders);
  const v1::Trial* typical =
      choice ? loaded.record.ReadingOf(choice->configuration).typical : nullptr;
  if (loaded.trials.empty()) return NotFound("the revision {} has no trials", key.revision());
  ASSIGN_OR_RETURN(const v1::LoggedTrial logged,
                   store.GetTrial(key.study(), (typical ? *typical : loaded.trials.back()).id()));
  ASSIGN_OR_RETURN(Measurement best, MeasurementOf(store, logged.trial(), loaded.record));
  best.time_us = choice ? std::optional(choice->time_us) : std::nullopt;
  if (!choice && best.failure.empty()) best.failure = NameOf(v1::OUTCOME_WRONG_RESULT);
  return best;
}

// What starts with some digits.
struct Matches {
  std::vector<v1::Trial> trials;
  // By study and revision: the newest key of each device model and case.
  std::map<std::string, std::map<std::string, v1::KeySummary>> revisions;
};

absl::Status AddMatches(const StoreClient& store, const std::string& study,
                        const std::string& digits, Matches& matches) {
  const absl::StatusOr<v1::LoggedTrial> logged = store.GetTrial(study, digits);
  if (logged.ok()) matches.trials.push_back(logged->trial());
  if (!logged.ok() && !absl::IsNotFound(logged.status())) return logged.status();
  ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> keys, store.ListKeys(study));
  for (const v1::KeySummary& summary : keys) {
    const v1::Key& key = summary.key();
    if (!key.revision().starts_with(digits)) continue;
    v1::KeySummary& newest =
        matches.revisions[fmt::format("revision {} of '{}'", key.revision(), study)]
                         [key.device_model() + "\n" + FromWire(key.case_values()).Identity()];
    if (summary.updated_unix_us() >= newest.updated_unix_us()) newest = summary;
  }
  return absl::OkStatus();
}

Prose VerdictOn(const Phrases& say, const Comparison::Pair& pair) {
  for (const auto& [side, measurement] :
       {std::pair("before", &pair.before), std::pair("after", &pair.after)}) {
    if (!*measurement) return say("compare_absent", {{"side", say(side)}});
    if ((*measurement)->time_us) continue;
    return Prose::Alarm(
        say("compare_failed", {{"side", say(side)}, {"outcome", (*measurement)->failure}}));
  }
  if (!pair.Comparable()) return Prose::Alarm(say("compare_no_verdict"));
  const std::optional<bool> is_noise = pair.WithinNoise();
  if (is_noise == true) return say("within_noise");
  const Prose verdict =
      pair.AfterUs() < pair.BeforeUs() ? say("faster") : Prose::Alarm(say("regression"));
  return is_noise ? verdict : verdict + say("separator") + say("compare_noise_unknown");
}

Document::Table FactsOf(const Phrases& say, const Comparison::Pair& pair) {
  Document::Table table{.header = say.Header({"column_item", "before", "after"})};
  std::map<std::string, size_t> rows;
  for (const auto& [column, measurement] :
       {std::pair(1, &pair.before), std::pair(2, &pair.after)}) {
    if (!*measurement) continue;
    auto facts = (*measurement)->facts;
    facts.emplace_back("setup_method", (*measurement)->timing_method);
    facts.emplace_back("fact_samples", std::to_string((*measurement)->samples_us.size()));
    for (const auto& [key, text] : facts) {
      if (text.empty()) continue;
      const auto [row, is_new] = rows.emplace(key, table.rows.size());
      if (is_new) table.rows.push_back({say(key), kMissing, kMissing});
      table.rows[row->second][column] = text;
    }
  }
  return table;
}

Document::Table MetricsOf(const Phrases& say, const Comparison::Pair& pair) {
  Document::Table table{.header =
                            say.Header({"column_metric", "before", "after", "column_change"})};
  for (const auto& [name, values] : pair.BothMetrics()) {
    const auto& [was, is] = values;
    table.rows.push_back({name, Significant(was), Significant(is), PercentChange(was, is)});
  }
  return table;
}

}  // namespace

absl::StatusOr<Comparand> Comparand::OfProfile(const fs::path& path, const v1::Reader& reader) {
  absl::StatusOr<Inspection> inspection = InspectProfile(path, reader);
  if (absl::IsNotFound(inspection.status())) return BadInput("{}", MessageOf(inspection.status()));
  RETURN_IF_ERROR(inspection.status());
  if (const absl::Status& untimed = inspection->duration_us.status(); !untimed.ok()) {
    return BadInput("{}: {}{}", path.native(), MessageOf(untimed),
                    absl::IsFailedPrecondition(untimed) ? "; choose with --kernel" : "");
  }
  return Comparand{
      .name = path,
      .measurements = {
          {.timing_method = inspection->format,
           .time_us = *inspection->duration_us,
           .samples_us = inspection->samples_us,
           .metrics = inspection->metrics,
           .facts = {{"fact_kernel", absl::StrJoin(inspection->timed_kernels, " + ")},
                     {"fact_device_id", absl::StrJoin(inspection->device_ids, ", ")}}}}};
}

absl::StatusOr<Comparand> Comparand::OfStored(const StoreClient& store, const std::string& digits,
                                              const std::string& study) {
  if (digits.size() < kLeastDigits) {
    return BadInput("'{}' is no file or folder, and an id needs at least {} digits", digits,
                    kLeastDigits);
  }
  if (!study.empty()) RETURN_IF_ERROR(RequireStudy(store, study));
  ASSIGN_OR_RETURN(const std::vector<v1::StudySummary> studies, store.ListStudies());
  Matches matches;
  for (const v1::StudySummary& one : studies) {
    if (!study.empty() && one.name() != study) continue;
    RETURN_IF_ERROR(AddMatches(store, one.name(), absl::AsciiStrToLower(digits), matches));
  }
  std::vector<std::string> found;
  for (const v1::Trial& trial : matches.trials) found.push_back("trial " + trial.id());
  for (const auto& [revision, keys] : matches.revisions) found.push_back(revision);
  if (found.empty()) {
    return BadInput("'{}' is no file or folder, and no stored trial or revision starts with it",
                    digits);
  }
  if (found.size() > 1) {
    return BadInput("'{}' may be {}; give more digits, or --study", digits,
                    absl::StrJoin(found, " or "));
  }
  Comparand comparand{.name = digits, .is_revision = matches.trials.empty()};
  if (!comparand.is_revision) {
    LoadedKey loaded;
    RETURN_IF_ERROR(LoadKey(store, matches.trials[0].key(), loaded));
    ASSIGN_OR_RETURN(comparand.measurements.emplace_back(),
                     MeasurementOf(store, matches.trials[0], loaded.record));
    return comparand;
  }
  for (const auto& [place, summary] : matches.revisions.begin()->second) {
    ASSIGN_OR_RETURN(comparand.measurements.emplace_back(), BestUnder(store, summary.key()));
  }
  return comparand;
}

bool Comparison::Pair::Comparable() const {
  return !before || !after || before->device_model.empty() || after->device_model.empty() ||
         (before->device_model == after->device_model && before->case_values == after->case_values);
}

std::optional<bool> Comparison::Pair::WithinNoise() const {
  if (!Comparable() || !BeforeUs() || !AfterUs()) return std::nullopt;
  const std::optional<Scatter> first = ScatterOf(*before);
  const std::optional<Scatter> second = ScatterOf(*after);
  // One that was timed once is taken to scatter as the other does.
  const Scatter was = first.value_or(second.value_or(Scatter()));
  const Scatter is = second.value_or(was);
  const bool overlap = *BeforeUs() * was.low <= *AfterUs() * is.high &&
                       *AfterUs() * is.low <= *BeforeUs() * was.high;
  return overlap || first || second ? std::optional(overlap) : std::nullopt;
}

Comparison::Pair::MetricPairs Comparison::Pair::BothMetrics() const {
  MetricPairs metrics;
  for (const auto& [name, value] : before ? before->metrics : Metrics())
    metrics[name].first = value;
  for (const auto& [name, value] : after ? after->metrics : Metrics()) metrics[name].second = value;
  return metrics;
}

absl::StatusOr<Comparison> Comparison::Of(const Comparand& before, const Comparand& after) {
  for (const Measurement& one : before.measurements) {
    const auto other = std::ranges::find_if(after.measurements, [&](const Measurement& each) {
      return each.timing_method != one.timing_method;
    });
    if (other == after.measurements.end()) continue;
    return BadInput(
        "{} was timed by {} and {} by {}; times from different timing methods cannot be compared",
        before.name, one.timing_method, after.name, other->timing_method);
  }
  Comparison comparison{.before_name = before.name, .after_name = after.name};
  std::vector<Pair>& pairs = comparison.pairs;
  if (before.measurements.size() + after.measurements.size() == 2 &&
      !(before.is_revision && after.is_revision)) {
    pairs = {{before.measurements[0], after.measurements[0]}};
    return comparison;
  }
  for (const Measurement& one : before.measurements) pairs.push_back({.before = one});
  for (const Measurement& one : after.measurements) {
    const auto same = std::ranges::find_if(pairs, [&](const Pair& pair) {
      return pair.Either().device_model == one.device_model &&
             pair.Either().case_values == one.case_values;
    });
    (same == pairs.end() ? pairs.emplace_back() : *same).after = one;
  }
  if (std::ranges::none_of(pairs, [](const Pair& pair) { return pair.before && pair.after; })) {
    return BadInput("{} and {} have no case and device model in common", before.name, after.name);
  }
  return comparison;
}

Document Comparison::ToDocument(const Phrases& say) const {
  Document document{.title =
                        say("title_compare", {{"before", before_name}, {"after", after_name}})};
  std::set<std::string> models;
  for (const Pair& pair : pairs) models.insert(pair.Either().device_model);
  const auto name_of = [&](const Pair& pair) {
    const std::string model = models.size() > 1 ? pair.Either().device_model : "";
    const Prose name = Prose::Join({FormatPairs(pair.Either().case_values), model}, say("comma"));
    return name.empty() ? kMissing : name;
  };
  Document::Table times{.header = say.Header({"column_case", "column_before", "column_after",
                                              "column_change", "column_verdict"})};
  for (const Pair& pair : pairs) {
    times.rows.push_back({name_of(pair), Decimals(pair.BeforeUs()), Decimals(pair.AfterUs()),
                          PercentChange(pair.BeforeUs(), pair.AfterUs()), VerdictOn(say, pair)});
  }
  if (pairs.size() == 1) {
    times.header.erase(times.header.begin());
    times.rows[0].erase(times.rows[0].begin());
  }
  document.Add(std::move(times));
  for (const Pair& pair : pairs) {
    if (pairs.size() > 1) document.AddHeading(2, name_of(pair));
    if (!pair.Comparable()) document.Add(Prose::Alarm(say("compare_unlike")));
    document.Add(FactsOf(say, pair));
    if (Document::Table metrics = MetricsOf(say, pair); !metrics.rows.empty()) {
      document.Add(std::move(metrics));
    }
  }
  return document;
}

}  // namespace tuner
