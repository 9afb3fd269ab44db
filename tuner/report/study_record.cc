#include "tuner/report/study_record.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <limits>
#include <set>

#include "common/records/outcome.h"
#include "common/records/standing.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "search/confirmation/repeats.h"
#include "tuner/catalogue/answer.h"

namespace tuner {
namespace {

bool IsTimed(const v1::Trial* trial) {
  return trial->outcome() == v1::OUTCOME_OK && IsUsableTime(trial->time_us());
}

KeyRecord* FindKey(CaseRecord& one, const v1::Key& key) {
  const auto found = std::ranges::find_if(one.keys, [&](const KeyRecord& known) {
    return known.key.revision() == key.revision() && known.key.toolchain() == key.toolchain();
  });
  return found == one.keys.end() ? nullptr : &*found;
}

void SortIntoCases(StudyRecord& study) {
  std::map<std::string, CaseRecord*> by_identity;
  const auto case_of = [&](const Values& values) -> CaseRecord& {
    CaseRecord*& known = by_identity[values.Identity()];
    if (known == nullptr) {
      known = &study.cases.emplace_back(CaseRecord{.index = study.cases.size(), .values = values});
    }
    return *known;
  };
  for (const v1::Case& written : study.current.study().cases()) {
    CaseRecord& one = case_of(ParsePairs(written.values()).value_or(Values()));
    one.name = written.name();
    one.regression_only = written.regression_only();
  }
  for (const v1::Trial& trial : study.trials) {
    CaseRecord& one = case_of(FromWire(trial.key().case_values()));
    KeyRecord* key = FindKey(one, trial.key());
    (key != nullptr ? *key : one.keys.emplace_back(KeyRecord{.key = trial.key()})).Add(trial);
  }
  if (study.cases.empty()) case_of({});
}

void TellCasesApart(StudyRecord& study) {
  std::map<std::pair<std::string, std::string>, std::vector<CaseRecord*>> alike;
  for (CaseRecord& one : study.cases) {
    alike[{ShapeOf(one.values), DtypeOf(one.values)}].push_back(&one);
  }
  for (const auto& [cells, group] : alike) {
    for (CaseRecord* one : group) {
      if (!one->name.empty()) continue;
      for (const Values::Entry& entry : one->values) {
        const auto has_it = [&](const CaseRecord* other) {
          return other->values.Includes({entry});
        };
        if (!std::ranges::all_of(group, has_it)) one->distinction.Set(entry.name, entry.value);
      }
    }
  }
}

// Null unless the id is that of a recheck.
const v1::Search* FindRecheck(const StudyRecord& study, const std::string& search_id) {
  const auto found = std::ranges::find(study.searches, search_id, &v1::Search::id);
  return found != study.searches.end() && found->purpose() == v1::PURPOSE_RECHECK ? &*found
                                                                                  : nullptr;
}

// Rounds side by side are better evidence than timings that were taken at any time.
Reading ReadingOf(const KeyRecord& key, const v1::Verdict::Finalist& finalist) {
  Reading reading = key.ReadingOf(FromWire(finalist.configuration()));
  if (finalist.outcome() != v1::OUTCOME_OK) {
    reading.time_us.reset();
    reading.outcome = finalist.outcome();
  } else if (!finalist.round_times_us().empty()) {
    reading.repeats_us.assign(finalist.round_times_us().begin(), finalist.round_times_us().end());
    // One that has failed since stays failed, but a baseline is the yardstick all the same.
    if (reading.time_us || finalist.baseline()) reading.time_us = Median(reading.repeats_us);
  }
  return reading;
}

void TakeVerdict(const StudyRecord& study, const v1::Verdict& verdict, CaseRecord& one) {
  if (IsUsableTime(verdict.reference_time_us())) one.reference_us = verdict.reference_time_us();
  one.recheck = FindRecheck(study, verdict.search_id());
  for (const v1::Verdict::Finalist& finalist : verdict.finalists()) {
    const Reading reading = ReadingOf(*one.answered, finalist);
    const bool won = reading.configuration == one.after->configuration;
    if (won) one.after->repeats_us = reading.repeats_us;
    if (finalist.baseline()) {
      one.before = reading;
    } else if (one.regression_only || (one.recheck != nullptr && !won)) {
      one.also_checked.push_back(reading);
    }
  }
  if (!one.regression_only || one.also_checked.empty()) return;
  const auto worst = std::ranges::max_element(one.also_checked, {}, [](const Reading& reading) {
    return reading.time_us.value_or(std::numeric_limits<double>::infinity());
  });
  one.after = *worst;
  one.also_checked.erase(worst);
}

void TakeConfirmation(const v1::Verdict& verdict, CaseRecord& one) {
  const Values winner = one.regression_only ? one.after->configuration : FromWire(verdict.winner());
  CaseRecord::Confirmation confirmation{.finished_unix_us = verdict.finished_unix_us()};
  for (const v1::Verdict::Finalist& finalist : verdict.finalists()) {
    const Reading reading = ReadingOf(*one.searched, finalist);
    if (finalist.baseline()) confirmation.baseline = reading;
    if (reading.configuration == winner) confirmation.winner = reading;
  }
  if (confirmation.winner.time_us) one.confirmation = std::move(confirmation);
}

// Finds what the search had measured before the recheck.
absl::Status LookBehindRecheck(const StoreClient& store, const StudyRecord& study,
                               CaseRecord& one) {
  KeyRecord& record = one.without_rechecks;
  record.key = one.searched->key;
  for (const v1::Trial* trial : one.searched->trials) {
    if (FindRecheck(study, trial->search_id()) == nullptr) record.Add(*trial);
  }
  if (record.trials.empty()) return absl::OkStatus();
  one.searched = &record;
  ASSIGN_OR_RETURN(std::vector<v1::Verdict> verdicts, store.ListVerdicts(record.key));
  std::erase_if(verdicts, [&](const v1::Verdict& verdict) {
    return FindRecheck(study, verdict.search_id()) != nullptr;
  });
  const auto newest = std::ranges::max_element(verdicts, {}, &v1::Verdict::finished_unix_us);
  if (newest != verdicts.end()) TakeConfirmation(*newest, one);
  return absl::OkStatus();
}

absl::Status Settle(const Catalogue& catalogue, const StudyRecord& study, CaseRecord& one) {
  if (one.keys.empty()) return absl::OkStatus();
  const Catalogue::Case* tuned = catalogue.Find(one.values);
  const absl::StatusOr<Answer> answer =
      tuned == nullptr ? NotFound("it was deleted meanwhile") : ExactAnswer(catalogue, *tuned);
  if (!answer.ok() && !absl::IsNotFound(answer.status())) return answer.status();
  // Null if a search has written a new key since the trials were read.
  if (answer.ok() && answer->choice.time_us > 0) one.answered = FindKey(one, answer->key);
  const bool has_answer = one.answered != nullptr;
  if (!has_answer) {
    one.answered = &*std::ranges::max_element(one.keys, {}, [&](const KeyRecord& key) {
      return std::pair(catalogue.IsCurrent(key.key), key.trials.back()->finished_unix_us());
    });
  }
  const KeyRecord& key = *one.answered;
  one.searched = &key;
  if (key.Has(v1::PURPOSE_RECHECK) && !key.Has(v1::PURPOSE_SEARCH)) {
    for (const KeyRecord& other : one.keys) {
      if (other.Has(v1::PURPOSE_SEARCH)) one.searched = &other;
    }
  }
  one.stale = !catalogue.IsCurrent(key.key);
  one.reference_us = key.ReferenceUs();
  if (key.baseline) one.before = key.ReadingOf(*key.baseline);
  if (!has_answer) return absl::OkStatus();

  const Choice& choice = answer->choice;
  one.after = key.ReadingOf(choice.configuration);
  one.after->time_us = choice.time_us;
  one.after->checked = choice.verified;
  one.imported = one.after->typical && one.after->typical->purpose() == v1::PURPOSE_IMPORT;
  if (!choice.verdict) return absl::OkStatus();
  TakeVerdict(study, *choice.verdict, one);
  if (one.recheck != nullptr) return LookBehindRecheck(*catalogue.store, study, one);
  TakeConfirmation(*choice.verdict, one);
  return absl::OkStatus();
}

// The values of `round` on the case, with their times from the repeats of `timed_in`.
std::optional<Reading> ReadingOfRound(const KeyRecord& key, const v1::Round::Case& judged,
                                      const v1::Round& timed_in) {
  Reading reading = key.ReadingOf(FromWire(judged.configuration()));
  const auto tried = key.tried.find(reading.configuration.Identity());
  if (tried == key.tried.end()) return std::nullopt;
  std::string search_id;
  for (const v1::Trial* trial : tried->second.trials) {
    if (trial->purpose() != v1::PURPOSE_JUDGE || !IsTimed(trial) ||
        trial->finished_unix_us() > timed_in.finished_unix_us())
      continue;
    // The first run of each call only warms up.
    if (std::exchange(search_id, trial->search_id()) != trial->search_id()) {
      reading.repeats_us.clear();
    } else {
      reading.repeats_us.push_back(trial->time_us());
    }
  }
  if (!reading.repeats_us.empty()) reading.time_us = Median(reading.repeats_us);
  return reading;
}

// Null if the round did not run on this device model.
const KeyRecord* KeyOfRound(const StudyRecord& study, const v1::Round::Case* judged,
                            CaseRecord& one) {
  const v1::Trial* trial = judged == nullptr ? nullptr : study.FindTrial(judged->trial_id());
  return trial == nullptr ? nullptr : FindKey(one, trial->key());
}

// Makes the figures run from the original to the accepted source, or to what its working copy has
// searched since.
void SpanRounds(const StudyRecord& study, CaseRecord& one) {
  const v1::Round& accepted = *study.rounds.Accepted();
  const v1::Round::Case* last = FindCase(accepted, one.values);
  const KeyRecord* last_key = KeyOfRound(study, last, one);
  if (last_key == nullptr) return;
  const v1::Search& judging = study.SearchOf(*study.FindTrial(last->trial_id()));
  const bool was_searched_since =
      one.after && !study.current.part_of_round() &&
      study.current.study().source_dir() == judging.study().source_dir() &&
      (one.answered != last_key || one.after->configuration != FromWire(last->configuration()));
  if (!was_searched_since) {
    if (one.answered != last_key) {
      one.confirmation.reset();
      one.recheck = nullptr;
      one.stale = false;
      one.answered = one.searched = last_key;
    }
    one.after = ReadingOfRound(*last_key, *last, accepted);
    one.also_checked.clear();
    for (const v1::Round* round : study.rounds.SinceOriginal()) {
      const double reference_us = FindCase(*round, one.values)->reference_time_us();
      if (reference_us > 0 && (round == &accepted || !one.reference_us))
        one.reference_us = reference_us;
    }
  }
  const v1::Round::Case* first = FindCase(*study.rounds.Original(), one.values);
  const KeyRecord* first_key = KeyOfRound(study, first, one);
  if (first_key == nullptr) return;
  one.before = ReadingOfRound(*first_key, *first, accepted);
  if (first_key != one.answered) one.original = first_key;
}

absl::Status ChooseNewestModel(const StoreClient& store, StudyRecord& study) {
  ASSIGN_OR_RETURN(const std::vector<v1::KeySummary> keys, store.ListKeys(study.name));
  std::set<std::string> models = ModelsOf(keys);
  ASSIGN_OR_RETURN(const auto search, CurrentSearch(store, study.name, study.device_model));
  if (search) {
    study.current = *search;
    study.device_model = search->device_model();
  } else if (study.device_model.empty() && !models.empty()) {
    study.device_model = *models.begin();
  } else if (!models.contains(study.device_model)) {
    return BadInput("study '{}' has no trials on '{}'; it has {}", study.name, study.device_model,
                    Listed({models.begin(), models.end()}));
  }
  models.erase(study.device_model);
  study.other_models.assign(models.begin(), models.end());
  return absl::OkStatus();
}

// A command line with its `--case` options set apart.
struct SplitCommand {
  explicit SplitCommand(const v1::Search& search) {
    constexpr std::string_view kJoined = "--case=";
    const auto& words = search.command_line();
    for (int i = 0; i < words.size(); ++i) {
      if (words[i] == "--case" && i + 1 < words.size()) {
        selectors.push_back(words[++i]);
      } else if (words[i].starts_with(kJoined)) {
        selectors.push_back(words[i].substr(kJoined.size()));
      } else {
        rest += i == 0 ? "tuner" : " " + ShellWord(words[i]);
      }
    }
  }

