#include "tuner/workflows/advise.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>

#include "common/status/suggest.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/advice/bottlenecks.h"
#include "tuner/advice/on_rounds.h"
#include "tuner/catalogue/best.h"
#include "tuner/rounds/working_copy.h"
#include "tuner/workflows/rounds.h"

namespace tuner {
namespace {

// One value of --fail-on.
class FailureCondition {
 public:
  static absl::StatusOr<FailureCondition> Parse(const std::string& text, const Rulebook& rules) {
    FailureCondition condition;
    if (double percent = 0; text.ends_with('%') &&
                            absl::SimpleAtod(text.substr(0, text.size() - 1), &percent) &&
                            percent >= 0) {
      condition.least_gain_percent_ = percent;
      return condition;
    }
    std::vector<std::string> known = rules.RuleIds();
    known.insert(known.end(), {"found", "by-hand", "unparsed"});
    for (const std::string& name : known) {
      if (absl::EqualsIgnoreCase(name, text)) condition.name_ = name;
    }
    if (!condition.name_.empty()) return condition;
    return BadInput(
        "--fail-on takes found, by-hand, unparsed, a rule's id or a gain such as 20%, not '{}'{}",
        text, DidYouMean(text, known));
  }

  // The rules, or the word "unparsed", that meet it.
  void AddCauses(const GatheredAdvice& advice, std::set<std::string>& causes) const {
    if (name_ == "unparsed" && !advice.unparsed.empty()) causes.insert(name_);
    for (const AdviceSubject& subject : advice.subjects) {
      if (name_ != "by-hand") AddCauses(subject.results, causes);
    }
    for (const Checklist& checklist : advice.checklists) AddCauses(checklist.results, causes);
  }

 private:
  void AddCauses(const std::vector<Finding>& results, std::set<std::string>& causes) const {
    for (const Finding& result : results) {
      const bool is_meant = name_ == "found" || name_ == result.rule ||
                            (least_gain_percent_ && result.gain_percent >= *least_gain_percent_);
      if (result.status == RuleStatus::kFound
              ? is_meant
              : name_ == "by-hand" && result.status == RuleStatus::kByHand) {
        causes.insert(result.rule);
      }
    }
  }

  std::string name_;
  std::optional<double> least_gain_percent_;
};

class Adviser {
 public:
  Adviser(const Context& context, const AdviseOptions& options, const Rulebook& rules)
      : context_(context), options_(options), rules_(rules) {}

  absl::StatusOr<GatheredAdvice> Gather() {
    if (options_.inputs.size() == 1 && HasRounds(options_.inputs[0])) return GatherOnRounds();
    std::string study = options_.study;
    std::vector<std::string> paths;
    for (const std::string& input : options_.inputs) {
      std::error_code ignored;
      if (fs::exists(input, ignored)) {
        paths.push_back(input);
      } else if (!study.empty() || input.find('/') != std::string::npos || IsKernelFile(input)) {
        return BadInput("there is no file or folder '{}'", input);
      } else {
        study = input;
      }
    }
    // First, since other findings name its parameters.
    if (!study.empty()) {
      RETURN_IF_ERROR(AddStudy(study));
    } else if (!options_.cases.empty() || !options_.device_model.empty()) {
      return BadInput("--case and --device choose among a stored study's results; name the study");
    }
    for (const std::string& path : options_.profiles) RETURN_IF_ERROR(AddProfile(path));
    RETURN_IF_ERROR(AddPaths(paths));
    return advice_;
  }

 private:
  // A folder stays source, as it is on disk.
  static bool HasRounds(const std::string& input) {
    std::error_code ignored;
    return fs::exists(RoundsFileOf(input), ignored);
  }

  absl::StatusOr<GatheredAdvice> GatherOnRounds() const {
    if (!options_.sources.empty() || !options_.profiles.empty() || !options_.study.empty() ||
        !options_.cases.empty() || !options_.device_model.empty()) {
      return BadInput("the rounds of {} have their own source, profiles and cases",
                      options_.inputs[0]);
    }
    ASSIGN_OR_RETURN(const RoundHistory history, ListRounds(context_, options_.inputs[0]));
    ASSIGN_OR_RETURN(const auto store, OpenStore(context_, Access::kRead));
    return AdviseOnRounds(*store, rules_, history);
  }

