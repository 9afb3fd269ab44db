#include "tuner/formats/import/importer.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <set>

#include "common/files/hash.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/space/parameters.h"
#include "tuner/formats/import/fit.h"
#include "tuner/formats/import/json_results.h"
#include "tuner/formats/import/moe_results.h"
#include "tuner/formats/import/stored.h"
#include "tuner/formats/import/table_results.h"
#include "tuner/study/revision.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

using Results = std::vector<ForeignResult>;

constexpr const char* kUnknownModel = "unknown";
constexpr size_t kIdDigits = 20;
constexpr size_t kMaxModels = 100;
// A record must fit one message of gRPC, with room to spare.
constexpr size_t kMaxTrialBytes = 256 << 10;
constexpr size_t kMaxStudyBytes = 2 << 20;

absl::Status CheckOptions(const ImportOptions& options) {
  v1::Study study;
  study.set_name(ValidUtf8(options.study));
  if (const absl::Status checked = CheckSettings(WithDefaults(study)); FieldOf(checked) == "name") {
    return WithContext(checked, "--name");
  }
  if (study.name() != options.study) return BadInput("--name is not UTF-8");
  if (!options.unit.empty() && !MicrosecondsPer(options.unit)) {
    return BadInput("--unit is ns, us, ms or s, not '{}'", options.unit);
  }
  RETURN_IF_ERROR(WithContext(ParsePairs(options.case_pairs).status(), "--case"));
  return WithContext(ParsePairs(options.parameter_pairs).status(), "--set");
}

absl::StatusOr<ResultsFile> ReadResults(const ImportOptions& options, const KnownStudy& known) {
  absl::StatusOr<std::string> text = ReadUnpacked(options.file, kMaxImportBytes);
  RETURN_IF_ERROR(WithContext(text.status(), options.file));
  const std::optional<double> unit_us = MicrosecondsPer(options.unit);
  if (!StartsAsJson(*text)) return ReadTableResults(*text, unit_us, options, known);
  absl::StatusOr<ResultsFile> file = ReadJsonResults(*std::move(text), unit_us);
  RETURN_IF_ERROR(WithContext(file.status(), options.file));
  if (file->format == kMoeFormat) {
    RETURN_IF_ERROR(WithContext(CompleteMoeResults(*file, options, known), options.file));
  }
  return file;
}

// For results whose device nobody names.
std::string DefaultModel(const Results& results, const ImportTarget& stored) {
  const std::set<std::string>& models = stored.known().device_models;
  if (models.size() == 1) return *models.begin();
  // The study may have had only one when this file first came.
  const auto timed = std::ranges::find_if(results, [](const ForeignResult& result) {
    return result.device_model.empty() && result.trial.outcome() == v1::OUTCOME_OK;
  });
  for (const std::string& model : models) {
    if (timed != results.end() && stored.Has(*timed, model)) return model;
  }
  return kUnknownModel;
}

absl::Status SetModels(const ImportOptions& options, const ImportTarget& stored,
                       ResultsFile& file) {
  const std::string usual = DefaultModel(file.results, stored);
  const std::string asked = ValidUtf8(options.device_model);
  const std::set<std::string>& known = stored.known().device_models;
  std::set<std::string> models = known;
  for (ForeignResult& result : file.results) {
    std::string& model = result.device_model;
    if (!asked.empty() || model.empty()) model = asked.empty() ? usual : asked;
    if (models.contains(model)) continue;
    const auto alike = std::ranges::find_if(
        models, [&](const std::string& other) { return absl::EqualsIgnoreCase(other, model); });
    model = alike != models.end() ? *alike : *models.insert(model).first;
    if (models.size() > known.size() + kMaxModels) {
      return BadInput("it names more than the limit of {} device models", kMaxModels);
    }
  }
  if (asked.empty() && !known.empty() && models.size() > known.size()) {
    file.notes.push_back(fmt::format(
        "the study is now on {}, so queries need --device; importing with --device chooses one",
        QuotedNames({models.begin(), models.end()})));
  }
  return absl::OkStatus();
}

// The study that the imports on one model add up to: every value and case seen, in that order.
class ImportedStudy {
 public:
  absl::Status StartFrom(const v1::Study& earlier) {
    ASSIGN_OR_RETURN(const std::vector<Parameter> parameters, ReadParameters(earlier));
    for (const Parameter& parameter : parameters) {
      for (const Value& value : parameter.values) AddValue(parameter.name, value);
    }
    for (const v1::Case& each : earlier.cases()) {
      ASSIGN_OR_RETURN(const Values values, ParsePairs(each.values()));
      case_places_.emplace(values.Identity(), study_.cases_size());
      *study_.add_cases() = each;
    }
    return absl::OkStatus();
  }

