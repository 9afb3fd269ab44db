#include "tuner/report/tiling_notes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/files/hash.h"
#include "common/records/outcome.h"
#include "common/values/pairs.h"
#include "search/space/parameters.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

constexpr size_t kLongestShape = 80;
constexpr size_t kItemsListed = 8;
constexpr size_t kReasonCharacters = 160;
// One failure may be another parameter's fault.
constexpr size_t kLeastFailures = 3;
// Nobody wants to read which of a thousand sizes were not tried.
constexpr size_t kMostValuesOfChoice = 16;

using std::to_string;

// What a key's trials are measured against.
struct Yardstick {
  const KeyRecord* key = nullptr;
  std::optional<double> default_us;
  std::optional<double> reference_us;
};

Yardstick OwnYardstick(const CaseRecord& one, const KeyRecord& key) {
  if (&key == one.answered && one.original == nullptr)
    return {&key, TimeOfReading(one.before), one.reference_us};
  return {&key, key.ReadingOf(key.baseline.value_or(Values())).time_us, key.ReferenceUs()};
}

// A change by hand, timed by `tuner try`, has a revision of its own and no default but that of the
// last revision before it that has one.
std::map<const KeyRecord*, Yardstick> YardsticksOf(const CaseRecord& one) {
  std::map<const KeyRecord*, Yardstick> yardsticks;
  Yardstick last;
  for (const KeyRecord& key : one.keys) {
    if (one.original != nullptr) {
      yardsticks[&key] = {one.original, TimeOfReading(one.before), one.reference_us};
      continue;
    }
    const Yardstick own = OwnYardstick(one, key);
    const bool borrows =
        last.default_us && last.key->key.toolchain() == key.key.toolchain() &&
        last.key->trials.back()->timing_method() == key.trials.back()->timing_method() &&
        std::ranges::all_of(key.trials,
                            [](auto* one) { return one->purpose() == v1::PURPOSE_TRY; });
    yardsticks[&key] = borrows ? last : own;
    if (!borrows && own.default_us) last = own;
  }
  return yardsticks;
}

struct Explored {
  const v1::Trial* trial = nullptr;
  const KeyRecord* key = nullptr;
  Yardstick yardstick;
  // Set if the trial stands for all repeats of a round.
  const v1::Round* round = nullptr;
  double round_us = 0;

  std::optional<double> TimeUs() const {
    if (round_us > 0) return round_us;
    const bool timed = trial->outcome() == v1::OUTCOME_OK && IsUsableTime(trial->time_us());
    return timed ? std::optional(trial->time_us()) : std::nullopt;
  }
  bool IsDefault() const { return trial->baseline() && yardstick.key == key; }
  bool IsSlower() const {
    return !IsDefault() && yardstick.default_us && TimeUs() > yardstick.default_us;
  }
};

// Oldest first, without the reference's, and with one for each round.
std::vector<Explored> ExploredOf(const StudyRecord& study, const CaseRecord& one) {
  std::map<std::string, std::pair<const v1::Round*, double>> rounds_by_trial;
  for (const v1::Round* round : study.rounds.SinceOriginal()) {
    if (const v1::Round::Case* judged = FindCase(*round, one.values))
      rounds_by_trial[judged->trial_id()] = {round, judged->time_us()};
  }
  std::vector<Explored> explored;
  for (const auto& [key, yardstick] : YardsticksOf(one)) {
    for (const v1::Trial* trial : key->trials) {
      if (const auto found = rounds_by_trial.find(trial->id()); found != rounds_by_trial.end()) {
        explored.push_back({trial, key, yardstick, found->second.first, found->second.second});
      } else if (trial->purpose() != v1::PURPOSE_REFERENCE &&
                 trial->purpose() != v1::PURPOSE_JUDGE) {
        explored.push_back({trial, key, yardstick});
      }
    }
  }
  std::ranges::sort(explored, {}, [](const Explored& row) {
    return std::pair(row.trial->finished_unix_us(), row.trial->id());
  });
  return explored;
}

Prose FailureOf(const Phrases& say, const v1::Trial& trial) {
  const std::string reason = Clipped(trial.reason(), kReasonCharacters);
  return NameOf(trial.outcome()) + (reason.empty() ? "" : say("aside", {{"text", reason}}));
}