  // A folder may hold source, a profile or both.
  absl::Status AddPaths(const std::vector<std::string>& paths) {
    std::vector<std::string> sources = options_.sources;
    // The paths that are meant as source.
    std::vector<std::string> named = sources;
    std::vector<std::string> profiles;
    absl::Status bad_profile;
    for (const std::string& path : paths) {
      std::error_code ignored;
      const bool is_folder = fs::is_directory(path, ignored);
      if (!is_folder && !IsKernelFile(path)) {
        RETURN_IF_ERROR(AddProfile(path));
        continue;
      }
      sources.push_back(path);
      const bool is_profile = is_folder && !absl::IsNotFound(InspectProfile(path, {}).status());
      if (is_profile) bad_profile.Update(AddProfile(path));
      (is_profile ? profiles : named).push_back(path);
    }
    ASSIGN_OR_RETURN(const KernelSource source,
                     ReadKernelSource(rules_, {sources.begin(), sources.end()}));
    if (source.languages.empty()) RETURN_IF_ERROR(bad_profile);
    if (!bad_profile.ok()) context_.notify("a profile is left out: " + MessageOf(bad_profile));

    advice_.JoinSource(rules_, source, parameters_);
    advice_.source =
        absl::StrJoin(named.empty() && !source.languages.empty() ? profiles : named, " ");
    return absl::OkStatus();
  }

  absl::Status AddProfile(const std::string& path) {
    const absl::StatusOr<Inspection> inspection = InspectProfile(path, options_.reader.ToReader());
    if (!inspection.ok()) return BadInput("{}", MessageOf(inspection.status()));
    if (!inspection->duration_us.ok() && inspection->metrics.empty()) {
      return BadInput("{}: {}; see --kernel and --active-steps", path,
                      MessageOf(inspection->duration_us.status()));
    }
    if (const std::string guess = GuessIn(*inspection); !guess.empty()) context_.notify(guess);
    Observed observed = ObserveProfile(*inspection);
    observed.parameters = parameters_;
    const auto earlier = std::ranges::find(advice_.subjects.rbegin(), advice_.subjects.rend(),
                                           "profile", &AdviceSubject::kind);
    AdviceSubject::Earlier before;
    if (earlier != advice_.subjects.rend())
      before = {earlier->label, earlier->observed.longest_tasks};
    advice_
        .AddSubject(rules_, "profile", path, observed,
                    {{"path", path},
                     {"kernel", absl::StrJoin(inspection->timed_kernels, " + ")},
                     {"format", inspection->format}})
        .earlier = before;
    return absl::OkStatus();
  }

  absl::Status AddStudy(const std::string& study) {
    const auto store = OpenStore(context_, Access::kRead);
    const absl::Status known = store.ok() ? RequireStudy(**store, study) : store.status();
    if (!known.ok() && options_.study.empty()) {
      return BadInput("'{}' is no file or folder, and {}", study, MessageOf(known));
    }
    RETURN_IF_ERROR(known);
    ASSIGN_OR_RETURN(const auto named, CurrentCases(**store, study, options_.device_model));
    ASSIGN_OR_RETURN(const CaseFilter wanted, CaseFilter::Parse(options_.cases, named));
    ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> keys, (*store)->ListKeys(study));
    if (keys.empty()) advice_.subjects.push_back({"no_trials", {{"study", study}}, study});
    std::set<std::pair<std::string, std::string>> seen;
    for (const v1::KeySummary& summary : keys) {
      const Values values = FromWire(summary.key().case_values());
      const std::string& model = summary.key().device_model();
      if (!wanted.Passes(values)) continue;
      if (!options_.device_model.empty() && model != options_.device_model) continue;
      if (!seen.emplace(values.Identity(), model).second) continue;
      RETURN_IF_ERROR(
          AddCase(**store, {.study = study, .case_values = values, .device_model = model}));
    }
    if (advice_.subjects.empty()) {
      return BadInput("study '{0}' has no trials for that case and device; see `tuner trials {0}`",
                      study);
    }
    return absl::OkStatus();
  }