  std::string rest;
  std::vector<std::string> selectors;
};

bool NamesDtype(const std::string& name) { return absl::EndsWithIgnoreCase(name, "dtype"); }

}  // namespace

void KeyRecord::Add(const v1::Trial& trial) {
  trials.push_back(&trial);
  if (trial.purpose() == v1::PURPOSE_REFERENCE) return;
  const Values configuration = FromWire(trial.configuration());
  if (trial.baseline()) baseline = configuration;
  Tried& one = tried[configuration.Identity()];
  const auto ends = [](const v1::Trial* attempt) {
    return JudgesConfiguration(attempt->outcome()) || attempt->outcome() == v1::OUTCOME_SET_ASIDE;
  };
  if (ends(&trial) && std::ranges::none_of(one.trials, ends)) firsts.push_back(&trial);
  one.trials.push_back(&trial);
  if (AffectsStanding(trial)) AddToStanding(trial, one.standing);
}

Reading KeyRecord::ReadingOf(const Values& configuration) const {
  Reading reading{.configuration = configuration};
  const auto found = tried.find(configuration.Identity());
  if (found == tried.end()) return reading;
  const auto& [standing, own] = found->second;
  reading.checked = standing.checked();
  if (MayBeAnswer(standing)) reading.time_us = TimeOf(standing);
  reading.outcome = standing.failed_check()                         ? v1::OUTCOME_WRONG_RESULT
                    : standing.outcome() == v1::OUTCOME_UNSPECIFIED ? own.back()->outcome()
                                                                    : standing.outcome();
  std::vector<const v1::Trial*> timed;
  std::ranges::copy_if(own, std::back_inserter(timed), IsTimed);
  const auto lacks_metrics = [](const v1::Trial* trial) { return trial->metrics().empty(); };
  if (!std::ranges::all_of(timed, lacks_metrics)) std::erase_if(timed, lacks_metrics);
  std::ranges::stable_sort(timed, {}, &v1::Trial::time_us);
  if (!timed.empty()) reading.typical = timed[timed.size() / 2];
  return reading;
}

bool KeyRecord::Has(v1::Purpose purpose) const {
  return std::ranges::count(trials, purpose, &v1::Trial::purpose) > 0;
}

std::optional<double> KeyRecord::ReferenceUs() const {
  std::vector<double> times_us;
  for (const v1::Trial* trial : trials) {
    if (trial->purpose() == v1::PURPOSE_REFERENCE && IsTimed(trial)) {
      times_us.push_back(trial->time_us());
    }
  }
  return times_us.empty() ? std::nullopt : std::optional(Median(times_us));
}

std::string CaseRecord::Label() const { return name.empty() ? FormatPairs(values) : name; }

bool CaseRecord::kept_baseline() const {
  return original == nullptr && before && after && before->configuration == after->configuration;
}

const Reading* CaseRecord::Find(const Values& configuration) const {
  if (after && after->configuration == configuration) return &*after;
  if (before && before->configuration == configuration) return &*before;
  const auto found = std::ranges::find_if(
      also_checked, [&](const Reading& other) { return other.configuration == configuration; });
  return found == also_checked.end() ? nullptr : &*found;
}

absl::StatusOr<std::unique_ptr<StudyRecord>> StudyRecord::Load(const StoreClient& store,
                                                               const std::string& name,
                                                               const std::string& device_model,
                                                               std::optional<RoundHistory> rounds) {
  RETURN_IF_ERROR(RequireStudy(store, name));
  auto study = std::make_unique<StudyRecord>();
  study->name = name;
  study->device_model = device_model;
  RETURN_IF_ERROR(ChooseNewestModel(store, *study));
  ASSIGN_OR_RETURN(study->searches, store.ListSearches(name, study->device_model));
  v1::ListTrialsRequest trials;
  trials.set_study(name);
  RETURN_IF_ERROR(store.ForEachTrial(trials, [&](const v1::Trial& trial) {
    if (trial.key().device_model() == study->device_model) study->trials.push_back(trial);
  }));
  SortIntoCases(*study);
  TellCasesApart(*study);
  if (study->trials.empty()) return study;
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(store, {name, study->device_model}));
  for (CaseRecord& one : study->cases) RETURN_IF_ERROR(Settle(catalogue, *study, one));
  if (!rounds) {
    ASSIGN_OR_RETURN(rounds, RoundHistory::Newest(store, name, study->device_model));
  }
  study->rounds = *std::move(rounds);
  if (study->has_rounds()) {
    for (CaseRecord& one : study->cases) SpanRounds(*study, one);
  }
  return study;
}

