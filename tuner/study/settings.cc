#include "tuner/study/settings.h"

#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/records/outcome.h"
#include "common/values/value.h"
#include "runners/profiles/profiler_files.h"
#include "search/strategies/strategy.h"
#include "tuner/source/patches.h"

namespace tuner {
namespace {

constexpr double kDefaultTimeoutSeconds = 600;
constexpr double kMaxSeconds = 1e8;
constexpr uint32_t kLeastFinalists = 3;
constexpr uint32_t kLeastRounds = 5;
constexpr uint32_t kMostFinalistsOrRounds = 100;
constexpr uint64_t kMaxProfileBytes = 256 << 20;
constexpr size_t kMaxNameBytes = 128;

// Keeps the first rule that is broken.
class SettingRules {
 public:
  void Require(bool holds, const std::string& field, std::string_view cause) {
    if (!holds) Add(BadInput("{}", cause), field);
  }

  void Add(const absl::Status& status, const std::string& field) {
    first_.Update(AtField(status, field));
  }

  void Seconds(double seconds, const std::string& field) {
    Require(seconds > 0 && seconds <= kMaxSeconds, field,
            fmt::format("must be above 0 and at most {} seconds, not {}", kMaxSeconds, seconds));
  }

  void Within(uint64_t value, uint64_t least, uint64_t most, const std::string& field) {
    Require(value >= least && value <= most, field,
            fmt::format("must be from {} to {}, not {}", least, most, value));
  }

  void Pattern(const std::string& pattern, const std::string& field) {
    const RE2 compiled(pattern, RE2::Quiet);
    Require(compiled.ok(), field, fmt::format("bad pattern '{}': {}", pattern, compiled.error()));
  }

  void ShellText(const std::string& text, const std::string& field) {
    Require(text.find('\0') == std::string::npos, field, "a command cannot be given a zero byte");
  }

  void Command(const auto& step, const std::string& field, bool may_be_request = false) {
    Require(may_be_request || !step.command().empty(), field, "needs a command");
    ShellText(step.command(), field + ".command");
    Seconds(step.timeout_seconds(), field + ".timeout_seconds");
  }

  const absl::Status& first() const { return first_; }