  // The one that ran under the key, since a stale winner has an older study's space.
  static absl::StatusOr<v1::Search> SearchOf(const StoreClient& store, const v1::Key& key) {
    ASSIGN_OR_RETURN(const auto current, CurrentSearch(store, key.study(), key.device_model()));
    if (current && current->revision() == key.revision()) return *current;
    ASSIGN_OR_RETURN(const auto searches, store.ListSearches(key.study(), key.device_model()));
    const auto found = std::ranges::find(searches, key.revision(), &v1::Search::revision);
    return found == searches.end() ? v1::Search() : *found;
  }

  absl::Status AddCase(const StoreClient& store, const BestQuery& query) {
    const std::string pairs = FormatPairs(query.case_values);
    Values facts = {{"study", query.study}, {"device", query.device_model}, {"case", pairs}};
    const std::string label = fmt::format("{} ({}{}{})", query.study, pairs,
                                          pairs.empty() ? "" : ", ", query.device_model);
    const absl::StatusOr<Answer> answer = FindBest(store, query);
    if (absl::IsNotFound(answer.status()) || (answer.ok() && answer->inferred())) {
      advice_.subjects.push_back({"no_winner", facts, label});
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(answer.status());
    const Values& winner = answer->choice.configuration;
    ASSIGN_OR_RETURN(const v1::Search search, SearchOf(store, answer->key));
    ASSIGN_OR_RETURN(Observed observed, ObserveWinner(store, search, answer->key, winner));
    // Metrics belong to their own trial's time.
    if (observed.metrics.empty()) observed.time_us = answer->choice.time_us;
    parameters_ = observed.parameters;
    facts.SetAll({{"config", FormatPairs(winner)}, {"stale", answer->stale}});
    advice_.AddSubject(rules_, "study", label, observed, facts);
    return absl::OkStatus();
  }

  const Context& context_;
  const AdviseOptions& options_;
  const Rulebook& rules_;
  GatheredAdvice advice_;
  std::vector<std::string> parameters_;
};

absl::Status EndingOf(const GatheredAdvice& advice,
                      const std::vector<FailureCondition>& conditions) {
  const auto was_measured = [](const AdviceSubject& one) {
    return one.kind == "study" || one.kind == "profile" || one.kind == "round";
  };
  if (std::ranges::none_of(advice.subjects, was_measured) && advice.checklists.empty()) {
    return NotFound("nothing could be judged");
  }
  std::set<std::string> causes;
  for (const FailureCondition& condition : conditions) condition.AddCauses(advice, causes);
  if (causes.empty()) return absl::OkStatus();
  return Error(absl::StatusCode::kFailedPrecondition, "--fail-on is met by {}",
               absl::StrJoin(causes, ", "));
}

}  // namespace

absl::StatusOr<AdviseSummary> Advise(const Context& context, const AdviseOptions& options) {
  if (options.inputs.empty() && options.sources.empty() && options.profiles.empty() &&
      options.study.empty()) {
    return BadInput("name a source folder, a profile or a stored study; see `tuner advise --help`");
  }
  ASSIGN_OR_RETURN(
      const Rulebook rules,
      Rulebook::Load(options.language == "zh" ? Language::kChinese : Language::kEnglish,
                     {options.rule_files.begin(), options.rule_files.end()}));
  std::vector<FailureCondition> conditions;
  for (const std::string& text : options.fail_on) {
    ASSIGN_OR_RETURN(conditions.emplace_back(), FailureCondition::Parse(text, rules));
  }
  ASSIGN_OR_RETURN(const GatheredAdvice advice, Adviser(context, options, rules).Gather());
  return AdviseSummary{rules, advice, EndingOf(advice, conditions)};
}

}  // namespace tuner