const v1::Trial* StudyRecord::FindTrial(const std::string& id) const {
  const auto found = std::ranges::find(trials, id, &v1::Trial::id);
  return found == trials.end() ? nullptr : &*found;
}

const v1::Search& StudyRecord::SearchOf(const v1::Trial& trial) const {
  const auto found = std::ranges::find(searches, trial.search_id(), &v1::Search::id);
  return found == searches.end() ? current : *found;
}

const v1::Search& StudyRecord::SearchOf(const KeyRecord& key) const {
  const auto found = std::ranges::find(searches, key.key.revision(), &v1::Search::revision);
  return found == searches.end() ? current : *found;
}

std::string StudyRecord::SearchCommand(const CaseRecord* only) const {
  // The command of a round's search would judge another round.
  const auto search = std::ranges::find_if(searches, [](const v1::Search& one) {
    return one.purpose() == v1::PURPOSE_SEARCH && !one.part_of_round();
  });
  std::string command = search == searches.end() ? "" : SplitCommand(*search).rest;
  if (command.empty()) {
    const auto& typed = current.command_line();
    const bool names_file = typed.size() > 2 &&
                            (typed[1] == "try" || typed[1] == "recheck" || typed[1] == "judge") &&
                            !typed[2].starts_with('-');
    const std::string file = names_file ? ShellWord(typed[2]) : "FILE";
    if (current.part_of_round() && current.study().parameters().empty())
      return "tuner judge " + file;
    command = "tuner search " + file;
  }
  // A case that the study no longer has cannot be named, and a regression case needs the others'
  // winners.
  if (only != nullptr && !only->regression_only && cases.size() > 1 &&
      std::cmp_less(only->index, current.study().cases_size()))
    command += " --case " + ShellWord(only->Label());
  return command;
}