Prose VerdictOn(const ReportSections& sections, const CaseRecord& one, const Explored& row) {
  const Phrases& say = sections.phrases();
  if (row.round != nullptr) {
    return Prose::Join({say("round_is", {{"round", NameOf(*row.round)},
                                         {"verdict", sections.DecisionOnRewrite(*row.round)}}),
                        row.TimeUs() ? "" : FailureOf(say, *row.trial)},
                       say("separator"));
  }
  if (!row.TimeUs()) return FailureOf(say, *row.trial);
  const Values configuration = FromWire(row.trial->configuration());
  const v1::Standing& standing = row.key->tried.at(configuration.Identity()).standing;
  if (standing.failed_check()) return Prose::Alarm(say("verdict_wrong_elsewhere"));
  const bool is_best = !one.regression_only && row.key == one.answered && one.after &&
                       configuration == one.after->configuration;
  const char* key = is_best                                   ? "verdict_best"
                    : row.IsDefault()                         ? "verdict_default"
                    : !row.yardstick.default_us               ? "no_baseline"
                    : row.IsSlower()                          ? "verdict_slower"
                    : row.TimeUs() < row.yardstick.default_us ? "faster"
                                                              : "verdict_same";
  std::vector<Prose> parts = {say(key)};
  if (row.yardstick.key != row.key) {
    parts.push_back(
        say("verdict_against", {{"revision", ShortId(row.yardstick.key->key.revision())}}));
  }
  const std::string& method = row.trial->timing_method();
  const auto differs = [&](const KeyRecord& other) {
    return !other.firsts.empty() && other.firsts.front()->timing_method() != method;
  };
  if (std::ranges::any_of(one.keys, differs)) {
    parts.push_back(say("mark_method", {{"method", method}}));
  }
  if (!standing.checked()) parts.push_back(say("precision_unchecked"));
  return Prose::Join(parts, say("separator"));
}

Prose Listed(const Phrases& say, std::vector<Prose> items) {
  if (const size_t count = items.size(); count > kItemsListed) {
    items.resize(kItemsListed);
    items.push_back(say("and_more", {{"count", to_string(count - kItemsListed)}}));
  }
  return Prose::Join(items, say("separator"));
}

// Values of which every configuration failed.
std::vector<Prose> HopelessValues(const Phrases& say, const KeyRecord& key) {
  std::map<std::string, size_t> failures;
  std::set<std::string> worked;
  for (const v1::Trial* trial : key.firsts) {
    const Reading reading = key.ReadingOf(FromWire(trial->configuration()));
    if (!JudgesConfiguration(reading.outcome)) continue;
    for (const Values::Entry& entry : reading.configuration) {
      const std::string pair = FormatPairs({entry});
      reading.time_us ? worked.insert(pair).second : ++failures[pair];
    }
  }
  std::vector<Prose> hopeless;
  for (const auto& [pair, count] : failures) {
    if (count < kLeastFailures || worked.contains(pair)) continue;
    hopeless.push_back(pair + say("aside", {{"text", to_string(count)}}));
  }
  return hopeless;
}

// Without those that are slower than the default, which have a list of their own.
std::vector<Prose> RolledBackSteps(const ReportSections& sections, const CaseRecord& one,
                                   std::optional<double> default_us) {
  const Phrases& say = sections.phrases();
  std::vector<Prose> steps;
  for (const SearchStep& step : StepsOf(one)) {
    const Reading& reading = step.reading;
    if (step.kept != step.overturned || !reading.time_us || !TimeOfReading(step.from)) continue;
    if (default_us && one.searched->ReadingOf(reading.configuration).time_us > default_us) continue;
    steps.push_back(sections.DescribeChange(step.from->configuration, reading.configuration) +
                    (step.overturned ? say("aside", {{"text", say("rolled_back_at_confirmation")}})
                                     : " " + PercentChange(step.from->time_us, reading.time_us)));
  }
  return steps;
}

