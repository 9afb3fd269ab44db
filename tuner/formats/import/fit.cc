#include "tuner/formats/import/fit.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "common/values/pairs.h"
#include "search/space/parameters.h"
#include "tuner/formats/import/cells.h"

namespace tuner {
namespace {

using Names = std::vector<std::string>;
using Results = std::vector<ForeignResult>;
// A result's case or its configuration.
using Part = Values ForeignResult::*;

constexpr Part kCase = &ForeignResult::case_values;
constexpr Part kConfiguration = &ForeignResult::configuration;
constexpr size_t kMaxNames = 2 * kMaxParameters;

bool Has(const Names& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

bool IsReference(const ForeignResult& result) {
  return result.trial.purpose() == v1::PURPOSE_REFERENCE;
}

std::string PlaceOf(const ForeignResult& result) {
  return result.line > 0 ? fmt::format("line {}", result.line) : "a result";
}

// In the order of first sight. Stops past kMaxNames.
Names NamesIn(const Results& results, Part part) {
  Names names;
  std::unordered_set<std::string_view> seen;
  for (const ForeignResult& result : results) {
    for (const auto& [name, value] : result.*part) {
      if (names.size() <= kMaxNames && seen.insert(name).second) names.push_back(name);
    }
  }
  return names;
}

// The value that all results with the name have, or null if they differ.
const Value* SharedValue(const Results& results, Part part, const std::string& name) {
  const Value* shared = nullptr;
  for (const ForeignResult& result : results) {
    const Value* value = (result.*part).Find(name);
    if (value != nullptr && shared != nullptr && *value != *shared) return nullptr;
    if (value != nullptr) shared = value;
  }
  return shared;
}

// Whether that leaves apart all results that were apart.
bool Drop(Results& results, Part part, const Names& names) {
  if (names.empty()) return true;
  std::unordered_set<std::string> before;
  std::unordered_set<std::string> after;
  for (ForeignResult& result : results) {
    const std::string within = part == kCase ? "" : result.case_values.Identity() + "\n";
    Values kept;
    for (const auto& [name, value] : result.*part) {
      if (!Has(names, name)) kept.Set(name, value);
    }
    before.insert(within + (result.*part).Identity());
    after.insert(within + kept.Identity());
    result.*part = std::move(kept);
  }
  return before.size() == after.size();
}

std::optional<int64_t> AsWhole(const Value& value) {
  if (const auto* whole = std::get_if<int64_t>(&value)) return *whole;
  const std::optional<double> number = AsNumber(value);
  if (!number || *number != std::floor(*number) || std::abs(*number) > 1e15) return std::nullopt;
  return static_cast<int64_t>(*number);
}

// Gives values the type and the spelling that a study has for one name.
class ValueFitter {
 public:
  explicit ValueFitter(const std::vector<Value>& values) : example_(values.front()) {
    for (const Value& value : values) {
      own_.emplace(CanonicalText(value), value);
      if (const auto* text = std::get_if<std::string>(&value)) {
        alike_.emplace(absl::AsciiStrToLower(CanonicalText(ValueInCell(*text))), value);
      }
    }
  }

  const Value& example() const { return example_; }
  bool Knows(const Value& value) const { return own_.contains(CanonicalText(value)); }

  // Nothing if it cannot be of that type.
  std::optional<Value> Fit(const Value& value) const {
    const std::string canonical = CanonicalText(value);
    if (const auto own = own_.find(canonical); own != own_.end()) return own->second;
    if (std::holds_alternative<std::string>(example_)) {
      const auto alike = alike_.find(absl::AsciiStrToLower(canonical));
      return alike != alike_.end() ? alike->second : ToText(value);
    }
    const auto* text = std::get_if<std::string>(&value);
    return Converted(text != nullptr ? ValueInCell(*text) : value);
  }

 private:
  std::optional<Value> Converted(const Value& value) const {
    if (value.index() == example_.index()) return value;
    const std::optional<int64_t> whole = AsWhole(value);
    if (std::holds_alternative<bool>(example_)) {
      if (const std::optional<bool> truth = VerdictInCell(ToText(value))) return *truth;
    } else if (std::holds_alternative<IntList>(example_)) {
      if (whole) return IntList{*whole};
      // In a table with decimal commas, the list 8,1 reads as a number.
      std::string items = ToText(value);
      std::ranges::replace(items, '.', ',');
      if (const auto own = own_.find(items); own != own_.end()) return own->second;
    } else if (std::holds_alternative<double>(example_)) {
      if (const std::optional<double> number = AsNumber(value)) return *number;
    } else if (whole) {
      return *whole;
    }
    return std::nullopt;
  }

  Value example_;
  std::map<std::string, Value> own_;
  // Texts, by what a table's cell with that text would be read as.
  std::map<std::string, Value> alike_;
};

class Fitter {
 public:
  Fitter(ResultsFile& file, const ImportOptions& options, const KnownStudy& known)
      : file_(file), results_(file.results), options_(options), known_(known) {}

  absl::StatusOr<Values> Run() {
    RETURN_IF_ERROR(LeaveOutWhatNeverRan());
    RETURN_IF_ERROR(Rename());
    if (!file_.headings.empty()) EvenOutNumbers();
    RETURN_IF_ERROR(AddAskedValues());
    RETURN_IF_ERROR(FitCaseNames());
    RETURN_IF_ERROR(FitParameterNames());
    RETURN_IF_ERROR(CheckNames(kCase));
    RETURN_IF_ERROR(CheckNames(kConfiguration));
    RETURN_IF_ERROR(FitCaseValues());
    for (const Parameter& parameter : known_.parameters) {
      RETURN_IF_ERROR(FitValues(kConfiguration, parameter.name, parameter.values));
    }
    if (file_.needs_every_value) NoteDoubts();
    return left_out_;
  }

 private:
  void Note(std::string note) { file_.notes.push_back(std::move(note)); }

  absl::Status LeaveOutWhatNeverRan() {
    std::map<std::string, size_t> counts;
    std::erase_if(results_, [&](const ForeignResult& result) {
      return result.trial.outcome() == v1::OUTCOME_UNSPECIFIED && ++counts[result.trial.reason()];
    });
    if (std::ranges::all_of(results_, IsReference)) {
      return BadInput("it has no results{}", counts.empty() ? "" : ": " + counts.begin()->first);
    }
    constexpr size_t kReasonsNoted = 10;
    size_t noted = 0;
    size_t others = 0;
    for (const auto& [reason, count] : counts) {
      if (++noted > kReasonsNoted) {
        others += count;
      } else {
        Note(fmt::format("left out {} of the results: {}", count, reason));
      }
    }
    if (others > 0) Note(fmt::format("left out {} more of the results", others));
    return absl::OkStatus();
  }

  absl::Status Rename() {
    Names headings = NamesIn(results_, kCase);
    for (const std::string& name : NamesIn(results_, kConfiguration)) headings.push_back(name);
    if (headings.size() > kMaxParameters) {
      return BadInput("it has more than the limit of {} parameters", kMaxParameters);
    }
    if (file_.headings.empty() && !options_.time_column.empty()) {
      return BadInput("--time-column is for tables, and this is JSON");
    }
    ASSIGN_OR_RETURN(
        const NameMeanings meanings,
        MeaningsOf(file_.headings.empty() ? headings : file_.headings, options_, known_));
    std::map<std::string, std::string> headings_by_name;
    for (const std::string& heading : headings) {
      const NameMeaning& meaning = meanings.at(heading);
      if (meaning.use == NameUse::kIgnored) continue;
      if (meaning.is_asked) asked_.push_back(meaning.name);
      if (file_.case_details.contains(heading)) details_.push_back(meaning.name);
      if (const auto [other, is_new] = headings_by_name.emplace(meaning.name, heading); !is_new) {
        return BadInput("{} would have one name; --rename or --ignore one",
                        QuotedNames({other->second, heading}));
      }
    }
    for (ForeignResult& result : results_) Rename(meanings, result);
    return absl::OkStatus();
  }

  void Rename(const NameMeanings& meanings, ForeignResult& result) const {
    const Values case_values = std::exchange(result.case_values, {});
    const Values configuration = std::exchange(result.configuration, {});
    const auto place = [&](const Values::Entry& entry, NameUse usual) {
      const NameMeaning& meaning = meanings.at(entry.name);
      const NameUse use = meaning.use.value_or(usual);
      if (use == NameUse::kCase) result.case_values.Set(meaning.name, entry.value);
      if (use == NameUse::kParameter) result.configuration.Set(meaning.name, entry.value);
    };
    for (const Values::Entry& entry : case_values) {
      // --case says in the study's terms what `problem_size` says in Kernel Tuner's.
      const bool is_replaced =
          entry.name == "problem_size" && file_.headings.empty() && !options_.case_pairs.empty();
      if (!is_replaced) place(entry, NameUse::kCase);
    }
    for (const Values::Entry& entry : configuration) {
      place(entry, options_.parameter_columns.empty() ? NameUse::kParameter : NameUse::kIgnored);
    }
  }

  // A table has no types: a column of 16.0 and 32.0 is of ints, and one of 1 and 0.5 of floats.
  void EvenOutNumbers() {
    for (const Part part : {kCase, kConfiguration}) {
      for (const std::string& name : NamesIn(results_, part)) {
        const bool has_fraction = std::ranges::any_of(results_, [&](const ForeignResult& result) {
          const Value* value = (result.*part).Find(name);
          return value != nullptr && AsNumber(*value) && !AsWhole(*value);
        });
        for (ForeignResult& result : results_) {
          const Value* value = (result.*part).Find(name);
          if (value == nullptr || !AsWhole(*value) || std::holds_alternative<bool>(*value))
            continue;
          (result.*part).Set(name, has_fraction ? Value(*AsNumber(*value)) : *AsWhole(*value));
        }
      }
    }
  }

  absl::Status AddAskedValues() {
    ASSIGN_OR_RETURN(const Values asked_case, ParsePairsLike(options_.case_pairs, case_names_));
    ASSIGN_OR_RETURN(const Values set, ParsePairsLike(options_.parameter_pairs, parameter_names_));
    for (const auto& [name, value] : set) {
      if (known_.is_declared && !Has(parameter_names_, name)) {
        return BadInput("--set names '{}', but the parameters of '{}' are {}", name, options_.study,
                        QuotedNames(parameter_names_));
      }
      asked_.push_back(name);
    }
    for (const std::string& name : asked_case.Names()) asked_.push_back(name);
    for (ForeignResult& result : results_) {
      RETURN_IF_ERROR(Add("--case", asked_case, kCase, result));
      if (!IsReference(result)) RETURN_IF_ERROR(Add("--set", set, kConfiguration, result));
    }
    return absl::OkStatus();
  }

  static absl::Status Add(const char* flag, const Values& asked, Part part, ForeignResult& result) {
    for (const auto& [name, value] : asked) {
      const Value* own = result.case_values.Find(name);
      if (own == nullptr) own = result.configuration.Find(name);
      if (own != nullptr && !absl::EqualsIgnoreCase(CanonicalText(*own), CanonicalText(value))) {
        return BadInput("{} has {}, but {} gives {}", PlaceOf(result), FormatPairs({{name, *own}}),
                        flag, FormatPairs({{name, value}}));
      }
    }
    (result.*part).SetAll(asked);
    return absl::OkStatus();
  }

  absl::Status FitCaseNames() {
    const Names names = NamesIn(results_, kCase);
    Names extras;
    for (const std::string& name : names) {
      const Value* shared = SharedValue(results_, kCase, name);
      const bool is_detail = !options_.case_pairs.empty() || Has(details_, name);
      if (known_.exists() ? Has(case_names_, name)
                          : Has(asked_, name) || shared == nullptr || !is_detail) {
        continue;
      }
      if (Has(asked_, name)) {
        return BadInput("the cases of '{}' have no '{}'; their names are {}", options_.study, name,
                        QuotedNames(case_names_));
      }
      if (shared != nullptr) left_out_.Set(name, *shared);
      extras.push_back(name);
    }
    RETURN_IF_ERROR(RequireKnownCaseNames());
    if (!Drop(results_, kCase, extras)) {
      return BadInput(
          "its cases differ in {}, which those of '{}' lack: they have {}; --rename it, --ignore "
          "it, or import under another name",
          QuotedNames(extras), options_.study, QuotedNames(case_names_));
    }
    if (!extras.empty()) Note("left out of the case: " + QuotedNames(extras));
    return absl::OkStatus();
  }

  absl::Status RequireKnownCaseNames() const {
    Names needed = case_names_;
    for (const Values& values : known_.cases) {
      std::erase_if(needed, [&](const std::string& name) { return values.Find(name) == nullptr; });
    }
    for (const ForeignResult& result : results_) {
      Names missing = needed;
      std::erase_if(missing,
                    [&](const std::string& name) { return result.case_values.Find(name); });
      if (missing.empty()) continue;
      return BadInput(
          "the cases of '{}' are like \"{}\", but {} has {}; give {} with --case, or --rename the "
          "file's columns",
          options_.study, FormatPairs(known_.cases.front()), PlaceOf(result),
          result.case_values.empty() ? "no case" : '"' + FormatPairs(result.case_values) + '"',
          QuotedNames(missing));
    }
    return absl::OkStatus();
  }

  absl::Status FitParameterNames() {
    const Names names = NamesIn(results_, kConfiguration);
    if (names.empty())
      return BadInput("read as {}, it has no parameters; name them with --parameters",
                      file_.format);
    if (!known_.exists()) return absl::OkStatus();
    Names missing = parameter_names_;
    std::erase_if(missing, [&](const std::string& name) { return Has(names, name); });
    if (missing.size() == parameter_names_.size()) {
      return BadInput(
          "its parameters are {}, and those of '{}' are {}; match them with --rename OLD=NEW, or "
          "import under another name",
          QuotedNames(names), options_.study, QuotedNames(parameter_names_));
    }
    Names extras;
    Names varying;
    for (const std::string& name : names) {
      if (Has(parameter_names_, name) || Has(asked_, name)) continue;
      extras.push_back(name);
      if (SharedValue(results_, kConfiguration, name) == nullptr) varying.push_back(name);
    }
    // A name that varies while one of the study's is missing may be that one by another name.
    if (!Drop(results_, kConfiguration, extras) || (!varying.empty() && !missing.empty())) {
      return BadInput(
          "its results differ in {}, but the parameters of '{}' are {}; match them with --rename "
          "OLD=NEW, or say which count with --ignore or --parameters",
          QuotedNames(varying), options_.study, QuotedNames(parameter_names_));
    }
    if (!extras.empty()) {
      Note(fmt::format("left out {}: '{}' has no such parameter", QuotedNames(extras),
                       options_.study));
    }
    if (!missing.empty()) {
      Note(fmt::format("the file has no {}, so answers from it will have none; --set gives values",
                       QuotedNames(missing)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckNames(Part part) const {
    for (const std::string& name : NamesIn(results_, part)) {
      if (!IsIdentifier(name)) {
        return BadInput("{} is not a name of letters, digits and '_'; --rename or --ignore it",
                        QuotedNames({name}));
      }
    }
    const Names names = NamesIn(results_, part);
    for (const ForeignResult& result : results_) {
      if (part == kConfiguration && IsReference(result)) continue;
      const bool needs_all =
          file_.needs_every_value || (part == kConfiguration && result.configuration.empty());
      for (size_t i = 0; needs_all && i < names.size(); ++i) {
        if ((result.*part).Find(names[i]) != nullptr) continue;
        return BadInput("{} has no value for '{}'; fill it in, or --ignore the column",
                        PlaceOf(result), names[i]);
      }
    }
    return absl::OkStatus();
  }

  absl::Status FitCaseValues() {
    for (const std::string& name : case_names_) {
      std::vector<Value> values;
      for (const Values& known : known_.cases) {
        if (const Value* value = known.Find(name)) values.push_back(*value);
      }
      RETURN_IF_ERROR(FitValues(kCase, name, values));
    }
    return absl::OkStatus();
  }

  absl::Status FitValues(Part part, const std::string& name, const std::vector<Value>& values) {
    const ValueFitter fitter(values);
    // Only a study file declares a type, and none for a case, where 1 and 0.5 may both stand.
    const bool is_declared = known_.is_declared && part == kConfiguration;
    std::set<std::string> outside;
    for (ForeignResult& result : results_) {
      const Value* value = (result.*part).Find(name);
      if (value == nullptr) continue;
      const std::optional<Value> fitted = fitter.Fit(*value);
      const bool are_numbers = AsNumber(*value) && AsNumber(fitter.example());
      if (!fitted && (is_declared || (part == kCase && !are_numbers))) {
        return BadInput("{} has {}, but in '{}' that is of type {}, such as {}", PlaceOf(result),
                        QuotedNames({FormatPairs({{name, *value}})}), options_.study,
                        TypeName(fitter.example()), ToText(fitter.example()));
      }
      // An import's study holds lists and mixed values as texts, which its trials do not.
      const bool turns_to_text = fitted && std::holds_alternative<std::string>(*fitted) &&
                                 !std::holds_alternative<std::string>(*value);
      if (!fitted || (turns_to_text && !is_declared && part == kConfiguration)) continue;
      if (is_declared && !fitter.Knows(*fitted)) outside.insert(ToText(*fitted));
      (result.*part).Set(name, *fitted);
    }
    if (!outside.empty()) {
      Note(fmt::format("'{}' has values that the study's space lacks: {}", name,
                       QuotedNames({outside.begin(), outside.end()})));
    }
    return absl::OkStatus();
  }

  // What may be meant so in a spreadsheet, but is more often a slip or a wrong guess of ours.
  void NoteDoubts() {
    for (const Part part : {kCase, kConfiguration}) {
      for (const std::string& name : NamesIn(results_, part)) {
        const auto is_text = [&](const ForeignResult& result) {
          return std::holds_alternative<std::string>(*(result.*part).Find(name));
        };
        const auto text = std::ranges::find_if(results_, is_text);
        if (text == results_.end() || std::ranges::all_of(results_, is_text)) continue;
        Note(fmt::format("'{}' holds numbers, but on {} the text {}", name, PlaceOf(*text),
                         QuotedNames({ToText(*((*text).*part).Find(name))})));
      }
    }
    if (file_.ignored_columns.empty()) return;
    std::unordered_set<std::string> distinct;
    for (const ForeignResult& result : results_) {
      distinct.insert(result.case_values.Identity() + "\n" + result.configuration.Identity());
    }
    if (distinct.size() == results_.size()) return;
    Note(fmt::format(
        "{} of the rows repeat a configuration; if an ignored column tells them apart, name all "
        "parameters with --parameters",
        results_.size() - distinct.size()));
  }

  ResultsFile& file_;
  Results& results_;
  const ImportOptions& options_;
  const KnownStudy& known_;
  const Names case_names_ = known_.CaseNames();
  const Names parameter_names_ = known_.ParameterNames();
  // Those that a flag names, and the file's case_details by their new names.
  Names asked_;
  Names details_;
  Values left_out_;
};

}  // namespace

absl::StatusOr<Values> FitResults(ResultsFile& file, const ImportOptions& options,
                                  const KnownStudy& known) {
  return Fitter(file, options, known).Run();
}

}  // namespace tuner