std::string StudyRecord::RepeatCommand() const {
  std::string command;
  std::set<std::string> selectors;
  for (const v1::Search& search : searches) {
    if (search.purpose() != v1::PURPOSE_SEARCH) continue;
    const SplitCommand split(search);
    if (command.empty()) command = split.rest;
    if (split.selectors.empty()) return command;
    selectors.insert(split.selectors.begin(), split.selectors.end());
  }
  for (const std::string& selector : selectors) command += " --case " + ShellWord(selector);
  return command.empty() ? TypedCommand(current) : command;
}

std::vector<std::string> StudyRecord::ParametersOf(const std::vector<const v1::Trial*>& trials) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const v1::Trial* trial : trials) {
    for (const v1::NamedValue& value : trial->configuration()) {
      if (seen.insert(value.name()).second) names.push_back(value.name());
    }
  }
  return names;
}

std::string TypedCommand(const v1::Search& search) {
  std::string command;
  for (const std::string& word : search.command_line()) {
    command += command.empty() ? "tuner" : " " + ShellWord(word);
  }
  return command;
}

std::string ShapeOf(const Values& case_values) {
  std::vector<std::string> tensors;
  Values others;
  for (const auto& [name, value] : case_values) {
    if (absl::EndsWithIgnoreCase(name, "shape") || absl::EndsWithIgnoreCase(name, "shapes")) {
      tensors.push_back("[" + ToText(value) + "]");
    } else if (!NamesDtype(name)) {
      others.Set(name, value);
    }
  }
  return tensors.empty() ? FormatPairs(others) : absl::StrJoin(tensors, ", ");
}

std::string DtypeOf(const Values& case_values) {
  if (const Value* dtype = case_values.Find("dtype")) return ToText(*dtype);
  const auto found = std::ranges::find_if(case_values, NamesDtype, &Values::Entry::name);
  return found == case_values.end() ? "" : ToText(found->value);
}

}  // namespace tuner
