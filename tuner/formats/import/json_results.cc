#include "tuner/formats/import/json_results.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "common/records/outcome.h"
#include "common/values/median.h"
#include "search/space/parameters.h"
#include "tuner/formats/import/moe_results.h"

namespace tuner {
namespace {

// Not ordered_json, which takes quadratic time over the entries of a cache.
using Json = nlohmann::json;

constexpr double kMillisecond = 1000;
// Older caches write this time for a failure.
constexpr double kFailureTime = 1e20;
constexpr int kMaxDepth = 64;
constexpr int kMaxSamples = 10'000;
constexpr const char* kBlanks = " \t\r\n";
constexpr const char* kIllegal = "the file marks them as illegal";

// Python writes NaN and Infinity, which JSON lacks. They become an empty text. Also refuses deep
// nesting, of which a small file unpacks to more than memory holds.
absl::Status PrepareForParser(std::string& text) {
  bool quoted = false;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == '[' || text[i] == '{')) {
      if (++depth > kMaxDepth)
        return BadInput("it is nested deeper than the limit of {}", kMaxDepth);
    } else if (!quoted && (text[i] == ']' || text[i] == '}')) {
      --depth;
    } else if (!quoted && (text[i] == 'N' || text[i] == 'I')) {
      const std::string_view word = text[i] == 'N' ? "NaN" : "Infinity";
      if (text.compare(i, word.size(), word) != 0) continue;
      if (i > 0 && text[i - 1] == '-') text[i - 1] = ' ';
      text.replace(i, word.size(), word.size(), ' ');
      text.replace(i++, 2, 2, '"');
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> Parse(std::string& text) {
  if (WithoutBom(text).find_first_not_of(kBlanks) == std::string::npos) {
    return BadInput("it is empty");
  }
  RETURN_IF_ERROR(PrepareForParser(text));
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      return BadInput("it is cut off: the JSON ends early, after {} bytes", text.size());
    }
    const std::string_view what = error.what();
    return BadInput("it is not JSON: {}",
                    what.substr(0, what.find("; last read")).substr(what.find(' ') + 1));
  }
}