  // A case's `line` remembers what was left out of it, so that bf16 never joins fp16 unseen.
  absl::Status Add(const ForeignResult& result, const Values& left_out) {
    for (const auto& [name, value] : result.configuration) AddValue(name, value);
    const auto [place, is_new] =
        case_places_.emplace(result.case_values.Identity(), study_.cases_size());
    if (is_new) study_.add_cases()->set_values(FormatPairs(result.case_values));
    if (left_out.empty() || !checked_cases_.insert(place->second).second) return absl::OkStatus();

    v1::Case& each = *study_.mutable_cases(place->second);
    ASSIGN_OR_RETURN(Values whole, ParsePairs(each.line().empty() ? each.values() : each.line()));
    for (const auto& [name, value] : left_out) {
      if (whole.Find(name) != nullptr && !whole.Includes({{name, value}})) {
        return BadInput(
            "it has {}, but an earlier import of the same case had {}; import under another "
            "name, or --ignore it",
            FormatPairs({{name, value}}), FormatPairs({{name, *whole.Find(name)}}));
      }
    }
    whole.SetAll(left_out);
    each.set_line(FormatPairs(whole));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::Study> Finish(const std::string& name) && {
    study_.set_name(name);
    if (study_.cases_size() == 1 && study_.cases(0).ByteSizeLong() == 0) study_.clear_cases();
    for (const std::string& parameter : names_) Declare(parameter, values_.at(parameter));
    if (static_cast<size_t>(study_.cases_size()) > kMaxCases) {
      return BadInput("the study would have more than the limit of {} cases", kMaxCases);
    }
    if (study_.ByteSizeLong() > kMaxStudyBytes) {
      return BadInput("the study's values and cases would pass the limit of {} MiB",
                      kMaxStudyBytes >> 20);
    }
    RETURN_IF_ERROR(ReadParameters(study_).status());
    return std::move(study_);
  }

 private:
  void AddValue(const std::string& name, const Value& value) {
    const auto [values, is_new] = values_.try_emplace(name);
    if (is_new) names_.push_back(name);
    values->second.insert(value);
  }

  // A study has no kind for lists or for mixed values, but a text with their spelling matches them.
  void Declare(const std::string& name, const std::set<Value>& values) {
    v1::Parameter& parameter = *study_.add_parameters();
    parameter.set_name(name);
    const auto all_are = [&]<typename... Types>() {
      return std::ranges::all_of(
          values, [](const Value& value) { return (std::holds_alternative<Types>(value) || ...); });
    };
    if (all_are.operator()<int64_t>()) {
      for (const Value& value : values) parameter.add_ints(std::get<int64_t>(value));
    } else if (all_are.operator()<bool>()) {
      for (const Value& value : values) parameter.add_bools(std::get<bool>(value));
    } else if (all_are.operator()<int64_t, double>()) {
      std::set<double> numbers;
      for (const Value& value : values) numbers.insert(*AsNumber(value));
      parameter.mutable_floats()->Add(numbers.begin(), numbers.end());
    } else {
      std::set<std::string> texts;
      for (const Value& value : values) texts.insert(CanonicalText(value));
      parameter.mutable_strings()->Add(texts.begin(), texts.end());
    }
  }

  v1::Study study_;
  std::vector<std::string> names_;
  std::map<std::string, std::set<Value>> values_;
  std::map<std::string, int> case_places_;
  std::set<int> checked_cases_;
};

void Summarize(const ResultsFile& file, PreparedImport& prepared) {
  prepared.format = file.format;
  prepared.results = file.results.size();
  prepared.time_column = file.time_column;
  prepared.ignored_columns = file.ignored_columns;
  std::set<std::string> cases;
  std::set<std::string> metrics;
  std::set<std::string> parameters;
  for (const ForeignResult& result : file.results) {
    ++prepared.outcomes[result.trial.outcome()];
    prepared.verified += result.trial.checked();
    if (cases.insert(result.case_values.Identity()).second) {
      prepared.cases.push_back(result.case_values);
    }
    for (const auto& [name, value] : result.configuration) {
      if (parameters.insert(name).second) prepared.parameters.push_back(name);
    }
    for (const auto& [name, value] : result.trial.metrics()) metrics.insert(name);
  }
  prepared.metrics.assign(metrics.begin(), metrics.end());
}

class RecordMaker {
 public:
  RecordMaker(const ImportOptions& options, const std::vector<std::string>& command_line,
              ImportTarget& stored)
      : options_(options), command_line_(command_line), stored_(stored) {}