std::vector<Prose> DeadEnds(const ReportSections& sections, const CaseRecord& one) {
  const Phrases& say = sections.phrases();
  const KeyRecord& key = *one.searched;
  std::vector<Prose> items;
  const auto add = [&](const char* phrase, const std::vector<Prose>& list,
                       const Prose& cause = "") {
    if (!list.empty())
      items.push_back(say(phrase, {{"list", Listed(say, list)}, {"cause", cause}}));
  };
  for (const v1::Round* round : sections.study().rounds.SinceOriginal()) {
    if (!IsAccepted(round->verdict())) items.push_back(sections.DescribeRewrite(*round));
  }
  add("dead_values", HopelessValues(say, key));

  // A configuration that differs little from the baseline says most about the cause.
  const Values baseline = key.baseline.value_or(Values());
  std::multimap<size_t, std::pair<Prose, Reading>> by_distance;
  for (const v1::Trial* trial : key.firsts) {
    const Reading reading = key.ReadingOf(FromWire(trial->configuration()));
    Values changed;
    for (const Values::Entry& entry : reading.configuration) {
      if (!baseline.Includes({entry})) changed.Set(entry.name, entry.value);
    }
    const Prose name = changed.empty() ? say("baseline") : sections.DescribeChange({}, changed);
    by_distance.insert({changed.size(), {name, reading}});
  }
  std::map<v1::Outcome, std::vector<Prose>> failed;
  std::vector<Prose> slower;
  const std::optional<double> default_us = key.ReadingOf(baseline).time_us;
  for (const auto& [distance, named] : by_distance) {
    const auto& [name, reading] = named;
    if (!reading.time_us) failed[reading.outcome].push_back(name);
    if (default_us && reading.time_us > default_us) {
      slower.push_back(name + " " + PercentChange(default_us, reading.time_us));
    }
  }
  for (const auto& [outcome, names] : failed) add("dead_failed", names, NameOf(outcome));
  add("dead_slower", slower);

  add("dead_steps", RolledBackSteps(sections, one, default_us));

  std::vector<Prose> tries;
  for (const Explored& row : ExploredOf(sections.study(), one)) {
    if (row.round != nullptr || row.trial->label().empty() || (row.TimeUs() && !row.IsSlower()))
      continue;
    tries.push_back(row.trial->label() + " " +
                    (row.TimeUs() ? PercentChange(row.yardstick.default_us, row.TimeUs())
                                  : NameOf(row.trial->outcome())));
  }
  add("dead_tries", tries);
  return items;
}

std::vector<Prose> UntriedValues(const v1::Study& study, const KeyRecord& key) {
  std::set<std::pair<std::string, std::string>> seen;
  for (const v1::Trial* trial : key.firsts) {
    for (const auto& [name, value] : FromWire(trial->configuration())) {
      seen.emplace(name, CanonicalText(value));
    }
  }
  std::vector<Prose> untried;
  for (const Parameter& parameter : ReadParameters(study).value_or(std::vector<Parameter>())) {
    if (parameter.values.size() > kMostValuesOfChoice) continue;
    std::vector<std::string> values;
    for (const Value& value : parameter.values) {
      if (!seen.contains({parameter.name, CanonicalText(value)})) values.push_back(ToText(value));
    }
    if (!values.empty()) untried.emplace_back(parameter.name + "=" + absl::StrJoin(values, " / "));
  }
  return untried;
}

std::vector<Prose> OpenLeads(const ReportSections& sections, const CaseRecord& one) {
  const Phrases& say = sections.phrases();
  const StudyRecord& study = sections.study();
  const Phrases::Blanks command = {{"command", study.SearchCommand(&one)}};
  if (one.keys.empty()) return {say("lead_unsearched", command)};
  std::vector<Prose> items;
  for (const Reading* failing : FailingWinners(one)) {
    items.push_back(say("lead_failing", {{"values", FormatPairs(failing->configuration)},
                                         {"outcome", NameOf(failing->outcome)},
                                         command.front()}));
  }
  for (const FasterTry& faster : FasterTriesOf(one)) {
    items.push_back(sections.DescribeFasterTry(one, faster));
  }
  if (TimeOfReading(one.after) && (one.stale || !one.confirmed())) {
    items.push_back(say("lead_confirm", command));
  }
  for (const Finding& finding : sections.FindingsOf(one)) {
    items.push_back(sections.DescribeFinding(finding));
  }
  if (one.regression_only) return items;
  const auto untried = UntriedValues(WithDefaults(study.current.study()), *one.searched);
  if (!untried.empty()) items.push_back(say("lead_untried", {{"list", Listed(say, untried)}}));
  return items;
}

}  // namespace

std::vector<std::string> ExplorationFiles(const StudyRecord& study) {
  std::vector<std::string> files;
  std::set<std::string> taken;
  for (const CaseRecord& one : study.cases) {
    std::string shape = ShapeOf(one.values);
    RE2::GlobalReplace(&shape, R"(^\w+=)", "");
    RE2::GlobalReplace(&shape, R"( \w+=(\d)|,(\d))", R"(x\1\2)");
    RE2::GlobalReplace(&shape, R"( \w+=)", "_");
    shape = shape.substr(0, kLongestShape) + "_" + DtypeOf(one.values).substr(0, kLongestShape);
    RE2::GlobalReplace(&shape, RE2("[^A-Za-z0-9.-]+", RE2::Latin1), "_");
    RE2::GlobalReplace(&shape, "^_|_$", "");
    if (shape.empty()) shape = "default";
    if (!taken.insert(absl::AsciiStrToLower(shape)).second) {
      shape += "_" + ShortId(HashOf(one.values.Identity()));
    }
    files.push_back("TILING_EXPLORATION_" + shape + ".md");
  }
  return files;
}