// Null if there is none.
const Json& Member(const Json& object, const std::string& name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::string TextOf(const Json& json) { return json.is_string() ? json.get<std::string>() : ""; }

// Also one that is written as text. 0 for anything else.
double NumberOf(const Json& json) {
  if (json.is_number()) return json.get<double>();
  double number = 0;
  return absl::SimpleAtod(TextOf(json), &number) ? number : 0;
}

bool IsInt(const Json& json) {
  return json.is_number_unsigned() ? json.get<int64_t>() >= 0 : json.is_number_integer();
}

absl::StatusOr<Value> ValueOf(const Json& json, const std::string& name) {
  if (IsInt(json)) return Value(json.get<int64_t>());
  if (json.is_number()) return Value(json.get<double>());
  if (json.is_boolean()) return Value(json.get<bool>());
  if (json.is_string()) return Value(json.get<std::string>());
  if (json.is_array() && std::ranges::all_of(json, IsInt)) return Value(json.get<IntList>());
  return BadInput("'{}' has no value that is a number, bool, text or list of ints", name);
}

void AddSamples(const Json& samples, double unit_us, v1::Trial& trial) {
  for (const Json& sample : samples) {
    const double time = NumberOf(sample);
    if (time < kFailureTime && IsUsableTime(time * unit_us) &&
        trial.samples_us_size() < kMaxSamples) {
      trial.add_samples_us(time * unit_us);
    }
  }
}

absl::StatusOr<std::vector<Parameter>> ParametersOf(const Json& file) {
  const Json& names = Member(file, "tune_params_keys");
  if (!names.is_array() || names.empty() || !std::ranges::all_of(names, &Json::is_string)) {
    return BadInput("it is not a Kernel Tuner cache: it has no list of names 'tune_params_keys'");
  }
  if (names.size() > kMaxParameters) {
    return BadInput("it has more than the limit of {} parameters", kMaxParameters);
  }
  std::vector<Parameter> parameters;
  for (const Json& name : names) {
    Parameter parameter{.name = TextOf(name)};
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) > 0) {
      return BadInput("'tune_params_keys' has '{}' twice", parameter.name);
    }
    const Json& values = Member(Member(file, "tune_params"), parameter.name);
    if (!values.is_array()) return BadInput("'tune_params' has no list for '{}'", parameter.name);
    std::set<std::string> seen;
    for (const Json& json : values) {
      const absl::StatusOr<Value> value = ValueOf(json, parameter.name);
      RETURN_IF_ERROR(WithContext(value.status(), "'tune_params'"));
      if (seen.insert(CanonicalText(*value)).second) parameter.values.push_back(*value);
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

absl::Status ReadCacheEntry(const Json& entry, const std::vector<Parameter>& parameters,
                            ForeignResult& result) {
  const Json& time = Member(entry, "time");
  if (!time.is_number() && !time.is_string()) return BadInput("it has no 'time'");
  for (const Parameter& parameter : parameters) {
    ASSIGN_OR_RETURN(Value value, ValueOf(Member(entry, parameter.name), parameter.name));
    result.configuration.Set(parameter.name, std::move(value));
  }
  v1::Trial& trial = result.trial;
  if (const std::string failure = TextOf(time); WordsOf(failure) == WordsOf("InvalidConfig")) {
    trial.set_reason(kIllegal);
  } else if (!failure.empty() && NumberOf(time) == 0) {
    trial.set_outcome(FailureNamedBy(failure).value_or(v1::OUTCOME_RUN_FAILED));
    trial.set_reason(failure);
  } else {
    SetTimeOrFailure(NumberOf(time) < kFailureTime ? NumberOf(time) * kMillisecond : 0, trial);
  }
  AddSamples(Member(entry, "times"), kMillisecond, trial);
  SetDateIfAny(TextOf(Member(entry, "timestamp")), trial);
  for (auto item = entry.begin(); item != entry.end(); ++item) {
    if (item->is_number() && item.key() != "time" && !result.configuration.Find(item.key())) {
      (*trial.mutable_metrics())[item.key()] = NumberOf(*item);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<KernelTunerCache> CacheOf(const Json& file) {
  KernelTunerCache cache{.kernel = TextOf(Member(file, "kernel_name"))};
  ASSIGN_OR_RETURN(cache.parameters, ParametersOf(file));
  ForeignResult blank{.device_model = TextOf(Member(file, "device_name"))};
  const Json& size = Member(file, "problem_size");
  const Json& sizes = size.size() == 1 ? size.front() : size;
  if (const auto value = ValueOf(sizes, ""); value.ok() && !sizes.is_string() && !sizes.empty()) {
    blank.case_values.Set("problem_size", *value);
  }
  const Json& entries = Member(file, "cache");
  if (!entries.is_object() || entries.empty()) return BadInput("it has no results under 'cache'");
  cache.results.reserve(entries.size());
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const absl::Status read =
        ReadCacheEntry(*entry, cache.parameters, cache.results.emplace_back(blank));
    if (!read.ok()) return WithContext(read, "the entry '" + entry.key() + "'");
  }
  return cache;
}

// Kernel Tuner closes its cache only when a run ends; until then it stops after an entry's comma.
bool CloseOpenCache(std::string& text) {
  const size_t last = text.find_last_not_of(kBlanks);
  if (last == std::string::npos || !std::string_view(text).substr(0, last + 1).ends_with("},") ||
      text.find("\"tune_params_keys\"") == std::string::npos) {
    return false;
  }
  text.replace(last, 1, "}}");
  return true;
}

// Gives objects' members the order that they have in the file's first object under one key.
class MemberOrder {
 public:
  MemberOrder(std::string_view text, std::string_view key)
      : first_(text.substr(std::min(text.find(key), text.size()), kBytesLookedAt)) {}

  absl::StatusOr<Values> Read(const Json& object) {
    if (object.size() > kMaxParameters) {
      return BadInput("it has more than the limit of {} parameters", kMaxParameters);
    }
    std::multimap<size_t, Values::Entry> members;
    for (auto member = object.begin(); object.is_object() && member != object.end(); ++member) {
      const auto [place, is_new] = places_.try_emplace(member.key());
      if (is_new) place->second = first_.find('"' + member.key() + '"');
      ASSIGN_OR_RETURN(Value value, ValueOf(*member, member.key()));
      members.emplace(place->second, Values::Entry{member.key(), std::move(value)});
    }
    Values values;
    for (auto& [place, member] : members) values.Set(member.name, std::move(member.value));
    return values;
  }

 private:
  static constexpr size_t kBytesLookedAt = 16 << 10;

  std::string_view first_;
  std::map<std::string, size_t> places_;
};

class T4Reader {
 public:
  // Both outlive the reader.
  T4Reader(std::string_view text, const Json& file, std::optional<double> given_unit_us)
      : file_(file),
        parameters_(text, "\"configuration\""),
        cases_(text, "\"case\""),
        given_unit_us_(given_unit_us),
        unit_(Metadata("session", "timeunit")),
        device_(Metadata("compute", "device")) {}

  absl::StatusOr<ResultsFile> Read() {
    ResultsFile read{.format = "T4"};
    RETURN_IF_ERROR(ReadList(Member(file_, "results"), "result", read.results));
    if (read.results.empty()) return BadInput("it has no results under 'results'");
    const size_t configurations = read.results.size();
    RETURN_IF_ERROR(ReadList(Member(file_, "references"), "reference", read.results));
    for (size_t i = configurations; i < read.results.size(); ++i) {
      read.results[i].trial.set_purpose(v1::PURPOSE_REFERENCE);
    }
    return read;
  }

 private:
  // Version 1.1 of the schema puts the metadata in groups.
  std::string Metadata(const std::string& group, const std::string& name) const {
    const Json& metadata = Member(file_, "metadata");
    return TextOf(Member(metadata.contains(name) ? metadata : Member(metadata, group), name));
  }

  absl::Status ReadList(const Json& list, const char* noun, std::vector<ForeignResult>& results) {
    if (list.size() > kMaxImportResults) {
      return BadInput("it has more than the limit of {} results", kMaxImportResults);
    }
    for (size_t i = 0; list.is_array() && i < list.size(); ++i) {
      const absl::Status read = ReadResult(list[i], results.emplace_back());
      if (!read.ok()) return WithContext(read, fmt::format("{} {}", noun, i + 1));
    }
    return absl::OkStatus();
  }

  absl::Status ReadResult(const Json& json, ForeignResult& result) {
    const Json& configuration = Member(json, "configuration");
    if (!configuration.is_object()) return BadInput("it has no 'configuration'");
    ASSIGN_OR_RETURN(result.configuration, parameters_.Read(configuration));
    result.device_model = device_;
    v1::Trial& trial = result.trial;
    SetDateIfAny(TextOf(Member(json, "timestamp")), trial);
    const Json& time = ReadMetrics(json, trial);

    const std::string invalidity = absl::AsciiStrToLower(TextOf(Member(json, "invalidity")));
    static const std::map<std::string, v1::Outcome> kFailures = {
        {"compile", v1::OUTCOME_BUILD_FAILED},
        {"runtime", v1::OUTCOME_RUN_FAILED},
        {"timeout", v1::OUTCOME_RUN_TIMEOUT},
        {"correctness", v1::OUTCOME_WRONG_RESULT}};
    RETURN_IF_ERROR(ReadSamples(json, time, trial));
    if (invalidity == "correct") {
      RETURN_IF_ERROR(ReadTime(time, trial));
    } else if (invalidity == "constraints") {
      trial.set_reason(kIllegal);
    } else if (const auto failure = kFailures.find(invalidity); failure != kFailures.end()) {
      trial.set_outcome(failure->second);
      trial.set_reason(TextOf(Member(time, "value")));
    } else {
      return BadInput(
          "its 'invalidity' is not correct, compile, runtime, timeout, correctness or constraints");
    }
    const Json& correctness = Member(json, "correctness");
    const bool passed = NumberOf(correctness) >= 1 || correctness == true;
    // Kernel Tuner writes 1 for its failures too.
    trial.set_checked(passed && (trial.outcome() == v1::OUTCOME_OK || json.contains("tuner")));
    return json.contains("tuner") ? ReadOurs(Member(json, "tuner"), result) : absl::OkStatus();
  }

  // Gives the measurement that is the time, or null.
  static const Json& ReadMetrics(const Json& json, v1::Trial& trial) {
    static const Json kNone;
    const Json* time = &kNone;
    for (const Json& measurement : Member(json, "measurements")) {
      const std::string name = TextOf(Member(measurement, "name"));
      if (time->is_null() && absl::AsciiStrToLower(name) == "time") {
        time = &measurement;
      } else if (const Json& value = Member(measurement, "value"); value.is_number()) {
        (*trial.mutable_metrics())[name] = NumberOf(value);
      }
    }
    const Json& times = Member(json, "times");
    for (auto item = times.begin(); times.is_object() && item != times.end(); ++item) {
      const std::string name = item.key() + (item.key().ends_with("time") ? "" : "_time");
      if (item->is_number()) (*trial.mutable_metrics())[name] = NumberOf(*item);
    }
    return *time;
  }

  absl::StatusOr<double> Unit(const std::string& first_choice, const std::string& second) const {
    return ChooseTimeUnit(MicrosecondsPer(first_choice.empty() ? second : first_choice),
                          given_unit_us_);
  }

  absl::Status ReadSamples(const Json& json, const Json& time, v1::Trial& trial) const {
    const Json& samples = Member(Member(json, "times"), "runtimes");
    if (samples.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const double unit_us, Unit(unit_, TextOf(Member(time, "unit"))));
    AddSamples(samples, unit_us, trial);
    return absl::OkStatus();
  }

  absl::Status ReadTime(const Json& time, v1::Trial& trial) const {
    if (const Json& value = Member(time, "value"); value.is_number() || value.is_string()) {
      ASSIGN_OR_RETURN(const double unit_us, Unit(TextOf(Member(time, "unit")), unit_));
      SetTimeOrFailure(NumberOf(value) < kFailureTime ? NumberOf(value) * unit_us : 0, trial);
      return absl::OkStatus();
    }
    std::vector<double> samples(trial.samples_us().begin(), trial.samples_us().end());
    if (samples.empty()) return BadInput("it has no measurement 'time' and no 'runtimes'");
    std::ranges::sort(samples);
    SetTimeOrFailure(Median(samples), trial);
    return absl::OkStatus();
  }

  // What WriteT4 adds, since the schema has no place for it.
  absl::Status ReadOurs(const Json& ours, ForeignResult& result) {
    ASSIGN_OR_RETURN(result.case_values, cases_.Read(Member(ours, "case")));
    if (ours.contains("device")) result.device_model = TextOf(Member(ours, "device"));
    v1::Trial& trial = result.trial;
    if (trial.outcome() != v1::OUTCOME_OK) {
      ASSIGN_OR_RETURN(const v1::Outcome outcome, ParseOutcome(TextOf(Member(ours, "outcome"))));
      if (outcome != v1::OUTCOME_OK) trial.set_outcome(outcome);
      trial.set_time_us(std::max(0.0, NumberOf(Member(ours, "time_us"))));
    }
    trial.set_reason(TextOf(Member(ours, "reason")));
    trial.set_label(TextOf(Member(ours, "label")));
    trial.set_device_id(TextOf(Member(ours, "device_id")));
    trial.set_baseline(Member(ours, "baseline") == true);
    return absl::OkStatus();
  }

  const Json& file_;
  MemberOrder parameters_;
  MemberOrder cases_;
  std::optional<double> given_unit_us_;
  std::string unit_;
  std::string device_;
};

bool IsMoeFile(const Json& file) {
  return file.is_object() && std::ranges::any_of(file, [](const Json& entry) {
           return entry.contains("BLOCK_SIZE_M");
         });
}

// A configuration for each number of tokens, and no time.
absl::StatusOr<ResultsFile> MoeResultsOf(std::string_view text, const Json& file) {
  if (file.size() > kMaxImportResults) {
    return BadInput("it has more than the limit of {} results", kMaxImportResults);
  }
  MemberOrder parameters(text, "{");
  ResultsFile read{.format = kMoeFormat};
  for (auto entry = file.begin(); entry != file.end(); ++entry) {
    if (entry.key() == "triton_version") continue;
    const std::string place = "the entry " + QuotedNames({entry.key()});
    int64_t tokens = 0;
    if (!absl::SimpleAtoi(entry.key(), &tokens) || tokens <= 0) {
      return BadInput("{} is not named by a number of tokens", place);
    }
    if (!entry->contains("BLOCK_SIZE_M")) return BadInput("{} has no 'BLOCK_SIZE_M'", place);
    const absl::StatusOr<Values> configuration = parameters.Read(*entry);
    RETURN_IF_ERROR(WithContext(configuration.status(), place));
    for (const auto& [name, value] : *configuration) {
      if (!AsNumber(value)) return BadInput("{}: '{}' is not a number", place, name);
    }
    read.results.push_back({.case_values = {{"M", tokens}}, .configuration = *configuration});
    read.results.back().trial.set_outcome(v1::OUTCOME_OK);
  }
  std::ranges::sort(read.results, {}, [](const auto& one) { return *one.case_values.Find("M"); });
  return read;
}

}  // namespace

absl::StatusOr<KernelTunerCache> ReadKernelTunerCache(std::string text) {
  ASSIGN_OR_RETURN(const Json file, Parse(text));
  return CacheOf(file);
}

bool StartsAsJson(std::string_view text) {
  text = WithoutBom(text);
  // No JSON, but its parser says best what is wrong with these.
  if (text.starts_with("```json") || (text.starts_with("//") && text.find("\n{") != text.npos)) {
    return true;
  }
  const size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string::npos || (text[first] != '{' && text[first] != '[')) return false;
  // A table's title may start with "[draft]".
  const size_t second = text.find_first_not_of(kBlanks, first + 1);
  return text[first] == '{' || second == std::string::npos || text[second] == '{';
}

absl::StatusOr<ResultsFile> ReadJsonResults(std::string text, std::optional<double> unit_us) {
  const bool was_open = CloseOpenCache(text);
  ASSIGN_OR_RETURN(const Json file, Parse(text));
  if (Member(file, "results").is_array()) return T4Reader(text, file, unit_us).Read();
  if (!file.contains("cache") && !file.contains("tune_params_keys")) {
    if (IsMoeFile(file)) return MoeResultsOf(text, file);
    return BadInput("it is neither T4, with a list 'results', nor a Kernel Tuner cache, nor a {}",
                    kMoeFormat);
  }
  RETURN_IF_ERROR(ChooseTimeUnit(kMillisecond, unit_us).status());
  if (Member(file, "cache").size() > kMaxImportResults) {
    return BadInput("it has more than the limit of {} results", kMaxImportResults);
  }
  ASSIGN_OR_RETURN(KernelTunerCache cache, CacheOf(file));
  ResultsFile read{.format = "Kernel Tuner cache", .results = std::move(cache.results)};
  if (was_open) read.notes.emplace_back("the cache was never closed, so its run may not be over");
  return read;
}

}  // namespace tuner
