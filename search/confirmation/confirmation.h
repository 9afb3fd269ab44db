// Picks the winner of a search from fresh, interleaved rounds, so that luck during the search
// counts for nothing.
//
// The finalists, the baseline and the reference run a heat: several rounds, each in a shuffled
// order. If a finalist fails, or all its rounds but one are slower than a candidate that was left
// out, that candidate joins the two best so far in another heat. The last heat alone decides.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "common/values/value.h"
#include "search/statistics/random.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

class Confirmation {
 public:
  struct Candidate {
    Values configuration;
    // What the search measured.
    double time_us = 0;
  };

  struct Options {
    size_t finalists = 3;
    int rounds = 5;
    std::optional<Values> baseline;
    // False for a baseline that once failed a check: it is then only the yardstick.
    bool baseline_may_win = true;
    bool has_reference = false;
    uint64_t seed = 0;
  };

  struct Run {
    // For the reference, the configuration in whose build it runs.
    Values configuration;
    bool is_reference = false;
    // From 1, over all heats.
    int round = 0;
  };

  // `candidates` does not hold the baseline.
  Confirmation(std::vector<Candidate> candidates, Options options);

  // The run to make now, or nothing once the confirmation is over.
  std::optional<Run> Next() const;
  // The result of that run. Any outcome but `ok` drops the entrant.
  void Record(v1::Outcome outcome, double time_us, bool checked);

  // Once it is over: the verdict without its id, key and date, or nothing if all failed.
  std::optional<v1::Verdict> Result() const;

 private:
  struct Entrant {
    Values configuration;
    double search_time_us = 0;
    // Of the last heat that it ran in.
    std::vector<double> times_us;
    // 0 if it never ran.
    int last_heat = 0;
    v1::Outcome outcome = v1::OUTCOME_OK;
    bool always_checked = true;

    bool alive() const { return outcome == v1::OUTCOME_OK; }
  };

  struct Turn {
    size_t entrant;
    int round;
  };

  void Plan();
  std::vector<size_t> Joiners() const;
  std::vector<size_t> BestSoFar() const;
  std::optional<size_t> Challenger() const;
  bool IsTooCloseToCall() const;
  void AddRounds();
  const Entrant* Living(std::optional<size_t> index) const;

  Options options_;
  Random random_;
  // The candidates, fastest first; then the baseline and the reference.
  std::vector<Entrant> entrants_;
  size_t candidate_count_;
  std::optional<size_t> baseline_;
  std::optional<size_t> reference_;
  std::deque<Turn> turns_;
  int heat_ = 0;
  int round_ = 0;
  int extensions_ = 0;
  bool heat_had_failure_ = false;
};

}  // namespace tuner