void AddExploration(const ReportSections& sections, const CaseRecord& one, Document& document) {
  const Phrases& say = sections.phrases();
  const std::vector<Explored> explored = ExploredOf(sections.study(), one);
  if (explored.empty()) {
    return document.Add(
        say("lead_unsearched", {{"command", sections.study().SearchCommand(&one)}}));
  }
  std::vector<const v1::Trial*> trials;
  std::ranges::transform(explored, std::back_inserter(trials), &Explored::trial);
  const std::vector<std::string> parameters = StudyRecord::ParametersOf(trials);
  Document::Table table{.header = say.Header({"column_date", "column_label"})};
  table.header.insert(table.header.end(), parameters.begin(), parameters.end());
  for (const char* key : {"column_custom", "column_reference", "column_against_default",
                          "column_verdict", "column_revision"}) {
    table.header.push_back(say(key));
  }
  for (const Explored& row : explored) {
    const v1::Trial& trial = *row.trial;
    std::vector<Prose> cells = {DateAndTime(trial.finished_unix_us()),
                                trial.label().empty() ? NameOf(trial.purpose()) : trial.label()};
    AppendValues(trial.configuration(), parameters, cells);
    cells.insert(cells.end(), {row.round_us > 0 ? Decimals(row.round_us) : TimeOfTrial(trial),
                               Decimals(row.yardstick.reference_us),
                               PercentChange(row.yardstick.default_us, row.TimeUs()),
                               VerdictOn(sections, one, row), ShortId(trial.key().revision())});
    table.rows.push_back(std::move(cells));
  }
  document.Add(say("exploration_meaning", {{"device", sections.study().device_model}}));
  if (sections.study().has_rounds()) document.Add(say("exploration_of_rounds"));
  document.Add(std::move(table));

  Document::Table keys{.header = say.Header({"column_revision", "setup_toolchain", "setup_method",
                                             "column_default", "column_trials"})};
  for (const KeyRecord& key : one.keys) {
    const std::string& toolchain = key.key.toolchain();
    keys.rows.push_back({ShortId(key.key.revision()),
                         toolchain.empty() ? kMissing : toolchain.substr(0, toolchain.find('\n')),
                         key.trials.back()->timing_method(),
                         Decimals(OwnYardstick(one, key).default_us),
                         to_string(key.trials.size())});
  }
  document.AddHeading(2, say("heading_revisions"));
  document.Add(std::move(keys));
  if (!one.reference_us) document.Add(sections.MissingReference());
}

void AddSearchSummary(const ReportSections& sections, Document& document) {
  const Phrases& say = sections.phrases();
  const StudyRecord& study = sections.study();
  const std::vector<std::string> files = ExplorationFiles(study);
  Document::Bullets lines;
  for (const CaseRecord& one : study.cases) {
    const std::optional<double> after_us = TimeOfReading(one.after);
    const Values configuration = one.after ? one.after->configuration : Values();
    lines.items.push_back(say(after_us ? "shape_line" : "shape_line_untimed",
                              {{"case", sections.NameOfCase(one)},
                               {"time", InWords(after_us)},
                               {"change", PercentChange(TimeOfReading(one.before), after_us)},
                               {"verdict", sections.VerdictOf(one)},
                               {"values", OrMissing(FormatPairs(configuration))},
                               {"link", Prose::Link(files[one.index])}}));
  }
  document.Add(say("changes_meaning"));
  document.AddHeading(2, say("heading_shapes"));
  document.Add(std::move(lines));

  const auto add = [&](const char* heading, const char* none, const auto& items_of) {
    document.AddHeading(2, say(heading));
    const size_t size = document.blocks.size();
    for (const CaseRecord& one : study.cases) {
      std::vector<Prose> items = items_of(one);
      if (items.empty()) continue;
      document.AddHeading(3, sections.NameOfCase(one));
      document.Add(Document::Bullets{std::move(items)});
    }
    if (document.blocks.size() == size) document.Add(say(none));
  };
  add("heading_dead_ends", "dead_none", [&](const CaseRecord& one) {
    return one.keys.empty() ? std::vector<Prose>() : DeadEnds(sections, one);
  });
  add("heading_leads", "leads_none",
      [&](const CaseRecord& one) { return OpenLeads(sections, one); });
}

}  // namespace tuner
