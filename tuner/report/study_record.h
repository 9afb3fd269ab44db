// All that the database knows of one study on one device model, sorted by case for reports.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"
#include "tuner/study/stored_rounds.h"

namespace tuner {

// What one configuration came to under one key.
struct Reading {
  Values configuration;
  // None unless it may be an answer.
  std::optional<double> time_us;
  // If it has no time, why.
  v1::Outcome outcome = v1::OUTCOME_OK;
  bool checked = false;
  // Its rounds of confirmation, if it took part.
  std::vector<double> repeats_us;
  // The successful trial of middle time, one with metrics if any has them. May be null.
  const v1::Trial* typical = nullptr;
};

// The trials under one key, which alone are comparable.
struct KeyRecord {
  struct Tried {
    v1::Standing standing;
    std::vector<const v1::Trial*> trials;
  };

  void Add(const v1::Trial& trial);
  Reading ReadingOf(const Values& configuration) const;
  bool Has(v1::Purpose purpose) const;
  // The median of the reference's timings.
  std::optional<double> ReferenceUs() const;

  v1::Key key;
  // Oldest first. Never empty.
  std::vector<const v1::Trial*> trials;
  // The first judgement of each configuration, oldest first.
  std::vector<const v1::Trial*> firsts;
  // By the configuration's identity.
  std::map<std::string, Tried> tried;
  // The newest.
  std::optional<Values> baseline;
};

struct CaseRecord {
  // What a search's own confirmation found, whatever a recheck has found since.
  struct Confirmation {
    std::optional<Reading> baseline;
    // For a regression case, the configuration of `after`.
    Reading winner;
    int64_t finished_unix_us = 0;
  };

  // Its name, or else its values.
  std::string Label() const;
  bool confirmed() const { return after && !after->repeats_us.empty(); }
  // Whether the result is the baseline itself.
  bool kept_baseline() const;
  // The reading of this configuration among the figures below. May be null.
  const Reading* Find(const Values& configuration) const;

  std::string name;
  // From 0, in the study's order. Cases that the study no longer has come last.
  size_t index = 0;
  Values values;
  // For a case without a name, the values that tell it from others of its shape and dtype.
  Values distinction;
  bool regression_only = false;
  // In the order of their first trials.
  std::deque<KeyRecord> keys;

  // The key of the figures below, and the key whose search led to them. They differ after a
  // recheck. Both are null without trials.
  const KeyRecord* answered = nullptr;
  const KeyRecord* searched = nullptr;
  // After rounds that changed the source: the original's key, which `before` is then of.
  const KeyRecord* original = nullptr;
  // Whether `answered` is of another revision or toolchain than the current one.
  bool stale = false;
  bool imported = false;
  // The baseline, and the best known configuration. For a regression case, the other cases' winner
  // that does worst here.
  std::optional<Reading> before;
  std::optional<Reading> after;
  // The other winners that a regression case or a recheck timed.
  std::vector<Reading> also_checked;
  std::optional<double> reference_us;
  // The recheck that gave these figures, if one did.
  const v1::Search* recheck = nullptr;
  std::optional<Confirmation> confirmation;
  // After a recheck `searched` points here, to its key's trials without those of any recheck.
  KeyRecord without_rechecks;
};

// Its cases point into its trials.
struct StudyRecord {
  // An empty `device_model` stands for that of the newest search. Without `rounds`, they are those
  // of the working copy that judged last.
  static absl::StatusOr<std::unique_ptr<StudyRecord>> Load(const StoreClient& store,
                                                           const std::string& name,
                                                           const std::string& device_model,
                                                           std::optional<RoundHistory> rounds);

  // Whether any rewrite has been judged.
  bool has_rounds() const { return rounds.SinceOriginal().size() > 1; }
  // Null if it is not stored, or is of another device model.
  const v1::Trial* FindTrial(const std::string& id) const;
  // The search that made the trial, or `current` if it is not stored.
  const v1::Search& SearchOf(const v1::Trial& trial) const;
  // The newest search of the key's revision, or else `current`.
  const v1::Search& SearchOf(const KeyRecord& key) const;
  // Runs the search again, and so measures what is missing: on every case, unless one is given that
  // can be searched alone.
  std::string SearchCommand(const CaseRecord* only = nullptr) const;
  // The newest search, on the cases of all searches; without any, the newest run. May be empty.
  std::string RepeatCommand() const;
  // The names of the parameters of the trials.
  static std::vector<std::string> ParametersOf(const std::vector<const v1::Trial*>& trials);

  std::string name;
  std::string device_model;
  std::vector<std::string> other_models;
  // Empty if only trials are stored.
  v1::Search current;
  // Newest first.
  std::vector<v1::Search> searches;
  // Oldest first.
  std::deque<v1::Trial> trials;
  // At least one.
  std::deque<CaseRecord> cases;
  RoundHistory rounds;
};

// As a shell takes it. Empty if the search has no command line.
std::string TypedCommand(const v1::Search& search);

// "m=1024 n=576", or for tensors "[1,197,768], [768]". Empty for the empty case.
std::string ShapeOf(const Values& case_values);
// Empty if the case has none.
std::string DtypeOf(const Values& case_values);

}  // namespace tuner