 private:
  absl::Status first_;
};

void DefaultTimeout(auto& step) {
  if (!step.has_timeout_seconds()) step.set_timeout_seconds(kDefaultTimeoutSeconds);
}

void CheckNames(const v1::Study& study, SettingRules& rules) {
  rules.Require(!study.name().empty(), "name", "a study needs a name");
  const bool is_plain = RE2::FullMatch(study.name(), R"([\w[:^ascii:]][\w[:^ascii:].-]*)");
  rules.Require(is_plain && study.name().size() <= kMaxNameBytes, "name",
                fmt::format("use at most {} letters, digits, '_', '-' and '.'", kMaxNameBytes));
  rules.Within(study.cases_size(), 0, kMaxCases, "cases");
  for (int i = 0; i < study.parameters_size(); ++i) {
    const std::string field = fmt::format("parameters[{}]", i);
    rules.Add(CheckValueName(study, study.parameters(i).name()), field + ".name");
    for (const std::string& text : study.parameters(i).strings()) rules.ShellText(text, field);
  }
  for (int i = 0; i < study.derived_size(); ++i) {
    rules.Add(CheckValueName(study, study.derived(i).name()), fmt::format("derived[{}].name", i));
  }
  for (const auto& [name, value] : study.variables()) {
    rules.Require(IsIdentifier(name) && !name.starts_with("TUNER_"), "variables",
                  fmt::format("'{}' is not a name that a study may set", name));
    rules.Require(name != "PATH", "variables",
                  "values are not expanded here; extend PATH in `setup`");
    rules.ShellText(value, "variables");
  }
}

void CheckCheck(const v1::Study& study, SettingRules& rules) {
  const v1::Check& check = study.check();
  const bool has_command = HasCheckStep(study);
  const bool checks = has_command || !check.pass_pattern().empty() || !check.fail_pattern().empty();
  rules.Require(checks || check.skip(), "check",
                "a study needs a check with a command or a pattern; `check { skip: true }` goes "
                "without, and marks every result unverified");
  rules.Require(!checks || !check.skip(), "check.skip", "cannot go with a command or a pattern");
  rules.Require(has_command || !check.leaders_only(), "check.leaders_only", "needs a command");
  if (has_command) rules.Command(check, "check", study.has_worker());
  rules.Pattern(check.pass_pattern(), "check.pass_pattern");
  rules.Pattern(check.fail_pattern(), "check.fail_pattern");
}

void CheckLimits(const v1::Study& study, SettingRules& rules) {
  const auto has_own = [](const v1::Case& one) { return !one.baseline().empty(); };
  const bool has_baseline = study.parameters().empty() || !study.baseline().empty() ||
                            (!study.cases().empty() && study.cases_file().empty() &&
                             std::ranges::all_of(study.cases(), has_own));
  std::set<std::string> seen;
  for (int i = 0; i < study.check().limits_size(); ++i) {
    const std::string field = fmt::format("check.limits[{}]", i);
    const v1::MetricLimit& limit = study.check().limits(i);
    rules.Require(RE2::FullMatch(limit.metric(), "[!-<>-~]{1,128}"), field,
                  "needs a metric: the name in a line metric.<name>=<number>");
    rules.Require(seen.insert(limit.metric()).second, field, "this metric has a limit already");
    rules.Require(std::isfinite(limit.times_baseline()) && limit.times_baseline() > 0, field,
                  "needs a times_baseline above 0");
    rules.Require(std::isfinite(limit.at_least()), field + ".at_least", "must be finite");
    rules.Require(has_baseline, field,
                  "is a multiple of the baseline's value, so every case needs a baseline");
    rules.Require(!study.check().skip(), field, "cannot go with skip");
  }
}

void CheckTiming(const v1::Study& study, SettingRules& rules) {
  const auto check = [&](const v1::Measure& step, const std::string& field) {
    rules.Command(step, field, study.has_worker());
    const absl::Status status = step.has_reader() ? CheckReader(step.reader()) : absl::OkStatus();
    rules.Add(status, field + ".reader." + FieldOf(status));
  };
  check(study.measure(), "measure");
  if (!study.has_reference()) return;
  check(ReferenceOf(study), "reference");
  rules.Require(
      TimingMethodOf(study.reference()) == TimingMethodOf(study.measure()), "reference",
      fmt::format(
          "it is timed by {} and `measure` by {}; times from different methods cannot be compared",
          TimingMethodOf(study.reference()), TimingMethodOf(study.measure())));
  rules.Require(study.has_worker() || !study.reference().command().empty() ||
                    study.reference().reader().SerializeAsString() !=
                        study.measure().reader().SerializeAsString(),
                "reference.reader",
                "reads just what `measure` does; give it other kernels or another path");
}

void CheckCommands(const v1::Study& study, SettingRules& rules) {
  rules.ShellText(study.setup(), "setup");
  if (study.has_toolchain()) rules.Command(study.toolchain(), "toolchain");
  if (study.has_build()) rules.Command(study.build(), "build");
  if (study.has_prepare()) rules.Command(study.prepare(), "prepare", study.has_worker());
  if (study.has_worker()) rules.Command(study.worker(), "worker");
  CheckCheck(study, rules);
  CheckLimits(study, rules);
  CheckTiming(study, rules);
  const std::string& kind = study.device_kind();
  rules.Require(kind.empty() || kind == "npu" || kind == "gpu" || kind == "cpu", "device_kind",
                fmt::format(R"(must be "npu", "gpu" or "cpu", not "{}")", kind));
  for (int i = 0; i < study.outcome_patterns_size(); ++i) {
    const std::string field = fmt::format("outcome_patterns[{}]", i);
    const v1::OutcomePattern& rule = study.outcome_patterns(i);
    rules.Require(!rule.pattern().empty(), field, "needs a pattern");
    rules.Pattern(rule.pattern(), field + ".pattern");
    const absl::StatusOr<v1::Outcome> outcome = ParseOutcome(rule.outcome());
    rules.Add(outcome.status(), field + ".outcome");
    for (const v1::Outcome ours :
         {v1::OUTCOME_OK, v1::OUTCOME_TOO_SLOW, v1::OUTCOME_SET_ASIDE, v1::OUTCOME_RUNNER_LOST}) {
      rules.Require(!outcome.ok() || *outcome != ours, field + ".outcome",
                    fmt::format("no output can make a trial {}", NameOf(ours)));
    }
  }
}

void CheckSearch(const v1::Study& study, SettingRules& rules) {
  const v1::Budget& budget = study.budget();
  rules.Require(!budget.has_total_trials() || budget.total_trials() > 0, "budget.total_trials",
                "must be at least 1");
  rules.Require(budget.trials() > 0, "budget.trials", "must be at least 1");
  if (budget.has_seconds()) rules.Seconds(budget.seconds(), "budget.seconds");
  rules.Require(!budget.has_target_time_us() || IsUsableTime(budget.target_time_us()),
                "budget.target_time_us", "must be above 0");
  rules.Require(!budget.has_trials_without_gain() || budget.trials_without_gain() > 0,
                "budget.trials_without_gain", "must be at least 1");
  const std::vector<std::string> strategies = StrategyNames();
  rules.Require(std::ranges::count(strategies, study.search().strategy()) > 0, "search.strategy",
                fmt::format("unknown strategy '{}'; use one of {}", study.search().strategy(),
                            absl::StrJoin(strategies, ", ")));
  rules.Require(std::isfinite(study.too_slow().factor()) && study.too_slow().factor() > 1,
                "too_slow.factor", "must be above 1");
  rules.Require(study.too_slow().samples() > 0, "too_slow.samples", "must be at least 1");
  rules.Within(study.confirmation().finalists(), kLeastFinalists, kMostFinalistsOrRounds,
               "confirmation.finalists");
  rules.Within(study.confirmation().rounds(), kLeastRounds, kMostFinalistsOrRounds,
               "confirmation.rounds");
  rules.Require(study.confirmation().tolerance() >= 0 && study.confirmation().tolerance() < 1,
                "confirmation.tolerance", "must be at least 0 and below 1; 0.01 is 1%");
  rules.Require(study.case_slowdown_limit() >= 0, "case_slowdown_limit",
                "must be at least 0; 0.05 is 5%");
  rules.Within(study.profiles().max_bytes(), 0, kMaxProfileBytes, "profiles.max_bytes");
}

}  // namespace

v1::Study WithDefaults(v1::Study study) {
  if (study.has_toolchain()) DefaultTimeout(*study.mutable_toolchain());
  if (study.has_build()) DefaultTimeout(*study.mutable_build());
  if (study.has_prepare()) DefaultTimeout(*study.mutable_prepare());
  if (study.has_worker()) DefaultTimeout(*study.mutable_worker());
  if (study.has_reference() && (study.has_worker() || !study.reference().command().empty())) {
    DefaultTimeout(*study.mutable_reference());
  }
  DefaultTimeout(*study.mutable_check());
  DefaultTimeout(*study.mutable_measure());

  for (v1::Parameter& parameter : *study.mutable_parameters()) {
    if (parameter.has_patch()) {
      parameter.add_bools(false);
      parameter.add_bools(true);
    }
    if (!parameter.patches().empty()) parameter.add_strings("none");
    for (const v1::Patch& patch : parameter.patches()) parameter.add_strings(PatchName(patch));
  }

  v1::Study defaults;
  defaults.set_source_dir(".");
  defaults.mutable_budget()->set_trials(
      study.budget().has_total_trials() ? study.budget().total_trials() : 100);
  defaults.mutable_search()->set_strategy(StrategyOptions().name);
  defaults.mutable_search()->set_drift_every_trials(25);
  defaults.mutable_too_slow()->set_factor(5);
  defaults.mutable_too_slow()->set_samples(3);
  defaults.mutable_confirmation()->set_finalists(kLeastFinalists);
  defaults.mutable_confirmation()->set_rounds(kLeastRounds);
  defaults.mutable_confirmation()->set_tolerance(0.01);
  defaults.mutable_profiles()->set_max_bytes(16 << 20);
  defaults.set_case_slowdown_limit(0.05);
  defaults.MergeFrom(study);
  return defaults;
}

bool HasCheckStep(const v1::Study& study) {
  return !study.check().command().empty() || (study.has_worker() && !study.check().skip());
}

v1::Measure ReferenceOf(const v1::Study& study) {
  v1::Measure reference = study.reference();
  if (study.has_worker() || !reference.command().empty() || !reference.has_reader())
    return reference;
  reference.set_command(study.measure().command());
  if (!reference.has_timeout_seconds())
    reference.set_timeout_seconds(study.measure().timeout_seconds());
  return reference;
}

std::string TimingMethodOf(const v1::Measure& measure) {
  return measure.has_reader() ? measure.reader().format() : "time_us lines";
}

absl::Status CheckSettings(const v1::Study& study) {
  SettingRules rules;
  CheckNames(study, rules);
  CheckCommands(study, rules);
  CheckSearch(study, rules);
  return rules.first();
}

absl::Status CheckValueName(const v1::Study& study, const std::string& name) {
  static const RE2 reserved(
      "PATH|HOME|USER|SHELL|SHELLOPTS|SHLVL|ENV|IFS|PWD|OLDPWD|CDPATH|TMPDIR|LANG|TERM|PS[0-4]|_|"
      "E?UID|PPID|GROUPS|S?RANDOM|SECONDS|LINENO|OPTIND|GLOBIGNORE|POSIXLY_CORRECT|"
      "PYTHON(PATH|HOME)|(BASH|LD_|LC_|TUNER_).*");
  if (RE2::FullMatch(name, reserved)) {
    return BadInput(
        "'{}' is reserved: values reach commands as environment variables, and this one would "
        "change how they run",
        name);
  }
  if (study.variables().contains(name)) return BadInput("'{}' is also in `variables`", name);
  return absl::OkStatus();
}

}  // namespace tuner