  // Adds the trials of one model that are new, which it takes out of `file`, and their search.
  absl::Status Add(const std::string& model, ResultsFile& file, const Values& left_out,
                   v1::AppendRequest& records) {
    const v1::Search* earlier = stored_.LastImport(model);
    ImportedStudy imported;
    if (earlier != nullptr) RETURN_IF_ERROR(imported.StartFrom(earlier->study()));
    const int first = records.trials_size();
    bool some_are_stored = false;
    Hasher ids;
    for (ForeignResult& result : file.results) {
      if (result.device_model != model) continue;
      RETURN_IF_ERROR(imported.Add(result, left_out));
      const std::optional<std::string> id = stored_.NewId(result);
      some_are_stored |= !id;
      if (!id) continue;
      ids.AddField(*id);
      ASSIGN_OR_RETURN(*records.add_trials()->mutable_trial(), MakeTrial(result, *id, file.format));
    }
    if (records.trials_size() == first) return absl::OkStatus();

    ASSIGN_OR_RETURN(v1::Study study, std::move(imported).Finish(options_.study));
    // A file that has only grown goes on with its search, unless it has new values or cases.
    const bool goes_on = some_are_stored && earlier != nullptr &&
                         earlier->study().SerializeAsString() == study.SerializeAsString();
    const std::string id = goes_on ? earlier->id() : ids.Finish().substr(0, kIdDigits);
    if (!goes_on) *records.add_searches() = MakeSearch(id, model, std::move(study));
    for (int i = first; i < records.trials_size(); ++i) {
      records.mutable_trials(i)->mutable_trial()->set_search_id(id);
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<v1::Trial> MakeTrial(ForeignResult& result, const std::string& id,
                                      const std::string& format) const {
    v1::Trial trial = std::move(result.trial);
    trial.set_id(id);
    v1::Key& key = *trial.mutable_key();
    key.set_study(options_.study);
    key.set_revision(kImportRevision);
    key.set_device_model(result.device_model);
    *key.mutable_case_values() = ToWire(result.case_values);
    *trial.mutable_configuration() = ToWire(result.configuration);
    if (trial.purpose() != v1::PURPOSE_REFERENCE) trial.set_purpose(v1::PURPOSE_IMPORT);
    trial.set_timing_method("imported " + format);
    // No later than now, or a wrong clock's result would outrank all that follow it.
    const int64_t now = NowUnixUs();
    const int64_t dated = trial.finished_unix_us();
    trial.set_finished_unix_us(dated > 0 ? std::min(dated, now) : now);
    if (trial.ByteSizeLong() <= kMaxTrialBytes) return trial;
    return BadInput("{} is larger than the limit of {} KiB",
                    result.line > 0 ? fmt::format("line {}", result.line) : "a result",
                    kMaxTrialBytes >> 10);
  }

  v1::Search MakeSearch(const std::string& id, const std::string& model, v1::Study study) const {
    v1::Search search;
    search.set_id(id);
    *search.mutable_study() = std::move(study);
    search.set_purpose(v1::PURPOSE_IMPORT);
    search.set_started_unix_us(started_unix_us_);
    for (const std::string& word : command_line_) search.add_command_line(ValidUtf8(word));
    search.set_revision(kImportRevision);
    search.set_device_model(model);
    search.set_tuner_version(Version());
    return search;
  }

  const ImportOptions& options_;
  const std::vector<std::string>& command_line_;
  ImportTarget& stored_;
  const int64_t started_unix_us_ = NowUnixUs();
};

}  // namespace

absl::StatusOr<PreparedImport> PrepareImport(const ImportOptions& options, const StoreClient* store,
                                             const std::vector<std::string>& command_line) {
  RETURN_IF_ERROR(CheckOptions(options));
  ASSIGN_OR_RETURN(ImportTarget stored, ImportTarget::Read(store, options.study));
  ASSIGN_OR_RETURN(ResultsFile file, ReadResults(options, stored.known()));
  const absl::StatusOr<Values> left_out = FitResults(file, options, stored.known());
  RETURN_IF_ERROR(WithContext(left_out.status(), options.file));

  PreparedImport prepared;
  Summarize(file, prepared);
  std::set<std::string> cases;
  for (const Values& values : prepared.cases) cases.insert(values.Identity());
  RETURN_IF_ERROR(stored.LoadTrials(cases));
  RETURN_IF_ERROR(WithContext(SetModels(options, stored, file), options.file));
  std::set<std::string> models;
  for (const ForeignResult& result : file.results) models.insert(result.device_model);
  RecordMaker maker(options, command_line, stored);
  for (const std::string& model : models) {
    RETURN_IF_ERROR(WithContext(maker.Add(model, file, *left_out, prepared.records), options.file));
  }
  prepared.device_models.assign(models.begin(), models.end());
  prepared.notes = std::move(file.notes);
  return prepared;
}

}  // namespace tuner
